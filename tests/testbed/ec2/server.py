"""The proxy's HTTP face, on a free loopback port."""

import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from testbed.ec2.proxy import Proxy
from testbed.ec2.query import Call, Ec2Error, Reply
from testbed.ec2.signature import Signature
from testbed.loopback import LoopbackServer


class Server(LoopbackServer):
    def __init__(self, proxy: Proxy, secrets: Mapping[str, str]) -> None:
        super().__init__(Handler)
        self.proxy = proxy
        self.secrets = secrets
        self.start()

    def service_actions(self) -> None:
        self.proxy.tick()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        # A body that is cut short is from a client that died as it wrote.
        reply = self._answer(body) if len(body) == length else None
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/xml;charset=UTF-8")
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Calls are in the proxy's log, with their parameters."""

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(self._now())

    def _now(self) -> float:
        return time.time() + self.server.proxy.behaviour.clock_ahead

    def _answer(self, body: bytes) -> Reply | None:
        try:
            if "Transfer-Encoding" in self.headers:
                self.close_connection = True
                raise Ec2Error("MissingContentLength", "The request needs a Content-Length", 411)
            signature = Signature.parse(self.headers)
            if self.server.proxy.behaviour.verify_signatures:
                signature.verify(
                    self.server.secrets, self.command, self.path, self.headers, body, self._now()
                )
        except Ec2Error as error:
            return error.reply
        form = body.decode() or urlsplit(self.path).query
        params = dict(parse_qsl(form, keep_blank_values=True))
        call = Call(params, signature.service, signature.region, signature.access_key)
        time.sleep(self.server.proxy.behaviour.latency)
        return self.server.proxy.answer(call)
