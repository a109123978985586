"""A running `mortise serve`, and a client for its API."""

import io
import json
import re
import signal
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import requests

from testbed.product import Argument, Mortise, Process, Result
from testbed.waiting import wait_for

Files = Mapping[str, str | bytes]


def tar_gz(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(path)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


class Api:
    """Calls as one token. Each call checks the status, and gives the answer's JSON."""

    def __init__(self, server: "Server", token: str | None) -> None:
        self.server = server
        self.token = token

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        """The bare answer, whatever its status."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers |= options.pop("headers", {})
        verify = str(self.server.authority) if self.server.authority else True
        options = {"headers": headers, "verify": verify, "timeout": 120, **options}
        return requests.request(method, self.server.url + path, **options)

    def call(self, method: str, path: str, status: int, **options: Any) -> Any:
        answer = self.send(method, path, **options)
        if answer.status_code != status:
            raise AssertionError(
                f"{method} {path}: {answer.status_code}, not {status}\n{answer.text}"
            )
        if status >= 400:
            assert answer.headers["Content-Type"] == "application/problem+json"
            assert answer.json()["status"] == status
        return answer.json() if answer.content else None

    def get(self, path: str, status: int = 200, **query: Any) -> Any:
        return self.call("GET", path, status, params=query)

    def post(self, path: str, body: Any = None, status: int = 200, **options: Any) -> Any:
        return self.call("POST", path, status, json=body, **options)

    def upload(self, name: str, blueprint: str | Files) -> dict[str, Any]:
        """Uploads one blueprint file or a folder, and gives what a request names it by."""
        data = blueprint.encode() if isinstance(blueprint, str) else tar_gz(blueprint)
        uploaded = self.call("POST", f"/v1/blueprints/{name}/versions", 201, data=data)
        return {"name": name, "version": uploaded["version"]}

    def apply(self, name: str, blueprint: str | Files, status: int = 202, **fields: Any) -> Any:
        body = {"blueprint": self.upload(name, blueprint), **fields}
        return self.post(f"/v1/deployments/{name}/apply", body, status)

    def deploy(self, name: str, blueprint: str | Files, **fields: Any) -> None:
        self.apply(name, blueprint, **fields)
        self.settle(name, "ready")

    def settle(self, name: str, expected: str) -> Any:
        """Waits until no run is under way, and checks how the deployment was left."""

        def at_rest() -> Any:
            status = self.get(f"/v1/deployments/{name}")
            return None if status["status"] in ("running", "interrupted") else status

        status = wait_for(at_rest, f"the run of {name} to end", timeout=120)
        assert status["status"] == expected, status["last_run"]
        return status

    def stream(self, name: str, last_seen: int | None = None, **query: Any) -> Iterator[Any]:
        """Opens the stream at once, and gives its events as they come."""
        headers = {} if last_seen is None else {"Last-Event-ID": str(last_seen)}
        path = f"/v1/deployments/{name}/events/stream"
        answer = self.send("GET", path, params=query, headers=headers, stream=True)
        assert answer.status_code == 200, answer.text
        assert answer.headers["Content-Type"] == "text/event-stream"
        return _events(answer)

    def issue(self, name: str, role: str, **fields: Any) -> "Api":
        issued = self.post("/v1/tokens", {"name": name, "role": role, **fields}, 201)
        return Api(self.server, issued["secret"])


def _events(answer: requests.Response) -> Iterator[Any]:
    with answer:
        number = None
        for line in answer.iter_lines(chunk_size=65536):
            field, _, value = line.partition(b": ")
            if field == b"id":
                number = int(value)
            elif field == b"data":
                event = json.loads(value)
                assert event["number"] == number
                yield event


class Server:
    """It keeps its port and its first token when it is started again."""

    def __init__(self, mortise: Mortise) -> None:
        self.mortise = mortise
        self.url = ""
        self.authority: Path | None = None
        self.admin = Api(self, None)
        self.stranger = Api(self, None)
        self.process: Process

    def configure(self, toml: str) -> None:
        """Adds to `config.toml`, for the next start."""
        with (self.mortise.home / "config.toml").open("a") as config:
            config.write(f"\n{toml}\n")

    def start(self, *args: Argument, local: bool = True) -> "Server":
        listen = self.url.partition("//")[2] or "127.0.0.1:0"
        flags = ["--allow-local"] if local else []
        self.process = self.mortise.spawn("serve", "--listen", listen, *flags, *args)

        def printed() -> re.Match[str] | None:
            assert self.process.running, self.process.output
            return re.search(r"Listening on (\S+)\n", self.process.output)

        self.url = wait_for(printed, "the server's address")[1]
        if token := re.search(r"mortise_admin\S*_[0-9a-f]{64}", self.process.output):
            self.admin.token = token[0]
        wait_for(lambda: self.stranger.send("GET", "/readyz").ok, "the server to be ready", 120)
        return self

    @property
    def peak_megabytes(self) -> float:
        """The most resident memory that the process has had."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def stop(self) -> Result:
        self.process.signal(signal.SIGTERM)
        return self.process.wait().expect(0)

    def kill(self) -> Result:
        return self.process.kill()

    def cli(self, *args: Argument, status: int | None = 0, token: str | None = None) -> Result:
        """Runs a command against the server, from a home that has no store of its own."""
        env = {
            "MORTISE_HOME": str(self.mortise.home.with_name("client-home")),
            "MORTISE_TOKEN": token or self.admin.token or "",
        }
        if self.authority:
            env["MORTISE_SERVER_CA"] = str(self.authority)
        return self.mortise("--server", self.url, *args, status=status, env=env)
