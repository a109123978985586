"""The way out of a plugin: to Mortise in a component, and to `fake.Host` in a test."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from .exec import Command, Exit, Job
    from .http import Request, Response


class Imports(Protocol):
    def line(self, text: str) -> None: ...
    def read(self, path: str) -> bytes: ...
    def walk(self, folder: str) -> list[str]: ...
    def run(self, command: "Command") -> "Exit": ...
    def spawn(self, key: str, command: "Command") -> "Job": ...
    def send(self, request: "Request") -> "Response": ...
    def issue(self, seconds: int) -> str: ...
    def received(self, url: str) -> list[str]: ...


_imports: Imports | None = None


def connect(imports: Imports) -> None:
    global _imports
    _imports = imports


def current() -> Imports:
    if _imports is None:
        raise RuntimeError("there is no host: in a test, make a `mortise_sdk.fake.Host` first")
    return _imports


def log(text: str) -> None:
    """Shows a progress line. The host masks secrets in it."""
    current().line(text)
