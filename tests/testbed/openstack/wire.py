"""Requests and replies over HTTP, for the proxy, the stand-in and the test's own client."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from testbed.loopback import LoopbackServer

Json = dict[str, Any]

JSON = {"content-type": "application/json"}
# These describe one connection, so they are never passed on.
HOP_HEADERS = ("host", "connection", "keep-alive", "content-length", "transfer-encoding")


@dataclass(frozen=True)
class Request:
    method: str
    # The path and the query.
    target: str
    # Names are in lower case.
    headers: dict[str, str]
    body: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @staticmethod
    def of(status: int, content: Any = None, headers: dict[str, str] | None = None) -> "Reply":
        if content is None:
            return Reply(status, headers or {})
        return Reply(status, JSON | (headers or {}), json.dumps(content).encode())

    @property
    def ok(self) -> bool:
        return self.status < 400

    @property
    def json(self) -> Any:
        is_json = self.body and "json" in self.headers.get("content-type", "")
        return json.loads(self.body) if is_json else None


def send(url: str, request: Request) -> Reply:
    """Sends `request` to the host of `url`, on a connection of its own."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(request.method, request.target, request.body or None, request.headers)
        response = connection.getresponse()
        return Reply(response.status, _end_to_end(response.getheaders()), response.read())


class Server(LoopbackServer):
    """`answer` returns None to hang up without a reply."""

    def __init__(self, answer: Callable[[Request], Reply | None]) -> None:
        super().__init__(_Handler)
        self.answer = answer
        self.start()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        reply = self._answer()
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Calls are in the proxy's log, with their bodies."""

    def _answer(self) -> Reply | None:
        if "Transfer-Encoding" in self.headers:
            self.close_connection = True
            return Reply(411)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        # A body that is cut short is from a client that died as it wrote.
        if len(body) != length:
            return None
        headers = _end_to_end(self.headers.items())
        return self.server.answer(Request(self.command, self.path, headers, body))


def _end_to_end(headers: list[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if name.lower() not in HOP_HEADERS}
