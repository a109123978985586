"""When a run fails all the same: its first cause, and which ways of failing are tried again."""

import pytest

from testbed.product import configure
from testbed.resources import firewall, instance, ref, script, value
from testbed.snapshots import expect_snapshot

pytest_plugins = ["testbed.server_fixtures"]

SHOP = """mortise: 1
resources:
  box: { type: instance, count: 3, with: { image: debian-12 } }
  db:
    type: script
    on: box
    with:
      create: { inline: "echo installed" }
      start: { inline: "echo starting; echo 'no space for the journal' >&2; exit 3" }
  web: { type: script, on: "box[0]", after: db }
  url: { type: value, after: web, with: { value: 1 } }
"""


def first_cause(shop):
    [cause] = shop.ask("explain")["causes"]
    return cause


def test_the_first_cause_is_told_once_with_its_echoes_and_what_it_blocked(mortise):
    blueprint = mortise.write("shop.yaml", SHOP.replace("count: 3", "count: 1"))
    assert "mortise explain shop" in mortise("up", blueprint, "--yes", status=1).output
    expect_snapshot("explain", mortise("explain", "shop").stdout)

    mortise("up", mortise.write("shop.yaml", SHOP), "--yes", status=1)
    [cause] = mortise.json("explain", "shop")["causes"]
    assert sorted([cause["resource"], *cause["alike"]]) == ["db[0]", "db[1]", "db[2]"]
    assert sorted(cause["blocked"]) == ["url", "web"]

    mortise("up", mortise.write("shop.yaml", SHOP.replace("exit 3", "true")), "--yes")
    assert "nothing to explain" in mortise("explain", "shop").stdout


def test_a_run_that_was_undone_is_the_one_explained(mortise):
    mortise("up", mortise.write("shop.yaml", SHOP), "--yes", "--rollback", status=1)
    found = mortise.json("explain", "shop")
    assert (found["run"]["number"], found["run"]["undone_by"]) == (1, 2)
    assert found["causes"][0]["error"]["file"] == "shop.yaml"
    assert found["next"][0]["command"] == "mortise up FILE --name shop"


def test_a_check_that_never_passes_comes_with_the_scripts_last_lines_masked(shop):
    shop.inputs = {"pin": {"secret": True, "default": "hunter2-hunter2"}}
    app = script(start='echo "cannot bind with $PIN"', env={"PIN": ref("inputs.pin")})
    shop.resources = {"host": instance(), "app": app | {"ready": {"tcp": 9, "timeout": "1s"}}}
    shop.failing_up()
    cause = first_cause(shop)
    assert (cause["step"], cause["output"]) == ("ready", ["cannot bind with (secret)"])
    assert "waited for its `ready` check" in cause["tried"][-1]


def test_the_api_explains_as_the_command_does(server):
    server.admin.apply("shop", SHOP)
    server.admin.settle("shop", "failed")
    found = server.admin.issue("eye", "viewer").get("/v1/deployments/shop/explanation")
    assert found == server.cli("explain", "shop", "--json").json()
    assert "no space for the journal" in found["causes"][0]["error"]["detail"]
    page = server.admin.get("/v1/diagnostics/fatal")
    assert page == server.cli("explain", "fatal", "--json").json()
    server.admin.get("/v1/diagnostics/nothing", status=404)


@pytest.mark.parametrize("provider", ["aws", "openstack"])
def test_a_signal_that_never_comes_is_shown_with_the_console(provider, aws_shop, openstack_shop):
    shop = aws_shop if provider == "aws" else openstack_shop
    configure(shop.mortise.home, f"targets.{provider}", 'callback_url = "http://192.0.2.1:7421"')
    configure(shop.mortise.home, f"targets.{provider}", f'provider = "{provider}"')
    waiting = {"type": "wait", "timeout": "1s", "with": {"handle": ref("handle.url")}}
    shop.resources = {
        "handle": {"type": "signal-handle"},
        "host": instance(user_data="#!/bin/sh\n" + ref("handle.curl")),
        "other": instance(),
        "booted": waiting,
    }
    shop.failing_up()
    [console] = first_cause(shop)["consoles"]
    assert (console["machine"], console["problem"]) == ("host", None)
    assert console["lines"][-1] in shop.mortise("explain", shop.name).stdout
    shop.down()


@pytest.fixture
def visited(hosted_shop):
    hosted_shop.resources = {
        "rules": firewall(22),
        "host": instance("rules"),
        "app": script(start="true"),
        "other": script(start="true"),
        "after": value(1, after="app"),
    }
    return hosted_shop


def test_a_wrong_user_is_named_as_soon_as_the_boot_has_ended(visited):
    visited.resources["host"] = instance("rules", user_data="#cloud-config\n")
    configure(visited.mortise.home, "targets.aws.ssh", 'user = "ubuntu"')
    visited.failing_up()
    cause = first_cause(visited)
    assert cause["error"]["code"] == "ssh-wrong-user"
    assert "set it to `admin`" in cause["error"]["help"]
    assert (len(cause["alike"]), cause["blocked"]) == (1, ["after"])
    assert cause["consoles"][0]["lines"]


@pytest.mark.parametrize(
    ("code", "is_waited_for", "sabotage"),
    [
        ("ssh-no-answer", True, lambda it: it.stop_answering()),
        ("ssh-refused", True, lambda it: it.run("kill $(cat /run/sshd.pid)")),
        ("ssh-wrong-key", False, lambda it: it.run(": >/home/admin/.ssh/authorized_keys")),
        ("ssh-host-key", False, lambda it: it.change_host_key()),
    ],
)
def test_ssh_failures_are_told_apart_and_only_some_are_waited_for(
    visited, machines, code, is_waited_for, sabotage
):
    visited.up()
    sabotage(machines[visited.made()["host"]["id"]])
    visited.resources["new"] = script(start="true") | {"timeout": "5s"}
    run = visited.failing_up()
    assert [error["code"] for error in run.errors] == [code]
    assert bool(run.of_kind("waiting")) == is_waited_for
    assert first_cause(visited)["error"]["help"]
