"""The service that `tests/plugins/faulty` keeps its notes on. It has no idempotency of its own."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

ADDRESS = ("127.0.0.1", 18470)
"""Fixed, since the plugin's manifest names it. Each run of the tests has its own network."""


class Notes:
    def __init__(self) -> None:
        self.live: dict[int, dict[str, Any]] = {}
        self.made = 0
        self.requests = 0
        self.refuse_deletes = False
        self.answer_posts = threading.Event()
        """While it is clear, a note is made and the answer waits."""
        self.answer_posts.set()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(ADDRESS, self._handler())
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.answer_posts.set()
        self._server.shutdown()
        self._server.server_close()

    def _act(self, method: str, target: str, body: dict[str, Any]) -> tuple[int, Any]:
        self.requests += 1
        url = urlsplit(target)
        if method == "GET":
            [owner] = parse_qs(url.query)["owner"]
            return 200, [note for note in self.live.values() if note["owner"] == owner]
        if method == "POST":
            self.made += 1
            self.live[self.made] = {**body, "number": self.made}
            return 201, self.live[self.made]
        number = int(url.path.rpartition("/")[2])
        if number not in self.live:
            return 404, {}
        if method == "PATCH":
            self.live[number].update(body)
            return 200, {}
        return (403, {}) if self.refuse_deletes else (200, self.live.pop(number))

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        notes = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self) -> None:
                length = int(self.headers.get("content-length", 0))
                body = self.rfile.read(length)
                if len(body) < length:
                    return
                with notes._lock:
                    status, answer = notes._act(self.command, self.path, json.loads(body or "{}"))
                    text = json.dumps(answer).encode()
                if self.command == "POST":
                    notes.answer_posts.wait()
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("content-length", str(len(text)))
                    self.end_headers()
                    self.wfile.write(text)

            do_GET = do_POST = do_PATCH = do_DELETE = respond

            def log_message(self, format: str, *args: Any) -> None:
                pass

        return Handler
