"""What a call is about."""

from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from .paths import is_within
from .schema import Json

Config = TypeVar("Config")
State = TypeVar("State")


@dataclass(frozen=True)
class Target:
    """All that a plugin learns of its target."""

    name: str = ""
    provider: str = ""
    settings: dict[str, Json] = field(default_factory=dict)


@dataclass
class Request(Generic[Config, State]):
    config: Config
    """In `validate` and `preflight`, a stand-in of its type takes an unknown value's place."""
    state: State | None = None
    """What the last call returned. There is none if `create` was cut off."""
    type: str = ""
    name: str = ""
    """The resource's address in its blueprint."""
    deployment: str = ""
    id: str = ""
    """Names this one object for its whole life. Put it on what you create."""
    key: str = ""
    """Names this one step, however often it is called. Use it as a client token or job key."""
    replay: bool = False
    """An earlier call may have acted unrecorded. It is false again after `pending`."""
    unknown: list[str] = field(default_factory=list)
    """JSON pointers to the values that are unknown until apply."""
    secret: list[str] = field(default_factory=list)
    previous: Json = None
    """In `diff` and `update`, the config that the object has now, drift included."""
    changed_files: list[str] = field(default_factory=list)
    import_: str | None = None
    """In `read`, the provider's own name for an object to adopt."""
    target: Target = field(default_factory=Target)

    def is_known(self, place: str) -> bool:
        """Whether all of the value at this JSON pointer is known."""
        return not any(is_within(place, it) or is_within(it, place) for it in self.unknown)


RawRequest = Request[Json, Json]


def parse(document: dict[str, Json]) -> RawRequest:
    """Passes over the fields that a later contract added."""
    target = Target(**_given(Target, document.get("target") or {}))
    renamed = {**document, "import_": document.get("import"), "target": target}
    return Request(**{"config": {}, **_given(Request, renamed)})


def _given(shape: type[Any], document: dict[str, Json]) -> dict[str, Json]:
    return {it.name: document[it.name] for it in fields(shape) if document.get(it.name) is not None}
