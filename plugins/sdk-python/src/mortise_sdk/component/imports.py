"""The host's capabilities."""

from wit_world.imports import exec, files, log, signals

from ..exec import Command, Exit, Job
from ..http import Request, Response
from . import wasi_http
from .failures import ask


class Imports:
    def line(self, text: str) -> None:
        log.line(text)

    def read(self, path: str) -> bytes:
        return ask(files.read, path)

    def walk(self, folder: str) -> list[str]:
        return ask(files.walk, folder)

    def run(self, command: Command) -> Exit:
        return _lift(ask(exec.run, _lower(command)))

    def spawn(self, key: str, command: Command) -> Job:
        job = ask(exec.spawn, key, _lower(command))
        if isinstance(job, exec.Job_Exited):
            return _lift(job.value)
        return "running" if isinstance(job, exec.Job_Running) else "lost"

    def send(self, request: Request) -> Response:
        return wasi_http.send(request)

    def issue(self, seconds: int) -> str:
        return ask(signals.issue, seconds)

    def received(self, url: str) -> list[str]:
        return ask(signals.received, url)


def _lower(command: Command) -> exec.Command:
    uploads = [exec.Upload(it.path, it.content, it.mode) for it in command.uploads]
    environment = list(command.environment.items())
    return exec.Command(list(command.arguments), environment, uploads, command.sudo)


def _lift(end: exec.Exit) -> Exit:
    return Exit(end.status, end.stdout, end.stderr, end.outputs)
