"""A plugin: its types, and what it asks for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .calls import Calls
from .failure import Failure
from .resource_type import ResourceType
from .schema import Json


@dataclass(frozen=True)
class CloudAccess:
    cloud: str
    service: str
    read: Sequence[str] = ()
    """Actions that only look. They pass during `plan` too."""
    write: Sequence[str] = ()


@dataclass(frozen=True)
class Capabilities:
    """What a plugin asks the operator for."""

    hosts: Sequence[str] = ()
    """Such as `api.example.com`, `*.example.com` or `127.0.0.1:8080`."""
    clouds: Sequence[CloudAccess] = ()
    """Cloud services for which the host signs its requests."""
    exec: bool = False
    """It may run commands on the machine that `on` names, during steps."""
    exec_while_planning: bool = False
    """It may run them during `read` and `preflight` too."""
    ssh_machines: bool = False
    local_machines: bool = False
    signals: bool = False


class Plugin:
    def __init__(
        self,
        *,
        name: str,
        version: str,
        types: Sequence[ResourceType[Any, Any, Any]],
        description: str = "",
        capabilities: Capabilities | None = None,
    ) -> None:
        self.name = name
        self._types = {it.name: Calls(it) for it in types}
        if len(self._types) < len(types):
            raise ValueError(f"two types of the plugin `{name}` have the same name")
        self.manifest: dict[str, Json] = {
            "name": name,
            "version": version,
            "description": description,
            "types": {name: calls.spec for name, calls in self._types.items()},
            "capabilities": asdict(capabilities or Capabilities()),
        }

    def type_named(self, name: str) -> Calls:
        if name not in self._types:
            raise Failure("invalid", f"the plugin `{self.name}` has no type `{name}`")
        return self._types[name]
