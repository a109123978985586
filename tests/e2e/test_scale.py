"""`count`, `for_each`, `when`, rolling changes and modules."""

import json

from testbed.resources import instance, ref, script, value


def test_count_adds_and_removes_only_at_the_end(shop):
    shop.inputs = {"n": {"type": "integer"}}
    shop.resources = {"item": value(ref("index"), count=ref("inputs.n"))}
    shop.outputs = {"all": ref("item.map(it, it.value)")}
    shop.up("-i", "n=1")
    assert shop.up("-i", "n=3").planned == {"item[1]": "create", "item[2]": "create"}
    assert shop.ask("outputs") == {"all": [0, 1, 2]}
    assert shop.up("-i", "n=2").planned == {"item[2]": "delete"}
    shop.up("-i", "n=0")
    assert shop.ask("outputs") == {"all": []}


def test_adding_count_keeps_the_object_as_the_first_member(shop):
    shop.resources = {"host": instance()}
    shop.up()
    before = shop.made()["host"]
    shop.resources["host"]["count"] = 2
    assert shop.up().planned == {"host[0]": "keep", "host[1]": "create"}
    assert shop.made()["host[0]"] == before


def test_for_each_keeps_its_keys_whatever_their_order(shop):
    shop.resources = {"item": value(ref("each.key"), for_each=["a", "b", "c"])}
    shop.up()
    shop.resources["item"]["for_each"] = ["d", "c", "a"]
    assert shop.up().planned == {'item["d"]': "create", 'item["b"]': "delete"}


def test_when_switches_a_resource_on_and_off(shop):
    shop.inputs = {"debug": {"type": "boolean", "default": False}}
    shop.resources = {
        "tool": value("gdb", when=ref("inputs.debug")),
        "uses": value(ref("inputs.debug ? tool.value : 'nothing'")),
    }
    assert shop.up().planned == {"uses": "create"}
    assert shop.up("-i", "debug=true").planned == {"tool": "create", "uses": "update"}
    run = shop.up()
    assert run.in_order("uses update", "tool delete")
    assert shop.made() == {"uses": {"value": "nothing"}}


def test_check_names_the_value_that_a_count_would_have_to_wait_for(shop, mortise):
    shop.resources = {"n": value(2), "item": value(0, count=ref("n.value"))}
    [found] = mortise.json("check", shop.source[0], status=1)["diagnostics"]
    assert found["code"] == "unknown-until-apply"
    assert "`n.value`" in found["message"]


def test_count_may_be_the_size_of_another_group(shop):
    shop.resources = {
        "member": script("host[index]", create="true") | {"count": ref("size(host)")},
        "keyed": value(ref("each.key"), for_each=ref("keys(port)")),
        "host": instance() | {"count": 2},
        "port": value(ref("each.value"), for_each={"http": 80}),
    }
    shop.up()
    assert {"member[0]", "member[1]", 'keyed["http"]'} < shop.made().keys()


def fleet(version, batch, ready="true"):
    app = script("host[index]", {"V": version}, start='echo "$V" >version', stop="rm version")
    check = {"command": ready, "timeout": "1s"}
    return {
        "host": instance() | {"count": 4},
        "app": app | {"count": 4, "rolling": {"batch": batch}, "ready": check},
    }


def test_a_rolling_change_waits_for_each_batch_to_be_ready(shop):
    shop.resources = fleet(1, batch=2)
    shop.up()
    shop.resources = fleet(2, batch=2)
    run = shop.up()
    for first in (0, 1):
        assert all(run.in_order(f"app[{first}] ready", f"app[{then}] stop") for then in (2, 3))
    assert not run.in_order("app[0] ready", "app[1] stop")


def test_a_rolling_change_stops_at_a_member_that_does_not_become_ready(shop):
    healthy = "grep -v broken version"
    shop.resources = fleet("good", 1, healthy)
    shop.up()
    shop.resources = fleet("broken", 1, healthy)
    for _ in range(2):
        assert {step.split()[0] for step in shop.failing_up().steps} == {"app[0]"}
    shop.resources = fleet("good", 1, healthy)
    assert shop.up().planned == {"app[0]": "restart"}


def test_a_rolling_tier_stays_up_while_its_machines_restart(shop):
    shop.resources = fleet(1, batch=1)
    shop.up()
    shop.resources["host"]["with"]["size"] = "large"
    run = shop.up()
    assert all(run.in_order(f"app[{at}] ready", f"app[{at + 1}] stop") for at in range(3))


def write_tier(mortise, trace):
    mortise.write(
        "tier/start.sh", trace.note("start $WORD") + 'echo "said=$WORD" >>$MORTISE_OUTPUTS'
    )
    app = {"start": "start.sh", "env": {"WORD": ref("inputs.word")}}
    tier = {
        "mortise": 1,
        "inputs": {"word": {"type": "string", "min_length": 2}},
        "resources": {"host": instance(), "app": {"type": "script", "on": "host", "with": app}},
        "outputs": {"said": ref("app.outputs.said")},
    }
    mortise.write("tier/blueprint.json", json.dumps(tier))


def test_modules_take_inputs_give_outputs_and_find_their_own_files(shop, mortise, trace):
    write_tier(mortise, trace)
    shop.resources = {
        "back": {"blueprint": "tier", "with": {"word": "hello"}},
        "front": {"blueprint": "tier", "with": {"word": ref("back.said") + "-again"}},
    }
    shop.outputs = {"said": ref("front.said")}
    assert shop.up().planned.keys() == {"back.host", "back.app", "front.host", "front.app"}
    assert shop.ask("outputs") == {"said": "hello-again"}

    shop.resources["back"]["with"]["word"] = "bye"
    assert shop.up().planned == {"back.app": "restart", "front.app": "restart"}
    assert trace.take()[-2:] == ["start bye", "start bye-again"]
    assert shop.down().in_order("front.app delete", "back.app stop")


def test_a_module_can_be_repeated_and_renamed(shop, mortise, trace):
    write_tier(mortise, trace)
    tier = {"blueprint": "tier", "with": {"word": ref("each.key")}, "for_each": ["aa", "bb"]}
    shop.resources = {"tier": tier}
    shop.up()
    shop.resources = {"site": tier | {"was": "tier", "for_each": ["bb"]}}
    assert shop.up().planned == {
        'site["bb"].host': "keep",
        'site["bb"].app': "keep",
        'tier["aa"].app': "delete",
        'tier["aa"].host': "delete",
    }


def test_check_holds_a_module_to_its_inputs(shop, mortise, trace):
    write_tier(mortise, trace)
    shop.resources = {
        "short": {"blueprint": "tier", "with": {"word": "x"}},
        "misspelt": {"blueprint": "tier", "with": {"wrod": "hello"}},
    }
    shop.outputs = {"said": ref("short.sayd")}
    found = mortise.json("check", shop.source[0], status=1)["diagnostics"]
    assert [each["code"] for each in found[:3]] == [
        "invalid-input",
        "missing-input",
        "unknown-input",
    ]
    assert "`said`" in found[3]["help"]
    assert len(found) == 4


def test_a_module_puts_its_scripts_on_the_machine_that_it_is_given(shop, mortise, trace):
    app = {"type": "script", "with": {"start": {"inline": trace.note("$MORTISE_ADDRESS")}}}
    mortise.write("role.json", json.dumps({"mortise": 1, "resources": {"app": app}}))
    shop.resources = {
        "host": instance() | {"count": 2},
        "role": {"blueprint": "role.json", "count": 2, "on": "host[index]"},
    }
    shop.up()
    assert set(trace.take()) == {shop.made()[f"host[{at}]"]["private_ip"] for at in range(2)}


def test_check_passes_a_group_whose_size_waits_for_an_input(shop, mortise):
    shop.inputs = {"n": {"type": "integer"}}
    shop.resources = {
        "host": instance() | {"count": 3},
        "app": script("host[index]", create="true") | {"count": ref("inputs.n")},
        "note": value(0, count=ref("size(app)")),
    }
    assert mortise.json("check", shop.source[0])["diagnostics"] == []
