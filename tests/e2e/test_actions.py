"""`mortise run` and `mortise ssh`."""

import os
import pty
import subprocess

import pytest

from testbed.resources import firewall, instance, script, ssh_firewall, value
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


def with_actions(**actions):
    resource = script(env={"OWN": "config"}, start="echo mine >here")
    resource["with"]["actions"] = {name: {"inline": text} for name, text in actions.items()}
    return resource


def test_a_scripts_action_is_a_run_with_its_arguments_and_its_output(shop):
    app = with_actions(backup='echo "$OWN $TO $(cat here)"', fail="echo no room; exit 4")
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    assert shop.ask("run") == {"app": ["backup", "fail"]}

    run = shop.run("run", "app", "backup", "-a", "TO=tape 1")
    assert (run.planned, run.report["run"]["goal"]) == ({"app": "act"}, "action")
    assert [event["line"] for event in run.of_kind("log")] == ["config tape 1 mine"]
    assert "config  mine" in shop.mortise("run", "shop", "app", "backup", "--yes").stdout

    [error] = shop.run("run", "app", "fail", status=1).errors
    assert "status 4" in error["message"]
    assert shop.ask("status")["status"] == "ready"
    assert shop.plan()["changes"] == []

    for words, help in [
        (["app", "bakup"], "did you mean `backup`?"),
        (["ap", "backup"], "did you mean `app`?"),
        (["host", "reboot"], "`host` has no actions"),
    ]:
        assert help in shop.mortise("run", "shop", *words, "--yes", status=1).stderr


def test_an_action_that_is_cut_off_by_a_crash_runs_once(shop, gate):
    shop.resources = {"host": instance(), "app": with_actions(backup=gate.files["wait.sh"])}
    shop.up()
    run = shop.mortise.spawn("run", "shop", "app", "backup", "--yes")
    gate.wait()
    run.kill()
    gate.open()
    assert shop.run("resume").report["run"]["goal"] == "action"
    assert gate.arrivals == 1


def test_changing_an_action_restarts_nothing(shop, trace):
    app = trace.script("app")
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    trace.take()
    app["with"]["actions"] = {"greet": {"inline": trace.note("hello")}}
    assert shop.up().planned == {"app": "update"}
    shop.run("run", "app", "greet")
    assert trace.take() == ["hello"]


def power_cycle(shop, machines):
    shop.resources = {"ssh": ssh_firewall(), "host": instance("ssh"), "app": script(start="true")}
    shop.up()
    machine = machines[shop.made()["host"]["id"]]
    shop.run("run", "host", "stop")
    assert not machine.powered
    assert "switched off" in shop.mortise("ssh", "shop", "host", "--", "true", status=1).stderr
    shop.run("run", "host", "start")
    assert machine.boots == 2
    shop.run("run", "host", "reboot")
    return machine


def test_an_ec2_instance_stops_starts_and_reboots(hosted_shop, machines):
    machine = power_cycle(hosted_shop, machines)
    wait_for(lambda: machine.boots == 3, "the reboot")
    machine.wait_until_up()
    assert hosted_shop.mortise("ssh", "shop", "host", "--", "id -un").stdout == "admin\n"


def test_an_openstack_server_stops_starts_and_reboots(
    openstack_shop, openstack_machines, openstack
):
    power_cycle(openstack_shop, openstack_machines)
    assert openstack.changes["POST /servers/*/action reboot"] == 1


@pytest.fixture(params=["shop", "hosted_shop"])
def deployed(request):
    shop = request.getfixturevalue(request.param)
    shop.resources = {
        "ssh": ssh_firewall() if shop.target == "aws" else firewall(),
        "host": instance("ssh"),
        "app": with_actions(),
        "note": value(1),
    }
    shop.up()
    return shop


@pytest.fixture(params=["embedded", "through a server"])
def ssh(request, deployed, new_server):
    """The command line up to the resource, and its environment."""
    env = {**os.environ, **deployed.mortise.env}
    if request.param != "embedded":
        server = new_server.start()
        home = deployed.mortise.folder / "client"
        env |= {"MORTISE_SERVER": server.url, "MORTISE_TOKEN": server.admin.token}
        env |= {"MORTISE_HOME": str(home)}
    return [deployed.mortise.binary, "ssh", "shop"], env


def test_ssh_passes_input_output_status_and_a_terminal(ssh, deployed):
    command, env = ssh
    data = os.urandom(3_000_000)
    words = ["app", "--", "cat; cat here >&2; exit 7"]
    done = subprocess.run([*command, *words], env=env, input=data, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr, done.stdout == data) == (7, b"mine\n", True)

    done = subprocess.run([*command, "note"], env=env, input=b"", capture_output=True, timeout=120)
    assert done.returncode == 1 and b"not a machine" in done.stderr

    keyboard, terminal = pty.openpty()
    login = subprocess.Popen([*command, "host"], env=env, stdin=terminal, stdout=terminal)
    os.write(keyboard, b"case $- in *i*) test -t 0; exit $((42 + $?)) ;; esac; exit\n")
    assert login.wait(120) == (43 if deployed.target == "local" else 42)


def test_a_shell_needs_a_deployer_and_is_audited(shop, server):
    shop.resources = {"host": instance()}
    shop.up()
    viewer = server.admin.issue("reader", "viewer").token
    elsewhere = server.admin.issue("other", "deployer", targets=["aws"]).token
    for token, why in ((viewer, "deployer"), (elsewhere, "target")):
        refusal = server.cli("ssh", "shop", "host", "--", "echo in", token=token, status=1)
        assert refusal.stdout == "" and why in refusal.stderr
    assert server.cli("ssh", "shop", "host", "--", "echo in").stdout == "in\n"
    assert "/v1/deployments/shop/shell" in str(server.admin.get("/v1/audit"))
