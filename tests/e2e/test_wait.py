"""Wait conditions on `local`, where the test itself plays the machines that signal."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
import requests

from testbed.deployment import Deployment
from testbed.loopback import free_port
from testbed.resources import instance, ref, script, value
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


class Waiting(Deployment):
    """A handle whose secret URL a script hands to the test, a wait on it, and what comes next."""

    def __init__(self, mortise, name="shop"):
        super().__init__(mortise, "local", name)
        self._url = mortise.folder / f"{name}.url"
        publish = script(env={"URL": ref("handle.url")}, start=f"echo \"$URL\" >'{self._url}'")
        self.handle, self.wait = {}, {"handle": ref("handle.url")}
        self.resources = {
            "handle": {"type": "signal-handle", "with": self.handle},
            "host": instance(),
            "publish": publish,
            "ready": {"type": "wait", "after": ["publish"], "timeout": "2m", "with": self.wait},
            "next": value(ref("ready.data")),
        }
        self.outputs = {"data": ref("next.value")}

    @property
    def url(self):
        return wait_for(lambda: self._url.exists() and self._url.read_text().strip(), "a URL", 120)

    @property
    def data(self):
        return self.ask("outputs")["data"]

    @property
    def text(self):
        return self.source[0].read_text()

    def until_waiting(self, words="0 of 1", run=1):
        def waiting():
            shown = self.mortise("events", self.name, "--json", status=None)
            events = shown.json() if shown.status == 0 else []
            return any(words in event.get("why", "") and event["run"] == run for event in events)

        wait_for(waiting, f"a wait with {words!r} in run {run}", 120)

    def resume(self):
        return self.mortise.spawn("resume", self.name, "--yes")


@pytest.fixture
def shop(mortise):
    return Waiting(mortise)


def post(url, expect=200, **body):
    return answer(requests.post(url, json=body or None, timeout=60), expect)


def put(url, expect=200, content_type=None, **body):
    headers = {} if content_type is None else {"Content-Type": content_type}
    return answer(requests.put(url, data=json.dumps(body), headers=headers, timeout=60), expect)


def answer(response, status):
    assert response.status_code == status, response.text
    return response.json()


def configure(mortise, text):
    (mortise.home / "config.toml").write_text(text)


def test_both_forms_count_each_id_once_and_wake_the_next_step(shop):
    shop.wait["count"] = 6
    run = shop.start_up()
    shop.until_waiting("0 of 6")
    for id, content_type in [("a", None), ("b", ""), ("c", "text/plain")]:
        put(shop.url, content_type=content_type, Status="SUCCESS", UniqueId=id, Data=id.upper())
    assert put(shop.url, Status="SUCCESS", UniqueId="a", Reason="", Data="again")["duplicate"]
    assert post(shop.url, id="a")["duplicate"]
    post(shop.url, id=5, status="SUCCESS", reason="up", data={"port": 5432})
    shop.until_waiting("4 of 6")
    assert post(shop.url) == {"id": "6", "duplicate": False}
    shop.until_waiting("5 of 6")
    sent = time.time()
    post(shop.url, data="last")
    run.wait().expect(0)

    assert shop.data == {"a": "A", "b": "B", "c": "C", "5": {"port": 5432}, "6": None, "7": "last"}
    events = shop.ask("events")
    [started] = [e for e in events if e["kind"] == "step_started" and e["resource"] == "next"]
    took = datetime.fromisoformat(started["at"]).timestamp() - sent
    print(f"signal to next step: {took * 1000:.0f} ms")
    assert shop.url[-64:] not in run.output + json.dumps([events, shop.ask("status")])
    assert shop.plan()["changes"] == []


def test_signals_sent_at_once_are_all_kept(shop):
    shop.wait["count"] = 40
    run = shop.start_up()
    url = shop.url
    with ThreadPoolExecutor(8) as senders:
        list(senders.map(lambda number: post(url, data=number), range(40)))
    run.wait().expect(0)
    assert sorted(shop.data.values()) == list(range(40))


def test_a_signal_from_the_ready_made_command_may_come_before_the_wait_starts(shop):
    command = ref("handle.curl") + """ --data-binary '{"id": "early", "data": 1}'"""
    shop.resources["publish"] = script(create=command)
    run = shop.up()
    assert shop.data == {"early": 1}
    assert [event for event in run.of_kind("waiting") if event["resource"] == "ready"] == []


def test_a_failure_gives_its_reason_and_resume_waits_for_the_mended_machine(shop):
    run = shop.start_up()
    put(shop.url, Status="FAILURE", UniqueId="db", Reason="the disk is full")
    assert "`db` signalled FAILURE: the disk is full" in run.wait().expect(1).output
    assert shop.states()["next"] != "ready"

    run = shop.resume()
    shop.until_waiting("earlier failure of `db`", run=2)
    post(shop.url, id="db", data="mended")
    run.wait().expect(0)
    assert shop.data == {"db": "mended"}


def test_retry_passes_over_a_failure(shop):
    shop.resources["ready"]["retry"] = 1
    run = shop.start_up()
    post(shop.url, id="db", status="FAILURE")
    shop.until_waiting("earlier failure of `db`")
    post(shop.url, id="db")
    run.wait().expect(0)


def test_a_timeout_says_who_is_missing_and_a_server_keeps_a_late_signal(shop, new_server):
    shop.resources["publish"]["with"]["start"]["inline"] += """\ncurl -fd '{"id": "a"}' "$URL" """
    shop.resources["ready"]["timeout"] = "5s"
    shop.wait["from"] = ["a", "b"]
    [error] = shop.failing_up().errors
    assert "signals (1 of 2 received; none from `b`)" in error["message"]
    assert "`timeout`" in error["help"]

    new_server.start()
    post(shop.url, id="b")
    shop.run("resume")
    assert shop.data == {"a": None, "b": None}


def test_a_killed_up_keeps_what_it_acknowledged_and_resume_answers_at_the_same_url(shop):
    shop.wait["count"] = 2
    run = shop.start_up()
    post(shop.url, id="before")
    run.kill()
    with pytest.raises(requests.ConnectionError):
        post(shop.url, id="unheard")

    run = shop.resume()
    shop.until_waiting("1 of 2", run=2)
    post(shop.url, id="after")
    run.wait().expect(0)
    assert shop.data == {"before": None, "after": None}


def test_a_cut_off_wait_holds_up_neither_a_changed_blueprint_nor_down(shop):
    shop.resources["ready"]["timeout"] = "1h"
    shop.wait["from"] = ["old"]
    run = shop.start_up()
    shop.until_waiting("`old`")
    run.kill()

    shop.wait["from"] = ["new"]
    run = shop.start_up()
    shop.until_waiting("`new`", run=2)
    run.kill()
    shop.down()


def test_two_plain_runs_share_the_address_and_the_second_outlives_the_first(mortise):
    shops = [Waiting(mortise, name) for name in ("first", "second")]
    shops[1].wait["count"] = 2
    runs = []
    for each in shops:
        runs.append(each.start_up())
        each.until_waiting("0 of")
    first, second = shops
    assert first.url.rpartition("/")[0] == second.url.rpartition("/")[0]

    post(second.url, id="through-the-first")
    second.until_waiting("1 of 2")
    post(first.url)
    runs[0].wait().expect(0)

    def taken_over():
        try:
            return post(second.url, id="direct")
        except requests.ConnectionError:
            return None

    wait_for(taken_over, "the second run to take the address")
    runs[1].wait().expect(0)
    assert set(second.data) == {"through-the-first", "direct"}


def test_a_new_handle_needs_a_new_signal_and_the_old_url_ends(shop, server):
    run = shop.start_up()
    old = shop.url
    post(old, data="first")
    run.wait().expect(0)

    shop.handle["replace_on"] = "v2"
    run = shop.start_up()
    shop.until_waiting(run=2)
    post(shop.url, data="second")
    run.wait().expect(0)
    assert shop.data == {"1": "second"}
    assert "deleted" in post(server.url + old[old.index("/v1/") :], 410)["detail"]


def test_an_expired_url_fails_its_wait_and_is_renewed_in_place(shop, server):
    shop.handle["expires"] = "1s"
    [error] = shop.failing_up().errors
    assert "the URL expired at" in error["message"] and "`expires`" in error["help"]
    url = server.url + shop.url[shop.url.index("/v1/") :]
    assert "expired" in post(url, 410)["detail"]

    shop.handle["expires"] = "1h"
    run = shop.start_up()
    shop.until_waiting(run=2)
    post(url)
    run.wait().expect(0)


@pytest.mark.parametrize("listener", ["api", "own"])
def test_a_server_refuses_bad_signals_and_logs_no_url(shop, new_server, listener):
    own = f"http://127.0.0.1:{free_port()}"
    new_server.configure(f'[targets.local]\ncallback_url = "{own}"')
    new_server.configure("[signals]\nper_url = 2\nbody_bytes = 1000")
    server = new_server.start()
    shop.wait["count"] = 2
    server.admin.apply("shop", {"blueprint.json": shop.text})
    assert shop.url.startswith(own)
    url = shop.url.replace(own, server.url) if listener == "api" else shop.url

    forged = url[:-1] + ("1" if url.endswith("0") else "0")
    for wrong in (forged, url[:-2], url.rpartition("-")[0]):
        assert "signature" in post(wrong, 403, status="FAILURE")["detail"]
    for body in ({"status": "OK"}, {"stauts": "FAILURE"}, {"Status": "FAILURE"}, {"id": ""}):
        assert "`status`" in post(url, 400, **body)["help"]
    assert "UniqueId" in put(url, 400, Status="SUCCESS")["detail"]
    answer(requests.put(url, timeout=60), 400)
    assert "not JSON" in answer(requests.post(url, data="done", timeout=60), 400)["detail"]
    assert "[signals]" in post(url, 413, data="x" * 1000)["help"]
    answer(requests.get(url, timeout=60), 405)
    answer(requests.get(f"{own}/v1/deployments", timeout=60), 404)

    post(url, id="a")
    post(url, id="b")
    server.admin.settle("shop", "ready")
    assert shop.data == {"a": None, "b": None}
    assert "limit of 2" in post(url, 409, id="c")["detail"]
    assert post(url, id="a")["duplicate"]
    shown = server.admin.send("GET", "/metrics").text + server.stop().output
    assert ("/v1/signals/" in shown) == (listener == "api")
    assert url[-64:-2] not in shown


def test_a_plain_run_leaves_the_address_to_a_server_that_has_it(shop, server):
    server.configure(f'[targets.local]\ncallback_url = "{server.url}"')
    run = shop.start_up()
    shop.until_waiting()
    assert shop.url.startswith(server.url)
    post(shop.url)
    run.wait().expect(0)


def test_the_listen_setting_takes_the_place_of_the_urls_port(shop):
    inner = f"127.0.0.1:{free_port()}"
    outer = "https://proxy.invalid/mortise"
    settings = f'[targets.local]\ncallback_url = "{outer}/"\n'
    configure(shop.mortise, settings)
    assert "[signals]" in shop.mortise("plan", *shop.source, status=1).output

    configure(shop.mortise, f'{settings}[signals]\nlisten = "{inner}"')
    run = shop.start_up()
    assert shop.url.startswith(f"{outer}/v1/signals/")
    post(shop.url.replace(outer, f"http://{inner}"))
    run.wait().expect(0)


def test_an_address_that_another_program_has_is_refused_before_anything_is_made(shop):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        configure(shop.mortise, f'[targets.local]\ncallback_url = "http://{address}"')
        refused = shop.mortise("up", *shop.source, "--yes", status=1).output
    assert f"cannot listen on {address}" in refused and "free that address" in refused
    assert shop.mortise.json("list") == []


def test_a_wait_cannot_read_the_handle_of_another_deployment(shop, mortise):
    run = shop.start_up()
    post(shop.url, data="private")
    run.wait().expect(0)

    other = Deployment(mortise, "local", "other")
    other.resources = {"ready": {"type": "wait", "with": {"handle": shop.url}}}
    [error] = other.failing_up().errors
    assert "not a signal URL of this deployment" in error["message"]


def test_the_plugin_conforms(mortise):
    report = mortise.json("plugin", "test", "wait", "--yes")
    tested = [each["name"] for each in report["types"]]
    assert tested == ["signal-handle", "wait", "stack-key", "stack-resource"]
    assert {check["status"] for each in report["types"] for check in each["checks"]} == {"passed"}
