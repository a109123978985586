"""Starting, stopping, TLS, metrics, logs and the pages that need no token."""

import json
import re
import signal
import subprocess

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from testbed.blueprints import GREETING
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_next_start_finishes_a_run_without_repeating_its_script(server, gate, end):
    server.admin.apply("a", gate.files)
    gate.wait()
    getattr(server, end)()
    server.start()
    gate.open()
    server.admin.settle("a", "ready")
    assert gate.arrivals == 1


def test_sigterm_refuses_new_runs_waits_for_calls_and_ends_streams(new_server, cloud):
    server = new_server.start()
    blueprint = "mortise: 1\nresources:\n  ip: { type: address }\n"
    with cloud.hold("AllocateAddress") as held:
        server.admin.apply("a", blueprint, target="aws")
        held.wait()
        events = server.admin.stream("a")
        server.process.signal(signal.SIGTERM)
        wait_for(lambda: not server.stranger.send("GET", "/readyz").ok, "the server to drain")
        assert server.stranger.send("GET", "/healthz").ok
        assert "stopping" in server.admin.apply("b", GREETING, 503)["detail"]
        held.release()
    seen = list(events)
    server.process.wait().expect(0)

    server.start().admin.settle("a", "ready")
    assert seen
    assert seen == server.admin.get("/v1/deployments/a/events")[: len(seen)]
    assert cloud.calls["AllocateAddress"] == 1


def test_tls_serves_those_who_trust_its_authority(new_server):
    home = new_server.mortise.home

    def certify(name, *more):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        files = ("-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}")
        subprocess.run(["openssl", "req", "-x509", *key, *files, *more], cwd=home, check=True)

    certify("authority")
    certify(
        "server",
        *("-CA", "authority.pem", "-CAkey", "authority.key"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
    )
    new_server.configure('[server.tls]\ncertificate = "server.pem"\nkey = "server.key"')
    new_server.authority = home / "authority.pem"
    server = new_server.start()

    assert server.url.startswith("https://")
    server.cli("up", server.mortise.write("blueprint.yaml", GREETING), "--name", "a", "--yes")
    with pytest.raises(requests.ConnectionError):
        requests.get(server.url.replace("https", "http") + "/healthz", timeout=30)
    server.authority = None
    assert "MORTISE_SERVER_CA" in server.cli("list", status=1).stderr


def test_a_server_that_cannot_start_says_why_and_spends_no_token(new_server):
    mortise = new_server.mortise
    assert (
        "cannot listen on `127.0.0.1`" in mortise("serve", "--listen", "127.0.0.1", status=1).stderr
    )
    new_server.configure('[server.tls]\ncertificate = "absent.pem"\nkey = "absent.key"')
    assert "absent.pem" in mortise("serve", status=1).stderr
    assert mortise.json("token", "list") == []


def test_it_listens_on_loopback_unless_told_otherwise(mortise):
    process = mortise.spawn("serve")
    wait_for(lambda: "Listening on http://127.0.0.1:7420\n" in process.output, "the address")


def test_metrics_count_by_route_and_logs_are_json(server):
    server.admin.deploy("a", GREETING)
    answer = server.admin.send("GET", "/metrics")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }
    apply = ("POST", "/v1/deployments/{deployment}/apply")
    assert samples["mortise_http_requests_total", *apply, "202"] == 1
    assert samples["mortise_http_request_duration_seconds_bucket", *apply, "+Inf"] == 1
    assert samples["mortise_deployments", "ready"] == 1

    lines = [json.loads(line) for line in server.stop().stderr.splitlines()]
    (line,) = (it for it in lines if it.get("span", {}).get("id") == answer.headers["X-Request-Id"])
    assert (line["span"]["who"], line["span"]["path"], line["status"]) == ("admin", "/metrics", 200)


def test_the_errors_of_the_framework_are_problems_too(server):
    assert server.stranger.get("/v1/nothing", 404)["code"] == "not-found"
    server.stranger.post("/nothing", status=404)
    server.admin.get("/v1/deployments/%ff", 400)
    server.admin.get("/v1/deployments/a/runs/first", 400)
    server.admin.get("/v1/deployments", 400, limit=0)
    server.admin.call("POST", "/v1/check", 400, data="{")
    server.admin.call("POST", "/v1/check", 400, data="[" * 100_000)
    server.admin.call("PUT", "/v1/tokens", 405)
    allowed = server.admin.send("PUT", "/v1/tokens").headers["Allow"]
    assert set(allowed.split(",")) == {"GET", "HEAD", "POST"}


def test_the_console_and_the_docs_load_nothing_from_elsewhere(server):
    console, inner, docs = (server.stranger.send("GET", it) for it in ("/", "/a/b.c", "/v1/docs"))
    assert inner.text == console.text
    assert "/v1/deployments/{deployment}/apply" in docs.text
    for page in (console, docs):
        assert page.headers["Content-Type"].startswith("text/html")
        policy = page.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert not re.search(r"unsafe|https?:|\*", policy)
    for link in re.findall(r'(?:src|href)="([^"]+)"', console.text):
        linked = server.stranger.send("GET", link)
        assert linked.ok and linked.text != console.text, link
        assert linked.headers["Content-Type"] != "application/octet-stream", link
    server.stranger.get("/assets/absent.js", 404)
