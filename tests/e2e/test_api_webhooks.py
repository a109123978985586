"""Webhooks, verified by the Standard Webhooks library."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from testbed.blueprints import GREETING
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 204
        self.received = queue.Queue()

    def next(self):
        """The next message's body and headers."""
        return self.received.get(timeout=60)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.server.received.put((body, dict(self.headers)))


@pytest.fixture
def receiver():
    with Receiver() as listening:
        threading.Thread(target=listening.serve_forever, args=[0.02], daemon=True).start()
        yield listening
        listening.shutdown()


def subscribe(server, receiver, **fields):
    added = server.admin.post("/v1/webhooks", {"name": "w", "url": receiver.url, **fields}, 201)
    return Webhook(added["secret"])


def test_a_run_that_ends_later_and_matches_is_told_with_a_signature(server, receiver):
    server.admin.deploy("shop-early", GREETING)
    verifier = subscribe(server, receiver, deployments=["shop-*"])
    server.admin.deploy("other", GREETING)
    server.admin.deploy("shop-late", GREETING)

    body, headers = receiver.next()
    message = verifier.verify(body, headers)
    assert message["type"] == "run.ended"
    assert message["data"] == server.admin.get("/v1/deployments/shop-late/runs/1")
    with pytest.raises(WebhookVerificationError):
        verifier.verify(body.replace(b"succeeded", b"failed"), headers)

    attempt = wait_for(lambda: server.admin.get("/v1/webhooks/w")["last_attempt"], "the record")
    assert (attempt["message"], attempt["failure"]) == (headers["webhook-id"], None)
    assert "whsec_" not in json.dumps(server.admin.get("/v1/webhooks"))
    assert receiver.received.empty()


def test_a_message_is_sent_again_across_a_crash_until_it_is_taken(new_server, receiver):
    new_server.configure(f"[server]\nwebhook_retry_seconds = {[1] * 100}")
    server = new_server.start()
    verifier = subscribe(server, receiver)
    receiver.status = 500
    server.admin.deploy("a", GREETING)
    first_body, first_headers = receiver.next()
    server.kill()
    receiver.status, receiver.received = 200, queue.Queue()
    server.start()

    body, headers = receiver.next()
    verifier.verify(body, headers)
    assert (body, headers["webhook-id"]) == (first_body, first_headers["webhook-id"])


def test_a_run_that_ended_while_the_server_was_down_is_told(server, receiver):
    verifier = subscribe(server, receiver)
    server.kill()
    server.mortise("up", server.mortise.write("blueprint.yaml", GREETING), "--name", "a", "--yes")
    server.start()
    assert verifier.verify(*receiver.next())["data"]["deployment"] == "a"


def test_a_redirect_is_a_failure_and_the_attempts_run_out(new_server, receiver):
    new_server.configure("[server]\nwebhook_retry_seconds = [0, 0]")
    server = new_server.start()
    subscribe(server, receiver)
    receiver.status = 307
    server.admin.deploy("a", GREETING)

    wait_for(lambda: "abandoned" in server.admin.send("GET", "/metrics").text, "the last attempt")
    assert receiver.received.qsize() == 3
    assert "307" in server.admin.get("/v1/webhooks/w")["last_attempt"]["failure"]


def test_only_http_urls_are_taken(server):
    server.admin.post("/v1/webhooks", {"name": "w", "url": "file:///hook"}, 422)
