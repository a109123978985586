"""Plans, runs, events and idempotency."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import requests

from testbed.blueprints import GREETING, MISTAKEN
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]

A = "/v1/deployments/a"
KEY = {"Idempotency-Key": "k-1"}


def test_a_refused_run_carries_the_diagnostics_of_check(server):
    body = {"blueprint": server.admin.upload("a", MISTAKEN)}
    report = server.admin.post("/v1/check", body)
    problem = server.admin.post(f"{A}/apply", body, 422)
    assert [(found["code"], found["line"]) for found in report["diagnostics"]] == [
        ("unknown-type", 3)
    ]
    assert problem["diagnostics"] == report["diagnostics"]


def test_a_saved_plan_runs_when_approved_unless_it_has_gone_stale(server):
    blueprint = server.admin.upload("a", GREETING)
    first, second = (
        server.admin.post(f"{A}/plans", {"blueprint": blueprint, "inputs": {"who": who}})
        for who in ("first", "second")
    )
    assert server.admin.get(f"/v1/plans/{first['id']}") == first
    server.admin.get(A, 404)

    approved = server.admin.send("POST", f"/v1/plans/{first['id']}/approve")
    assert approved.status_code == 202
    server.admin.settle("a", "ready")
    assert server.admin.get(approved.headers["Location"])["status"] == "succeeded"
    assert server.admin.post(f"/v1/plans/{second['id']}/approve", status=409)["code"] == "stale"
    assert server.admin.get(f"{A}/outputs")["greeting"] == "hello first"


def test_a_field_that_would_be_ignored_is_refused(server):
    server.admin.deploy("a", GREETING)
    assert "input" in server.admin.post(f"{A}/apply", {"input": {}}, 400)["detail"]
    wrong = server.admin.post(f"{A}/apply", {"blueprint": {"name": "a", "version": "1"}}, 400)
    assert "/blueprint" in wrong["detail"]
    server.admin.post(f"{A}/plans", {"goal": "destroy", "inputs": {"who": "x"}}, 422)
    server.admin.post(f"{A}/plans", {"goal": "heal", "revision": 1}, 422)
    server.admin.get(f"{A}/outputs", 400, revael="true")


def test_a_run_holds_its_deployment_and_can_be_cancelled_and_resumed(server, gate):
    server.admin.apply("a", gate.files)
    gate.wait()
    assert server.admin.post(f"{A}/destroy", status=409)["code"] == "busy"
    server.admin.post(f"{A}/cancel", status=202)
    server.admin.settle("a", "cancelled")
    gate.open()
    server.admin.post(f"{A}/resume", status=202)
    server.admin.settle("a", "ready")


def test_pages_give_each_deployment_once(server):
    names = [f"d{number}" for number in range(5)]
    for name in names:
        server.admin.deploy(name, GREETING)
    pages, cursor = [], ""
    while cursor is not None:
        page = server.admin.get("/v1/deployments", limit=2, cursor=cursor)
        pages.append([item["name"] for item in page["items"]])
        cursor = page["next"]
    assert pages == [names[:2], names[2:4], names[4:]]


def test_a_stream_that_is_dropped_after_every_event_loses_none_and_doubles_none(server, gate):
    server.admin.apply("a", gate.files)
    seen = []
    while not seen or seen[-1]["kind"] != "run_ended":
        seen += islice(server.admin.stream("a", seen[-1]["number"] if seen else None), 1)
        if seen[-1].get("resource") == "job":
            gate.open()
    assert seen == server.admin.get(f"{A}/events", limit=1000)
    assert [event["number"] for event in seen] == list(range(1, len(seen) + 1))
    assert "through the gate" in [event.get("line") for event in seen]


def test_a_stream_of_one_run_has_only_that_run_and_ends_with_it(server):
    for who in "xyz":
        server.admin.deploy("a", GREETING, inputs={"who": who})
    events = list(server.admin.stream("a", run=2))
    assert events == [it for it in server.admin.get(f"{A}/events") if it["run"] == 2]
    assert (events[0]["kind"], events[-1]["kind"]) == ("run_started", "run_ended")
    last = list(server.admin.stream("a", run=3))[-1]["number"]
    assert list(server.admin.stream("a", last, run=3)) == []


def test_streams_are_limited_and_a_closed_one_frees_its_place(new_server):
    new_server.configure("[server]\nstreams = 1")
    admin = new_server.start().admin
    admin.deploy("a", GREETING)
    events = admin.stream("a")
    next(events)
    admin.get(f"{A}/events/stream", 429)
    events.close()
    wait_for(lambda: admin.send("GET", f"{A}/events/stream?run=1").ok, "the place to be freed")


def test_one_key_starts_one_run_however_often_it_is_sent(server):
    body = {"blueprint": server.admin.upload("a", GREETING)}

    def apply(_=None):
        return server.admin.post(f"{A}/apply", body, 202, headers=KEY)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(apply, range(8)))
    server.admin.settle("a", "ready")
    server.kill()
    server.start()
    assert answers == [apply()] * 8
    assert len(server.admin.get(f"{A}/history")["runs"]) == 1


def test_a_key_is_refused_with_another_request_and_belongs_to_its_token(server):
    body = {"blueprint": server.admin.upload("a", GREETING)}
    server.admin.post(f"{A}/apply", body, 202, headers=KEY)
    server.admin.settle("a", "ready")
    for path, other in (
        (f"{A}/apply", {**body, "inputs": {"who": "x"}}),
        ("/v1/deployments/b/apply", body),
    ):
        assert server.admin.post(path, other, 422, headers=KEY)["code"] == "key-reused"
    theirs = server.admin.issue("other", "deployer").post(f"{A}/destroy", None, 202, headers=KEY)
    assert theirs["run"]["number"] == 2


def test_a_refusal_is_not_remembered(server):
    body = {"blueprint": {"name": "a", "version": 1}}
    server.admin.post(f"{A}/apply", body, 404, headers=KEY)
    server.admin.upload("a", GREETING)
    server.admin.post(f"{A}/apply", body, 202, headers=KEY)


def test_a_crash_between_starting_a_run_and_recording_the_answer_starts_no_second(server):
    body = {"blueprint": server.admin.upload("a", GREETING)}
    # The store refuses the answer's record, which leaves it as a crash at that moment would.
    database = sqlite3.connect(next(server.mortise.home.glob("*.db")), isolation_level=None)
    database.execute(
        "CREATE TRIGGER crash BEFORE INSERT ON records WHEN NEW.collection = 'idempotency' "
        "BEGIN SELECT RAISE(ABORT, 'the moment of the crash'); END"
    )
    server.admin.post(f"{A}/apply", body, 503, headers=KEY)
    server.admin.settle("a", "ready")
    server.kill()
    database.execute("DROP TRIGGER crash")
    database.close()

    again = server.start().admin.post(f"{A}/apply", body, 202, headers=KEY)
    assert (again["run"]["number"], again["plan"]) == (1, None)
    assert len(server.admin.get(f"{A}/history")["runs"]) == 1


def test_a_change_is_finished_and_remembered_though_its_client_hangs_up(new_server, cloud):
    admin = new_server.start().admin
    blueprint = "mortise: 1\nresources:\n  ip: { type: address }\n"
    admin.deploy("a", blueprint, target="aws")
    with cloud.hold("DescribeAddresses") as held, pytest.raises(requests.ReadTimeout):
        admin.send("POST", f"{A}/heal", headers=KEY, timeout=1)
    held.release()
    wait_for(lambda: admin.get("/v1/audit", limit=1)["items"][0]["status"] == 202, "the run")
    assert admin.post(f"{A}/heal", None, 202, headers=KEY)["run"]["number"] == 2
