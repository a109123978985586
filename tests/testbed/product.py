"""Runs the binary under test as a user would."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Argument = str | Path


@dataclass(frozen=True)
class Result:
    command: str
    status: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def json(self) -> Any:
        return json.loads(self.stdout)

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    def expect(self, status: int) -> "Result":
        if self.status != status:
            raise AssertionError(
                f"`{self.command}` exited with {self.status}, not {status}\n{self.output}"
            )
        return self


class Process:
    """A running command. It writes to files, since a daemon would hold a pipe open."""

    def __init__(
        self, command: list[str], env: Mapping[str, str], cwd: Path, logs: Path, stdin: str
    ) -> None:
        self._command = shlex.join(command)
        self._logs = logs
        (logs / "stdin").write_text(stdin)
        with (
            (logs / "stdin").open() as source,
            (logs / "stdout").open("w") as out,
            (logs / "stderr").open("w") as err,
        ):
            self._child = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=source, stdout=out, stderr=err
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def output(self) -> str:
        """What it has printed so far, on both streams."""
        return self._read("stdout") + self._read("stderr")

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def kill(self) -> Result:
        """`kill -9` of this one process. Its children live on, as they would after a crash."""
        self._child.kill()
        return self.wait()

    def wait(self, timeout: float = 180) -> Result:
        try:
            status = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            output = self.kill().output
            raise TimeoutError(f"`{self._command}` ran past {timeout:g} s\n{output}") from None
        return Result(self._command, status, self._read("stdout"), self._read("stderr"))

    def _read(self, stream: str) -> str:
        return (self._logs / stream).read_text(errors="replace")


class Mortise:
    """The binary, with a home of its own. It sees the environment as it is at each call."""

    def __init__(self, binary: Path, home: Path, cache: Path, folder: Path) -> None:
        self.binary = binary
        self.home = home
        self.folder = folder
        self.env = {"MORTISE_HOME": str(home), "MORTISE_CACHE": str(cache)}
        self._processes: list[Process] = []

    def __call__(
        self,
        *args: Argument,
        status: int | None = 0,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = 180,
    ) -> Result:
        """Runs to the end, and fails unless it exits with `status`. `None` takes any."""
        result = self.spawn(*args, env=env, stdin=stdin).wait(timeout)
        return result if status is None else result.expect(status)

    def json(self, *args: Argument, status: int | None = 0) -> Any:
        return self(*args, "--json", status=status).json()

    def spawn(
        self, *args: Argument, env: Mapping[str, str] | None = None, stdin: str = ""
    ) -> Process:
        process = Process(
            [str(self.binary), *map(str, args)],
            env={**os.environ, **self.env, **(env or {})},
            cwd=self.folder,
            logs=Path(tempfile.mkdtemp(prefix="command-", dir=self.folder.parent)),
            stdin=stdin,
        )
        self._processes.append(process)
        return process

    def write(self, name: str, text: str) -> Path:
        """Writes a file in the folder that commands run in."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def close(self) -> None:
        for process in self._processes:
            if process.running:
                process.kill()


def configure(home: Path, table: str, line: str) -> None:
    """Adds `line` to a table of config.toml, so that fixtures may come in any order."""
    config, header = home / "config.toml", f"[{table}]\n"
    text = config.read_text() if config.exists() else ""
    text += "" if header in text else header
    config.write_text(text.replace(header, f"{header}{line}\n"))
