"""`up --target other` builds there, waits until all is ready, and only then takes the old down."""

import pytest

from testbed.resources import instance, ref, ssh_firewall


@pytest.fixture
def tiers(shop, trace, mortise):
    """Two tiers that know nothing of each other, up on `local`. `web` fails while told to."""
    (mortise.home / "config.toml").write_text('[targets.other]\nprovider = "local"\n')
    shop.inputs = {"status": {"type": "integer", "default": 0}}
    shop.resources = {
        "guard": ssh_firewall(),
        "db_host": instance("guard"),
        "web_host": instance("guard"),
        "db": trace.script("db", on="db_host"),
        "web": trace.script(
            "web",
            on="web_host",
            env={"STATUS": ref("inputs.status")},
            start='sleep 0.3; exit "$STATUS"',
        ),
    }
    shop.up()
    trace.take()
    shop.target = "other"
    return shop


def test_the_plan_says_that_data_stays_and_nothing_old_goes_until_all_is_ready(tiers):
    [warning] = tiers.plan()["diagnostics"]
    assert (warning["severity"], warning["code"]) == ("warning", "move")
    assert "from `local` to `other`, and data on disks does not move" in warning["message"]

    run = tiers.up()
    assert run.planned == dict.fromkeys(tiers.resources, "replace")
    assert run.in_order("web start", "db stop", "db_host delete", "guard delete")
    assert tiers.plan()["diagnostics"] == []
    assert len(list((tiers.mortise.home / "machines").iterdir())) == 2


def test_a_move_that_fails_leaves_the_old_whole_and_can_be_undone(tiers, trace):
    before = tiers.made()
    run = tiers.failing_up("-istatus=1", "--rollback")

    assert "web" in run.errors[0]["message"]
    assert tiers.made() == before
    # Those are the new ones: each was stopped once, and made once.
    assert [trace.lines.count(f"db {step}") for step in ("create", "stop", "delete")] == [1, 1, 1]
    tiers.target = "local"
    assert tiers.plan()["changes"] == []


def test_protect_stops_a_move_before_anything_is_made(tiers, trace):
    tiers.resources["db_host"]["protect"] = True
    refusal = tiers.mortise("up", *tiers.source, "--yes", status=1).output

    assert "`db_host` is protected" in refusal
    assert "data on its disks does not" in refusal
    assert trace.lines == []


def test_what_is_on_an_existing_machine_goes_before_it_is_made_again(shop, trace, mortise):
    (mortise.home / "config.toml").write_text('[targets.other]\nprovider = "local"\n')
    here = {"type": "host", "with": {"address": "127.0.0.1", "connection": "local"}}
    shop.resources = {"host": here, "app": trace.script("app")}
    shop.up()
    trace.take()

    shop.target = "other"
    assert shop.up(exactly=False).planned == {"host": "replace", "app": "replace"}
    steps = ["stop", "delete", "create", "configure", "start"]
    assert trace.lines == [f"app {step}" for step in steps]
