"""What Puppet's tests need around the machines: a git server, and a Facter that asks no cloud."""

import base64
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from testbed import addresses
from testbed.machines import machine, seed
from testbed.machines.spec import MachineSpec
from testbed.machines.watcher import Machines

# Each of these would call a cloud's metadata service.
FACTER_CONF = 'facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud"] }\n'
GIT_ENVIRONMENT = {"PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture
def no_cloud_facts(monkeypatch: pytest.MonkeyPatch) -> None:
    """Every machine boots with Facter's cloud facts blocked."""

    def write_seed(spec: MachineSpec, folder: Path) -> None:
        seed.write_seed(spec, folder)
        (folder / "etc/facter").mkdir(exist_ok=True)
        (folder / "etc/facter/facter.conf").write_text(FACTER_CONF)

    monkeypatch.setattr(machine, "write_seed", write_seed)


class Repository:
    """One repository, which `git http-backend` serves to the machines."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # As `user:password`. With none, anybody may read.
        self.login: str | None = None
        folder.mkdir()
        self._git("init")
        repository = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                repository._answer(self)

            do_POST = do_GET

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer((addresses.HOST, 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.url = f"http://{addresses.HOST}:{self._server.server_port}/{folder.name}"

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def release(self, tag: str) -> None:
        """Commits what is in the folder, and tags it."""
        self._git("add", ".")
        self._git("commit", "--message", tag)
        self._git("tag", "--annotate", "--message", tag, tag)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _git(self, *args: str) -> None:
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test", *args]
        subprocess.run(
            command, cwd=self.folder, env=GIT_ENVIRONMENT, capture_output=True, check=True
        )

    def _answer(self, request: BaseHTTPRequestHandler) -> None:
        given = request.headers.get("Authorization", "").removeprefix("Basic ")
        if self.login and base64.b64decode(given).decode() != self.login:
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="git"')
            request.end_headers()
            return
        path, _, query = request.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        answer = subprocess.check_output(
            ["git", "http-backend"], input=body, env=GIT_ENVIRONMENT | variables
        )
        request.send_response(404 if answer.startswith(b"Status: 404") else 200)
        request.flush_headers()
        request.wfile.write(answer)


@pytest.fixture
def repository(plain_machines: Machines, tmp_path: Path) -> Iterator[Repository]:
    (tmp_path / "git").mkdir()
    with closing(Repository(tmp_path / "git/code")) as served:
        yield served
