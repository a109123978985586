"""The test plugin `courier`, and servers on loopback for it to post to.

A test module asks for the fixtures with

pytest_plugins = ["testbed.courier"]

It may import the module first, which PYTEST_DONT_REWRITE keeps pytest from warning of.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest

BUILT = Path(__file__).parents[2] / "target/test-components"
CRATES = {"1.0.0": "courier", "1.1.0": "courier_minor", "2.0.0": "courier_major"}


def component(name: str, kind: str = "wasm") -> Path:
    """A test plugin, or the version of `courier` with this number."""
    path = BUILT / f"{CRATES.get(name, name)}.{kind}"
    if not path.is_file():
        pytest.fail(f"{path} is missing: run scripts/build-test-plugins.sh", pytrace=False)
    return path


def digest(path: Path) -> str:
    return f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


def marked(path: Path) -> bytes:
    """The same plugin with other bytes: it ends in a custom section that is called `m`."""
    return path.read_bytes() + b"\x00\x02\x01m"


def blueprint(note: str = "one", to: list[str] | None = None, **top: Any) -> str:
    """One delivery, and its outputs."""
    resource = {"type": "delivery", "with": {"note": note, "to": to or []}}
    outputs = {name: f"${{{{ post.{name} }}}}" for name in ("by", "replies", "state")}
    document = {"mortise": 1, **top, "resources": {"post": resource}, "outputs": outputs}
    return json.dumps(document, indent=2)


class Site:
    """Serves `files` and `redirects`, and answers a POST with the token that came with it."""

    def __init__(self, address: str) -> None:
        self.files: dict[str, bytes] = {}
        self.redirects: dict[str, str] = {}
        self.authorizations: list[str | None] = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path in site.redirects:
                    self.answer(302, b"", Location=site.redirects[self.path])
                else:
                    found = site.files.get(self.path)
                    self.answer(404 if found is None else 200, found or b"")

            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["Content-Length"]))
                site.authorizations.append(self.headers["Authorization"])
                token = (self.headers["Authorization"] or "nothing").removeprefix("Bearer ")
                self.answer(200, f"got {token}".encode())

            def answer(self, status: int, body: bytes, **headers: str) -> None:
                self.send_response(status)
                for name, value in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer((address, 0), Handler)
        self.host = f"{address}:{self._server.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


@pytest.fixture
def new_site() -> Iterator[Callable[[str], Site]]:
    with ExitStack() as sites:
        yield lambda address: sites.enter_context(closing(Site(address)))


@pytest.fixture
def site(new_site: Callable[[str], Site]) -> Site:
    return new_site("127.0.0.1")
