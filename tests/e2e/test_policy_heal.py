"""Healing on `local`, where a service is a file that its check looks for."""

import pytest

from testbed.policies import QUICK, Watched
from testbed.resources import instance

pytest_plugins = ["testbed.server_fixtures"]


class Service:
    """It cannot start while `broken` exists."""

    def __init__(self, shop, trace, name):
        self.alive, self.broken = (shop.mortise.folder / f"{name}.{it}" for it in ("up", "broken"))
        start = f"if [ -e '{self.broken}' ]; then echo no licence; exit 3; fi; touch '{self.alive}'"
        self.resource = trace.script(name, start=start)
        self.resource["ready"] = {"command": f"test -e '{self.alive}'"}
        shop.resources |= {"host": instance(), name: self.resource}

    def die_for_good(self):
        self.broken.touch()
        self.alive.unlink()


@pytest.fixture
def app(shop, trace):
    shop.policies = {"keep_up": {"heal": ["app"], **QUICK}}
    return Service(shop, trace, "app")


def test_a_restart_is_an_ordinary_run_and_its_decision_has_the_evidence(shop, app, server, trace):
    shop.up()
    trace.take()
    app.alive.unlink()
    watched = Watched(server)
    decision = watched.decides("act", "restart `app`")
    assert [it["resource"] for it in decision["evidence"]] == ["app"]
    run = watched.outcome(decision)
    assert (run["goal"], run["policy"], run["status"]) == ("heal", "keep_up", "succeeded")
    assert trace.take() == ["app stop", "app start"]
    assert "policy keep_up acts: restart `app`" in shop.mortise("events", "shop").stdout
    watched.looks(3)
    assert watched.deeds == ["restart `app`"]


def test_a_service_that_can_never_start_uses_up_its_budget_and_stops(shop, app, server):
    shop.policies["keep_up"]["budget"] = 3
    shop.up()
    app.die_for_good()
    watched = Watched(server)
    stop = watched.decides("stop", "its budget of 3 in 1h is used up")
    assert watched.deeds == ["restart `app`", "reconfigure `app`", "replace `host`"]
    assert "exited with status 3" in str(stop["evidence"])
    assert "has stopped: its budget" in shop.mortise("status", "shop").stdout
    watched.looks(3)
    assert len(watched.runs) == 4

    app.broken.unlink()
    shop.run("heal")
    [policy] = watched.status["policies"]
    assert (policy["spent"], policy["verdict"]) == (0, None)
    assert shop.states() == {"host": "ready", "app": "ready"}


def test_a_protected_machine_is_never_replaced(shop, app, server):
    shop.policies["keep_up"]["budget"] = 4
    shop.resources["host"]["protect"] = True
    shop.up()
    before = shop.made()["host"]
    app.die_for_good()
    watched = Watched(server)
    watched.decides("stop", "budget")
    assert watched.deeds == ["restart `app`", "reconfigure `app`"] * 2
    assert shop.made()["host"] == before


def test_a_second_failure_waits_for_the_cool_down(shop, app, server):
    shop.policies["keep_up"]["cooldown"] = "1h"
    shop.up()
    app.alive.unlink()
    watched = Watched(server)
    watched.outcome(watched.decides("act"))
    app.alive.unlink()
    watched.decides("hold", "cooling down")
    app.alive.touch()
    watched.decides("clear")
    assert len(watched.runs) == 2


def test_what_fails_because_of_another_is_left_until_that_is_mended(shop, app, server, trace):
    database = Service(shop, trace, "db")
    app.resource |= {"after": ["db"], "ready": database.resource["ready"]}
    shop.policies["keep_up"]["heal"].append("db")
    shop.up()
    database.alive.unlink()
    watched = Watched(server)
    watched.outcome(watched.decides("act"))
    watched.looks(3)
    assert watched.deeds == ["restart `db`"]


def test_a_persons_failed_run_is_left_to_them(shop, app, server):
    shop.up()
    app.broken.touch()
    shop.run("heal", "--restart", "app", status=1)
    watched = Watched(server)
    watched.decides("stop", "run 2 did not succeed")
    assert len(watched.runs) == 2
