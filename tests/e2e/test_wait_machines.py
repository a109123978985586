"""The signal example, on real machines that real cloud-init sets up."""

import shutil
from pathlib import Path
from urllib.request import urlopen

import pytest

from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]

EXAMPLE = Path(__file__).parents[2] / "examples/signal"
SUCCESS = 'signal SUCCESS "PostgreSQL'
# Holds the signal back until the test lets it go.
HELD = f'echo "$SIGNAL_URL" >/run/held; until [ -e /run/go ]; do sleep 0.1; done\n{SUCCESS}'


@pytest.fixture
def shop(hosted_shop, machines, mortise):
    """A copy of the example, on a target whose machines can call."""
    config, table = mortise.home / "config.toml", "[targets.aws]\n"
    callback = f'callback_url = "http://{machines.host_address}:7421"\n'
    config.write_text(config.read_text().replace(table, table + callback))
    hosted_shop.file = shutil.copytree(EXAMPLE, mortise.folder / "signal") / "blueprint.yaml"
    return hosted_shop


def edit(shop, name, old, new):
    file = shop.file.parent / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def assert_serves_rows(shop):
    with urlopen(shop.ask("outputs")["url"], timeout=30) as page:
        assert page.read().decode().splitlines() == ["mortise and tenon", "dovetail", "bridle"]


def assert_signalled(shop):
    made = shop.made()
    assert made["db_ready"]["data"] == {made["db_host"]["id"]: "shop"}


def held_database(machines):
    def holding():
        for machine in machines.running:
            if machine.spec.user_data and machine.run("test -e /run/held", status=None).status == 0:
                return machine
        return None

    return wait_for(holding, "the database to be ready to signal", 240)


def until_waiting(shop):
    def waiting():
        events = shop.ask("events")
        return any(e["kind"] == "waiting" and e["resource"] == "db_ready" for e in events)

    wait_for(waiting, "the wait to start", 120)


def test_curl_signals_through_a_restart_of_the_server_and_a_forged_url_does_not(
    shop, machines, new_server, cloud
):
    edit(shop, "db/setup.sh", SUCCESS, HELD)
    server = new_server.start(local=False)
    folder = shop.file.parent
    files = {str(it.relative_to(folder)): it.read_bytes() for it in folder.rglob("*.*")}
    server.admin.apply("shop", files, target="aws")
    database = held_database(machines)
    until_waiting(shop)

    forge = 'url=$(cat /run/held); curl -sS -X POST "${url%????????}00000000"'
    assert '"status":403' in database.run(forge).stdout
    assert shop.states()["db_ready"] != "ready"

    server.kill()
    database.run("touch /run/go")
    log = "grep -q 'Failed to connect' /var/log/cloud-init-output.log"
    wait_for(lambda: database.run(log, status=None).status == 0, "curl to find nobody", 60)
    server.start(local=False).admin.settle("shop", "ready")
    assert_signalled(shop)
    assert_serves_rows(shop)
    assert cloud.calls["RunInstances"] == 2
    shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_cfn_signal_reports_a_failure_and_then_the_success_of_the_mended_machine(shop, machines):
    inputs = ("-i", "signal_with=cfn-signal")
    edit(shop, "db/setup.sh", "CREATE TABLE", "CREATE TALBE")
    run = shop.failing_up(*inputs)
    [error] = run.errors
    broken = shop.made()["db_host"]["id"]
    assert f"`{broken}` signalled FAILURE: could not load the database" in error["message"]
    assert "web create" not in run.steps

    edit(shop, "db/setup.sh", "CREATE TALBE", "CREATE TABLE")
    assert shop.up(*inputs).in_order("db_host create", "db_ready create", "web create")
    mended = shop.made()["db_host"]["id"]
    assert mended != broken
    assert mended in machines[mended].run("cat /var/log/cfn-signal.log").stdout
    assert_signalled(shop)
    assert_serves_rows(shop)


@pytest.mark.full
def test_a_url_in_user_data_works_after_a_killed_up_and_after_a_timeout(shop, machines, cloud):
    edit(shop, "db/setup.sh", SUCCESS, HELD)
    edit(shop, "blueprint.yaml", "timeout: 10m", "timeout: 5s")
    [error] = shop.failing_up().errors
    assert f"0 of 1 received; none from `{shop.made()['db_host']['id']}`" in error["message"]

    edit(shop, "blueprint.yaml", "timeout: 5s", "timeout: 10m")
    run = shop.start_up()
    database = held_database(machines)
    wait_for(lambda: "0 of 1" in run.output, "the second wait", 120)
    run.kill()
    database.run("touch /run/go")
    shop.run("resume")
    assert_signalled(shop)
    assert_serves_rows(shop)
    assert cloud.calls["RunInstances"] == 2


@pytest.mark.full
def test_a_healed_database_is_waited_for_anew(shop, cloud):
    shop.up()
    first = shop.made()["db_host"]["id"]
    cloud.ec2.terminate_instances(InstanceIds=[first])
    assert shop.run("heal").in_order("db_host create", "db_ready update", "web start")
    assert shop.made()["db_host"]["id"] != first
    assert_signalled(shop)
    assert_serves_rows(shop)


@pytest.mark.parametrize("setting", ["", 'callback_url = "http://127.0.0.1:7421"'])
def test_a_cloud_with_no_address_to_call_is_refused_before_anything_is_made(
    mortise, cloud, setting
):
    (mortise.home / "config.toml").write_text(f"[targets.aws]\n{setting}\n")
    source = (EXAMPLE / "blueprint.yaml", "--name", "shop", "--target", "aws")
    refused = mortise("up", *source, "--yes", status=1).output
    assert "no-callback-address" in refused and "[targets.aws]" in refused
    assert not cloud.changes
