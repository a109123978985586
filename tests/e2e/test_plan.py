"""What a plan shows, saved plans, and the guards that act at plan time."""

import json

import pytest

from testbed.deployment import actions, change
from testbed.resources import address, firewall, instance, ref, script, value


def test_a_plan_shows_each_property_and_what_forces_a_replacement(shop, mortise):
    shop.resources = {
        "rules": firewall(22),
        "host": instance(),
        "other": instance(),
        "ip": address("host"),
        "old": value(1),
    }
    shop.up()
    shop.resources |= {
        "rules": firewall(22, 80),
        "host": instance(image="ubuntu-24.04", tags={"a": "b"}),
        "other": instance(size="large"),
        "new": value(ref("host.id")),
    }
    del shop.resources["old"]

    plan = shop.plan()
    assert actions(plan) == {
        "rules": "update",
        "host": "replace",
        "other": "restart",
        "ip": "update",
        "new": "create",
        "old": "delete",
    }
    assert {each.pop("property"): each for each in change(plan, "host")["properties"]} == {
        "image": {"before": "debian-12", "after": "ubuntu-24.04", "effect": "replace"},
        "tags": {"before": None, "after": {"a": "b"}, "effect": "update"},
    }
    assert change(plan, "ip")["properties"][0]["after"] == "(known after apply)"
    text = mortise("plan", *shop.source).stdout
    assert '"debian-12" → "ubuntu-24.04"  # forces replacement' in text
    assert shop.up().planned == actions(plan)


def test_a_plan_records_nothing(shop, mortise):
    shop.resources = {"a": value(1)}
    assert actions(shop.plan()) == {"a": "create"}
    assert mortise.json("list", "--all") == []


def test_a_changed_secret_shows_as_a_change_and_not_as_itself(shop, mortise):
    shop.inputs = {"password": {"type": "string", "secret": True}}
    shop.resources = {"login": value("admin:" + ref("inputs.password"))}
    shop.up("-i", "password=first-password")
    changed = ("-i", "password=second-password")
    plan = shop.plan(*changed)
    assert actions(plan) == {"login": "update"}
    for shown in (json.dumps(plan), mortise("plan", *shop.source, *changed).output):
        assert "(secret)" in shown
        assert "-password" not in shown


def test_a_saved_plan_applies_the_files_that_it_saw(shop, mortise):
    shop.resources = {"a": value("planned")}
    shop.plan("--out", "saved")
    shop.resources = {"a": value("edited since")}
    shop.plan()
    mortise("up", "--plan", "saved", "--yes")
    assert shop.made()["a"] == {"value": "planned"}


@pytest.mark.parametrize("meanwhile", ["another up", "itself"])
def test_a_saved_plan_is_refused_once_it_is_stale(shop, mortise, meanwhile):
    shop.resources = {"a": value(1)}
    shop.plan("--out", "saved")
    if meanwhile == "itself":
        mortise("up", "--plan", "saved", "--yes")
    else:
        shop.resources = {"a": value(2)}
        shop.up()
    before = shop.made()
    assert mortise.json("up", "--plan", "saved", "--yes", status=1)["error"]["kind"] == "stale"
    assert shop.made() == before


def test_a_saved_plan_that_was_edited_is_refused(shop, mortise):
    shop.resources = {"a": value("dangerous")}
    shop.plan("--out", "saved")
    mortise.write("saved", (mortise.folder / "saved").read_text().replace("dangerous", "harmless"))
    assert "edited" in mortise("up", "--plan", "saved", "--yes", status=1).stderr


def test_protect_refuses_a_replacement_a_removal_and_down(shop, mortise):
    shop.resources = {"host": instance() | {"protect": True}, "note": value(1)}
    shop.up()
    before = shop.made()
    for resources in ({"host": instance(image="ubuntu-24.04") | {"protect": True}}, {}):
        shop.resources = resources
        refused = mortise.json("up", *shop.source, "--yes", status=1)
        assert [each["code"] for each in refused["diagnostics"]] == ["protected"]
    assert "`host` is protected" in mortise("down", shop.name, "--yes", status=1).stderr
    assert shop.made() == before

    shop.resources = {"host": instance()}
    shop.up()
    shop.down()


def test_protect_guards_a_script_against_the_replacement_of_its_machine(shop):
    shop.resources = {"host": instance(), "data": script(create="true") | {"protect": True}}
    shop.up()
    shop.resources["host"] = instance(image="ubuntu-24.04")
    [found] = shop.plan(status=1)["diagnostics"]
    assert found["code"] == "protected"
    assert "another machine" in found["message"]


def test_retain_forgets_and_runs_nothing(shop, trace):
    shop.resources = {"host": instance(), "app": trace.script("app") | {"retain": True}}
    shop.up()
    trace.take()
    del shop.resources["app"]
    assert shop.up().planned == {"app": "forget"}
    assert trace.take() == []


def test_a_rename_destroys_nothing(shop, trace):
    shop.resources = {"host": instance(), "app": trace.script("app")}
    shop.up()
    machine = shop.made()["host"]
    shop.resources = {
        "box": instance() | {"was": "host"},
        "service": trace.script("app", on="box") | {"was": ["older", "app"]},
    }
    run = shop.up()
    assert change(run.report["plan"], "box")["renamed_from"] == "host"
    assert run.steps == []
    assert shop.made()["box"] == machine
    trace.take()
    shop.down()
    assert trace.take() == ["app stop", "app delete"]


def test_a_rename_and_a_change_can_come_together(shop):
    shop.resources = {"a": value(1)}
    shop.up()
    shop.resources = {"b": value(2, was="a")}
    assert shop.up().planned == {"b": "update"}
    assert shop.made() == {"b": {"value": 2}}


def test_a_changed_output_alone_is_applied(shop):
    shop.resources = {"a": value(1)}
    shop.outputs = {"first": ref("a.value")}
    shop.up()
    shop.outputs = {"second": ref("a.value + 1")}
    shop.up()
    assert shop.ask("outputs") == {"second": 2}
