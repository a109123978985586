"""Servers that share a real PostgreSQL, and looking after a store."""

import json
from itertools import takewhile

import pytest
import requests

from testbed.blueprints import GREETING
from testbed.components import variant
from testbed.policies import QUICK, Watched
from testbed.postgres import PASSWORD
from testbed.resources import instance, ref, script
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


def test_the_certificate_and_the_password_are_checked(mortise, postgres):
    def refusal(url, password=PASSWORD):
        result = mortise("list", "--store", url, env={"PGPASSWORD": password}, status=1)
        assert password not in result.output
        return result.stderr

    assert "certificate" in refusal(f"{postgres.bare_url}?sslmode=verify-full")
    assert "certificate" in refusal(postgres.url.replace("127.0.0.1", "localhost"))
    assert "no encryption" in refusal(postgres.bare_url)
    assert "password authentication failed" in refusal(postgres.url, "hunter2")
    mortise("list", "--store", postgres.url, env={"PGPASSWORD": PASSWORD})


def test_a_server_without_the_stores_key_does_not_start(team, postgres, tmp_path):
    first = team.add()
    env = {"MORTISE_HOME": str(tmp_path / "keyless")}
    command = ["serve", "--listen", "127.0.0.1:0", "--store", postgres.url]
    assert "key" in first.mortise(*command, env=env, status=1).stderr
    assert not (tmp_path / "keyless/key").exists()


def test_any_server_takes_any_request_about_what_another_runs(team, gate):
    one, two = team.add().admin, team.add().admin
    body, key = {"blueprint": one.upload("a", gate.files)}, {"Idempotency-Key": "once"}
    started = two.post("/v1/deployments/a/apply", body, 202, headers=key)
    assert one.post("/v1/deployments/a/apply", body, 202, headers=key) == started
    events = one.stream("a")
    gate.wait()
    one.post("/v1/deployments/a/apply", body, 409)
    one.post("/v1/deployments/a/cancel", status=202)
    two.settle("a", "cancelled")
    heard = list(takewhile(lambda event: event["kind"] != "run_ended", events))
    assert heard == two.get("/v1/deployments/a/events")[:-1]

    reader = one.issue("reader", "viewer")
    reader.server = two.server
    reader.get("/v1/deployments/a")
    one.post("/v1/tokens/reader/revoke")
    reader.get("/v1/deployments/a", 401)


def test_plugins_and_their_grants_are_the_same_on_every_server(team):
    one, two = team.add().admin, team.add().admin
    installed = one.call("POST", "/v1/plugins", 201, data=variant("script", "shared"))
    one.post("/v1/plugins/script/revoke")
    seen = two.get("/v1/plugins/script")
    assert seen["digest"] == installed["digest"] and seen["awaiting"]

    two.post("/v1/plugins/script/grant", {"digest": installed["digest"]})
    late = team.add().admin
    for api in (one, late):
        seen = api.get("/v1/plugins/script")
        assert (seen["digest"], seen["awaiting"]) == (installed["digest"], [])
    late.call("DELETE", "/v1/plugins/script", 204)
    assert two.get("/v1/plugins/script")["built_in"]


def test_a_signal_to_one_server_wakes_a_run_on_another(team):
    one, two = team.add(), team.add()
    file = one.mortise.folder / "url"
    resources = {
        "handle": {"type": "signal-handle"},
        "host": instance(),
        "publish": script(env={"URL": ref("handle.url")}, start=f"echo \"$URL\" >'{file}'"),
        "ready": {"type": "wait", "with": {"handle": ref("handle.url")}},
    }
    blueprint = {"mortise": 1, "resources": resources, "outputs": {"data": ref("ready.data")}}
    one.admin.apply("a", json.dumps(blueprint))
    url = wait_for(lambda: file.exists() and file.read_text().strip(), "the URL", 120)
    sent = {"id": "db", "data": "up"}
    assert requests.post(two.url + url[url.index("/v1/") :], json=sent, timeout=60).ok
    assert two.admin.settle("a", "ready")["outputs"] == {"data": {"db": "up"}}


def test_when_a_server_stops_another_takes_its_run_and_its_watching(team, gate, trace):
    one = team.add()
    alive = one.mortise.folder / "alive"
    app = script(start=f"touch '{alive}'") | {"ready": {"command": f"test -e '{alive}'"}}
    blueprint = {"mortise": 1, "resources": {"host": instance(), "app": app}}
    one.admin.deploy(
        "shop", json.dumps(blueprint | {"policies": {"p": {"heal": ["app"], **QUICK}}})
    )
    one.admin.apply("slow", gate.files)
    gate.wait()
    two = team.add()
    one.stop()
    gate.open()
    two.admin.settle("slow", "ready")
    assert gate.arrivals == 1
    alive.unlink()
    watched = Watched(two)
    assert watched.outcome(watched.decides("act", "restart `app`"))["status"] == "succeeded"


def everything(mortise):
    asked = [["status"], ["history"], ["events"], ["outputs", "--reveal"]]
    return [mortise.json(command, "a", *flags) for command, *flags in asked]


@pytest.fixture
def deployed(mortise):
    mortise("up", mortise.write("a.yaml", GREETING), "--yes")
    mortise("up", "a.yaml", "-i", "who=you", "--yes")
    mortise.env["PGPASSWORD"] = PASSWORD
    return mortise


def test_a_store_is_copied_whole_and_only_to_an_empty_database(deployed, postgres, team):
    mortise = deployed
    token = mortise.json("token", "create", "ci", "--role", "administrator", "--yes")["secret"]
    (mortise.folder / "own.wasm").write_bytes(variant("script", "copied"))
    installed = mortise.json("plugin", "install", "own.wasm", "--yes")
    before = everything(mortise)
    assert mortise.json("store", "copy", postgres.url, "--yes")["rows"]["deployments"] == 1
    assert "not empty" in mortise("store", "copy", postgres.url, "--yes", status=1).stderr
    assert "default-password" not in postgres.dump()

    (mortise.home / "store.db").unlink()
    mortise.env["MORTISE_STORE"] = postgres.url
    assert everything(mortise) == before
    team.add().admin.token = token
    other = team.add()
    assert other.admin.get("/v1/plugins/script")["digest"] == installed["digest"]
    assert (
        other.cli("rollback", "a", "--yes", "--json").json()["outputs"]["greeting"] == "hello world"
    )


def test_pg_dump_is_a_backup(deployed, postgres):
    deployed("store", "copy", postgres.url, "--yes")
    deployed.env["MORTISE_STORE"] = postgres.url
    before, dump = everything(deployed), postgres.dump()
    assert "pg_dump" in deployed("backup", "copy.db", status=2).stderr
    postgres.sql("DROP SCHEMA mortise CASCADE")
    postgres.restore(dump)
    assert everything(deployed) == before
    deployed("down", "a", "--yes")


@pytest.fixture(params=["sqlite", "postgres"])
def stored(request, deployed):
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").url
        deployed("store", "copy", url, "--yes")
        deployed.env["MORTISE_STORE"] = url
    return deployed


def test_a_new_key_opens_everything_and_the_old_one_nothing(stored, new_server):
    before, key = everything(stored), stored.home / "key"
    old = key.read_text()
    new_server.start()
    stored("store", "rotate-key", "--yes", status=1)
    new_server.stop()
    assert key.read_text() == old

    rotated = stored.json("store", "rotate-key", "--yes")
    assert (stored.home / rotated["old_key"]).read_text() == old != key.read_text()
    assert everything(stored) == before
    stored("rollback", "a", "--yes")
    key.write_text(old)
    assert "key" in stored("status", "a", status=1).stderr


def test_pruning_keeps_the_last_run_and_the_numbering(stored):
    before = stored.json("events", "a")
    assert stored.json("store", "prune", "--older-than", "1d", "--yes")["events"] == 0
    kept = [event for event in before if event["run"] == 2]

    def pruned():
        stored("store", "prune", "--older-than", "1s", "--yes")
        return stored.json("events", "a") == kept

    wait_for(pruned, "the first run's events to be old")
    stored("rollback", "a", "--yes")
    numbers = [event["number"] for event in stored.json("events", "a")]
    assert numbers == list(range(kept[0]["number"], numbers[-1] + 1))
    assert len(stored.json("history", "a")["runs"]) == 3
