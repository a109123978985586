"""Failed and cancelled runs, and the ways on from them."""

import signal

import pytest

from testbed.resources import instance, ref, script, value
from testbed.waiting import wait_for

FAILING = """\
mortise: 1
resources:
  host: { type: instance, with: { image: debian-12 } }
  app:
    type: script
    on: host
    with:
      create: create.sh
      start: start.sh
  after_app: { type: value, after: app, with: { value: 1 } }
  apart: { type: script, on: host, with: { create: { inline: sleep 0.5 } } }
"""


@pytest.fixture
def failed(shop, mortise, trace):
    """`shop`, after a first run whose `start` script failed."""
    shop.file = mortise.write("blueprint.yaml", FAILING)
    mortise.write("create.sh", trace.note("create"))
    mortise.write("start.sh", trace.note("start") + "seq 100\necho no such port >&2\nexit 7\n")
    return mortise("up", *shop.source, "--yes", status=1)


def test_a_failing_script_gives_its_status_its_last_lines_and_the_blueprints_line(
    failed, shop, trace
):
    for part in ("status 7", "100\n", "no such port", "blueprint.yaml:9", "mortise resume shop"):
        assert part in failed.stderr
    assert trace.take() == ["create", "start"]
    assert shop.ask("status")["status"] == "failed"
    assert shop.states() == {
        "host": "ready",
        "apart": "ready",
        "app": "failed",
        "after_app": "blocked",
    }


@pytest.mark.parametrize("command", ["resume", "up"])
def test_a_mended_script_goes_on_from_the_step_that_failed(failed, shop, mortise, trace, command):
    trace.take()
    mortise.write("start.sh", trace.note("mended"))
    run = shop.up() if command == "up" else shop.run("resume")
    assert run.steps == ["app start", "after_app create"]
    assert trace.take() == ["mended"]
    assert set(shop.states().values()) == {"ready"}
    assert shop.plan()["changes"] == []


def test_resume_with_nothing_mended_tries_the_step_again(failed, shop, trace):
    trace.take()
    assert shop.run("resume", status=1).steps == ["app start"]
    assert trace.take() == ["start"]


@pytest.mark.parametrize("step", ["create", "configure", "start"])
def test_down_clears_what_was_half_made(shop, mortise, trace, step):
    app = trace.script("app", stop="exit 1", **{step: "exit 1"})
    shop.resources = {"host": instance(), "app": app}
    shop.failing_up()
    shop.down()
    assert trace.take()[-1] == "app delete"
    assert list((mortise.home / "machines").glob("*")) == []


@pytest.mark.parametrize("step", ["stop", "delete"])
def test_a_teardown_script_that_fails_can_be_mended(shop, mortise, trace, step):
    mortise.write("end.sh", "exit 3")
    app = {"type": "script", "on": "host", "with": {step: "end.sh"}}
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    assert "status 3" in shop.run("down", status=1).errors[0]["message"]
    mortise.write("end.sh", trace.note("mended"))
    assert shop.run("resume").report["status"] == "destroyed"
    assert trace.take() == ["mended"]


def test_up_mends_a_stop_script_that_holds_up_a_restart(shop, trace):
    shop.resources = {"host": instance(), "app": script(stop="exit 3", env={"V": 1})}
    shop.up()
    shop.resources["app"] = script(stop="exit 3", env={"V": 2})
    shop.failing_up()
    shop.resources["app"] = script(stop=trace.note("mended"), env={"V": 2})
    shop.up()
    assert trace.take() == ["mended"]


def test_up_brings_back_what_a_failed_down_left(shop, trace):
    shop.resources = {
        "host": instance(),
        "db": trace.script("db", delete="exit 1"),
        "web": trace.script("web") | {"after": "db"},
    }
    shop.up()
    shop.run("down", status=1)
    trace.take()
    shop.up()
    assert {"db start", "web create", "web start"} <= set(trace.take())


def test_retry_runs_a_failed_script_again(shop, trace):
    third_time = "echo >>tries; test $(wc -l <tries) = 3"
    shop.resources = {"host": instance(), "app": trace.script("app", create=third_time)}
    shop.resources["app"]["retry"] = 2
    shop.up()
    assert trace.take().count("app create") == 3


def test_a_script_that_passes_its_timeout_is_ended(shop):
    shop.resources = {"host": instance(), "app": script(create="sleep 600") | {"timeout": "1s"}}
    [error] = shop.failing_up().errors
    assert "`timeout`" in error["help"]
    shop.resources["app"] = script(create="true")
    shop.up()


def test_a_ready_check_that_never_passes_says_what_it_saw(shop):
    ready = {"ready": {"tcp": 5432, "timeout": "1s"}}
    shop.resources = {"host": instance(), "app": script(start="true") | ready}
    [error] = shop.failing_up().errors
    assert "5432" in error["message"]
    shop.down()


def test_rollback_of_a_first_run_leaves_nothing(shop, trace):
    shop.resources = {"host": instance(), "app": trace.script("app", start="exit 1")}
    run = shop.failing_up("--rollback")
    assert (run.report["status"], run.report["undo"]["status"]) == ("destroyed", "succeeded")
    assert trace.take()[-1] == "app delete"


@pytest.mark.parametrize("image", ["debian-12", "ubuntu-24.04"])
def test_rollback_of_a_change_returns_to_what_ran_before(shop, trace, image):
    def version(number, image):
        app = trace.script("$V", env={"V": number}, start='test "$V" = 1')
        return {"host": instance(image=image), "app": app, f"note{number}": value(number)}

    shop.resources = version(1, "debian-12")
    shop.up()
    before = shop.made()
    shop.resources = version(2, image)
    assert shop.failing_up("--rollback").report["status"] == "ready"
    # The machine that was to be replaced still holds its data, so it is the one that stays.
    assert shop.made() == before
    assert trace.take().count("1 create") == 1
    shop.resources = version(1, "debian-12")
    assert shop.plan()["changes"] == []


def test_history_lists_the_revisions_that_rollback_returns_to(shop, mortise):
    shop.inputs = {"n": {"type": "integer"}}
    shop.resources = {"a": value(ref("inputs.n"))}
    shop.outputs = {"n": ref("a.value")}
    for number in (10, 20, 20, 30):
        shop.up("-i", f"n={number}")
    assert [each["inputs"]["n"] for each in shop.ask("history")["revisions"]] == [10, 20, 30]
    assert shop.run("rollback").report["outputs"] == {"n": 20}
    assert shop.run("rollback").report["outputs"] == {"n": 10}
    assert shop.run("rollback", "--to", "3").report["outputs"] == {"n": 30}
    assert "no revision 9" in mortise("rollback", "shop", "--to", "9", "--yes", status=1).stderr


@pytest.mark.parametrize("how", ["cancel", "SIGINT", "SIGTERM"])
@pytest.mark.parametrize("then", ["resume", "down"])
def test_a_stopped_run_starts_nothing_more_and_is_no_dead_end(shop, mortise, trace, how, then):
    gate = mortise.folder / "open"
    wait = f"until [ -e '{gate}' ]; do sleep 0.05; done"
    shop.resources = {"host": instance(), "app": trace.script("app", configure=wait)}
    up = shop.start_up()
    wait_for(lambda: "app configure" in trace.lines, "the script to start")
    if how == "cancel":
        mortise("cancel", shop.name, "--yes")
    else:
        up.signal(signal.Signals[how])
    assert "mortise resume shop" in up.wait(30).expect(1).output
    assert shop.ask("status")["status"] == "cancelled"
    assert trace.take() == ["app create", "app configure"]

    gate.touch()
    shop.run(then)
    expected = {"resume": ["app configure", "app start"], "down": ["app stop", "app delete"]}
    assert trace.take() == expected[then]


def test_a_second_replacement_after_a_failed_one_clears_both_earlier_machines(shop, mortise):
    def on(image, start):
        return {"host": instance(image=image), "app": script(start=start)}

    shop.resources = on("one", "true")
    shop.up()
    shop.resources = on("two", "false")
    shop.failing_up()
    shop.resources = on("three", "true")
    shop.up()
    assert [each["name"] for each in shop.ask("status")["resources"]] == ["host", "app"]
    assert len(list((mortise.home / "machines").iterdir())) == 1


def test_a_stop_script_that_fails_can_be_mended_while_its_machine_is_replaced(shop, mortise, trace):
    mortise.write("stop.sh", "exit 3")
    app = {"type": "script", "on": "host", "with": {"stop": "stop.sh"}}
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    shop.resources["host"] = instance(image="ubuntu-24.04")
    shop.failing_up()
    mortise.write("stop.sh", trace.note("mended"))
    shop.run("resume")
    assert trace.take() == ["mended"]
    assert shop.plan()["changes"] == []


def test_a_stop_script_that_fails_can_be_mended_after_its_resource_is_removed(shop, mortise, trace):
    mortise.write("stop.sh", "exit 3")
    app = {"type": "script", "on": "host", "with": {"stop": "stop.sh"}}
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    del shop.resources["app"]
    [error] = shop.failing_up().errors
    assert not error["line"], "the blueprint no longer has a line for it"
    mortise.write("stop.sh", trace.note("mended"))
    shop.run("resume")
    assert trace.take() == ["mended"]
