"""An `on` that names a group: members, batches, failure thresholds and `ready` checks."""

import pytest

from testbed.resources import instance, ref, script, value

FAILS_ON = '[ "$NAME" != {} ] || exit 1\n'


@pytest.fixture
def fleet(shop):
    shop.resources = {"web": {**instance(), "for_each": list("abcd")}}
    return shop


def step(trace, name, then="", on="web", **keys):
    text = trace.note(f"{name} $NAME") + then
    return {**script(on, {"NAME": ref("each.key")}, create=text), **keys}


def not_ready(shop):
    return {name: state for name, state in shop.states().items() if state != "ready"}


def test_a_resource_follows_its_group_as_that_grows_and_shrinks(shop):
    shop.inputs = {"size": {"type": "integer"}}
    shop.resources = {
        "tune": script("app", {"N": ref("index")}, create="true"),
        "web": {**instance(), "count": ref("inputs.size"), "when": ref("index != 1")},
        "app": {**script("web", create="true"), "when": ref("index != 2")},
    }
    shop.up("-i", "size=4")
    on = {each["name"]: each["on"] for each in shop.ask("status")["resources"] if each["on"]}
    assert on == {f"{name}[{n}]": f"web[{n}]" for name in ("app", "tune") for n in (0, 3)}
    assert shop.up("-i", "size=3").planned == dict.fromkeys(
        ["tune[3]", "app[3]", "web[3]"], "delete"
    )


def test_new_members_take_turns_in_batches(fleet, trace):
    fleet.resources["app"] = step(trace, "app", batch=2)
    run = fleet.up()
    for first in "ab":
        for second in "cd":
            assert run.in_order(f'app["{first}"] create', f'app["{second}"] create')


def test_one_failure_holds_up_the_later_batches(fleet, trace):
    fleet.resources["app"] = step(trace, "app", FAILS_ON.format("b"), batch=1)
    fleet.failing_up()
    assert trace.lines == ["app a", "app b"]


def test_a_tolerated_failure_holds_up_only_its_own_machine(fleet, trace):
    fleet.resources |= {
        "app": step(trace, "app", FAILS_ON.format("b"), batch=1, tolerate="25%"),
        "between": value(1, after=["app"]),
        "tune": step(trace, "tune", after=["between"]),
        "singled_out": value(1, after=['app["b"]']),
        "reader": value(ref("values(app).map(it, it.outputs)")),
    }
    fleet.failing_up()
    assert not_ready(fleet) == {
        'app["b"]': "failed",
        'tune["b"]': "blocked",
        "singled_out": "blocked",
        "reader": "blocked",
    }


def test_past_the_threshold_the_rest_is_held_up(fleet, trace):
    failing = FAILS_ON.format("a") + FAILS_ON.format("c")
    fleet.resources["app"] = step(trace, "app", failing, batch=1, tolerate=1)
    fleet.resources["last"] = value(1, after=["app"])
    fleet.failing_up()
    assert trace.lines == ["app a", "app b", "app c"]
    assert not_ready(fleet).keys() == {'app["a"]', 'app["c"]', 'app["d"]', "last"}


def test_a_hopeless_state_ends_the_wait_and_is_shown(shop):
    states = "test -e seen && echo 'state: crashed' || echo 'state: starting'; touch seen; false"
    ready = {"command": states, "hopeless": "crashed|stopped", "timeout": "1h"}
    shop.resources = {"host": instance(), "app": {**script(create="true"), "ready": ready}}
    run = shop.failing_up()
    [error] = run.errors
    assert "did not become ready: it shows `crashed`" in error["message"]
    assert "state: crashed" in error["detail"]
    assert any("`ready` check" in each["why"] for each in run.of_kind("waiting"))
