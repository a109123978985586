"""Certificates from an authority of the test's own, and HTTPS in front of a simulated cloud."""

import socket
import ssl
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

from testbed.openstack.wire import Reply, Request, Server, send


def certify_loopback(folder: Path) -> Path:
    """Writes `server.pem` and `server.key`, and gives the certificate of their authority."""

    def certify(name: str, *more: str) -> None:
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        files = ("-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}")
        subprocess.run(["openssl", "req", "-x509", *key, *files, *more], cwd=folder, check=True)

    certify("authority")
    certify(
        "server",
        *("-CA", "authority.pem", "-CAkey", "authority.key"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
    )
    return folder / "authority.pem"


class SecureFront(Server):
    """Passes each request on to `plain`, and makes every link in the reply lead back here."""

    def __init__(self, plain: str, folder: Path) -> None:
        self.authority = certify_loopback(folder)
        self._plain = plain
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(folder / "server.pem", folder / "server.key")
        super().__init__(self._pass_on)
        self.url = self.url.replace("http:", "https:")

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        return self._context.wrap_socket(connection, server_side=True), address

    def _pass_on(self, request: Request) -> Reply:
        reply = send(self._plain, request)
        return replace(reply, body=reply.body.replace(self._plain.encode(), self.url.encode()))
