"""An HTTP server on a free loopback port, which keeps its handlers' crashes for the test."""

import socket
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class LoopbackServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler: type[BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._crashes: list[str] = []

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Tests kill clients on purpose.
        if not isinstance(sys.exception(), ConnectionError):
            self._crashes.append(traceback.format_exc())

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        if self._crashes:
            raise RuntimeError("the simulated cloud crashed:\n" + "\n".join(self._crashes))
