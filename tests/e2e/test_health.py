"""What a server sees between runs, on `local`."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from testbed.policies import Watched
from testbed.resources import instance, ref, script
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


@pytest.fixture
def server(new_server):
    new_server.configure("[server]\nwatch_seconds = 1")
    return new_server.start()


@pytest.fixture
def figures(shop):
    """A file that the app's metrics script prints, and that its check needs."""
    file = shop.mortise.write("figures", "queue=7\n")
    app = script(start="true", metrics=f"cat '{file}'")
    shop.resources = {"host": instance(), "app": app | {"ready": {"command": f"ls '{file}'"}}}
    return file


def exported(server):
    families = text_string_to_metric_families(server.admin.send("GET", "/metrics").text)
    samples = (it for family in families for it in family.samples if "resource" in it.labels)
    return {(it.name, *it.labels.values()): it.value for it in samples}


def test_a_machine_a_check_and_a_plugins_figures_are_shown_kept_and_exported(shop, server, figures):
    shop.up()
    watched = Watched(server)
    vitals = watched.sees("host", "healthy", "cpu")["metrics"]
    assert set(vitals) == {"cpu", "load", "memory", "disk"}
    assert 0 <= vitals["cpu"] <= 100 and 0 < vitals["memory"] < 100 and 0 < vitals["disk"] <= 100

    figures.write_text("queue=9.5\n")
    key = ("mortise_resource_metric", "shop", "app", "queue")
    wait_for(lambda: exported(server).get(key) == 9.5, "the new figure")
    assert exported(server)["mortise_resource_up", "shop", "app"] == 1
    assert 0 < exported(server)["mortise_machine_memory_ratio", "shop", "host"] < 1

    history = server.admin.get("/v1/deployments/shop/metrics")
    [queue] = [[at["value"] for at in it["points"]] for it in history if it["metric"] == "queue"]
    assert (queue[0], queue[-1]) == (7, 9.5)
    for shown in (shop.mortise("status", "shop").stdout, server.cli("status", "shop").stdout):
        assert "healthy" in shown and "9.5" in shown and "█" in shown

    shop.down()
    wait_for(lambda: server.admin.get("/v1/deployments/shop/metrics") == [], "the history to go")
    assert exported(server) == {}


def test_with_no_policy_a_failing_check_is_shown_and_nothing_is_done(shop, server, figures):
    shop.up()
    watched = Watched(server)
    figures.unlink()
    assert "No such file" in watched.sees("app", "failing")["seen"]
    assert exported(server)["mortise_resource_up", "shop", "app"] == 0
    watched.looks(4)
    assert len(watched.runs) == 1

    figures.write_text("queue=1\n")
    watched.sees("app", "healthy", "queue")


def test_figures_that_cannot_be_read_are_named_and_are_no_failure(shop, server, figures):
    figures.write_text("queue=1\nmany\n")
    shop.up()
    assert "line 2" in Watched(server).sees("app", "healthy")["seen"]


def test_what_a_check_prints_is_shown_without_its_secrets(shop, server, figures):
    shop.inputs = {"password": {"type": "string", "secret": True, "default": "open-sesame"}}
    check = f"echo said {ref('inputs.password')}; test -e '{figures}'"
    shop.resources["app"]["ready"] = {"command": check}
    shop.up()
    figures.unlink()
    seen = Watched(server).sees("app", "failing")["seen"]
    assert "said" in seen and "open-sesame" not in seen


def test_heal_by_hand_restarts_what_fails_its_check_and_does_what_it_is_told(shop, trace):
    alive = shop.mortise.folder / "alive"
    app = trace.script("app", start=f"touch '{alive}'")
    app["ready"] = {"command": f"test -e '{alive}'"}
    shop.resources = {"host": instance(), "app": app, "other": trace.script("other")}
    shop.up()
    trace.take()
    assert shop.run("heal").planned == {}

    alive.unlink()
    assert shop.run("heal", "--skip-checks").planned == {}
    assert shop.run("heal").planned == {"app": "restart"}
    assert trace.take() == ["app stop", "app start"]

    shop.run("heal", "--reconfigure", "other").check_against_plan()
    assert trace.take() == ["other stop", "other configure", "other start"]

    run = shop.run("heal", "--replace", "host")
    assert run.planned == dict.fromkeys(["host", "app", "other"], "replace")
    assert shop.plan()["changes"] == []
    refusal = shop.mortise("heal", "shop", "--restart", "ap", "--yes", status=1)
    assert "did you mean `app`?" in refusal.stderr
