"""A resource type: its dataclasses and its steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from .diff import Diff
from .finding import Finding
from .outcome import Done, Observed, Outcome
from .request import RawRequest, Request
from .schema import Json

Config = TypeVar("Config")
Outputs = TypeVar("Outputs")
State = TypeVar("State")


class ResourceType(ABC, Generic[Config, Outputs, State]):
    """`Config` and `Outputs` are dataclasses. `State` is one too, or any JSON type, or None.

    The subclass's docstring describes the type, and its manifest lists just the methods that it
    defines. Every step may be cut off at any moment and called again with the same request, and
    must then end with the same one object.
    """

    name: ClassVar[str]
    examples: ClassVar[Sequence[Json]] = ()
    """Configs for the docs and the conformance kit, which creates the first and moves on."""
    aliases: ClassVar[Sequence[str]] = ()
    machine: ClassVar[bool] = False
    """Other resources can be `on` it. Its output `login` says how to reach it."""
    needs_machine: ClassVar[bool] = False
    """It must be `on` a machine."""
    delete_first: ClassVar[bool] = False
    """Two cannot exist at once, so a replacement deletes the old one first."""

    @abstractmethod
    def create(self, request: Request[Config, State]) -> Outcome[Outputs, State]: ...

    def configure(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        return Done(request.state)

    def start(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        return Done(request.state)

    def stop(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        """It has the old config when it is part of a restart."""
        return Done(request.state)

    def update(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        """It must leave alone every output that the diff did not name."""
        return Done(request.state)

    def delete(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        """It must succeed if the object is already gone. With no state, look for it by `id`."""
        return Done()

    def read(self, request: Request[Config, State]) -> Observed[Outputs, State] | None:
        """What exists now, or None if the object is gone. It serves drift and import."""
        raise NotImplementedError

    def validate(self, request: Request[Config, State]) -> list[Finding]:
        """Offline checks. The files that it reads are the only ones that later calls can see."""
        return []

    def preflight(self, request: Request[Config, State]) -> list[Finding]:
        """Read-only checks against the target, before anything is created."""
        return []

    def diff(self, request: RawRequest, by_annotations: Diff) -> Diff:
        """Amends the diff that the annotations give. Unknown values are None in the request."""
        return by_annotations

    def migrate(self, state: Json, from_version: str) -> Json:
        """A state that another version wrote, as this one would have written it."""
        return state
