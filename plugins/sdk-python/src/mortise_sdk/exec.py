"""Commands on the machine that the resource's `on` names.

Each runs in the resource's private folder there, which lasts until the resource is deleted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from . import host


@dataclass(frozen=True)
class Upload:
    path: str
    """Relative to the resource's folder."""
    content: bytes
    mode: int = 0o600


@dataclass(frozen=True)
class Exit:
    status: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
    outputs: bytes = b""
    """What the command wrote to the file that `MORTISE_OUTPUTS` names."""


Job = Exit | Literal["running", "lost"]
"""A job is lost if it left no exit status: the machine restarted, or it was killed."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    """The program and its arguments, which no shell reads. Keep secrets out of them."""
    environment: Mapping[str, str] = field(default_factory=dict)
    uploads: Sequence[Upload] = ()
    sudo: bool = False

    def run(self) -> Exit:
        """Runs a short command to its end."""
        return host.current().run(self)

    def spawn(self, key: str) -> Job:
        """Starts a detached job, unless one ever started under this key. Wait with `JobEnd`."""
        return host.current().spawn(key, self)
