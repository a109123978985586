"""One template on its way to one target."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from testbed.machines.watcher import Machines


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads a value with a tag, such as `!Ref`, as None."""


_Loader.add_multi_constructor("!", lambda *_: None)


@dataclass
class Trial:
    # Within the corpus.
    path: str
    # In a copy of its folder, to which files may be added.
    file: Path
    target: str
    # The `cloud` or `openstack` fixture, or None on `local`.
    cloud: Any
    start_machines: Callable[[], Machines]
    inputs: dict[str, Any] = field(default_factory=dict)
    # The target's.
    settings: dict[str, Any] = field(default_factory=dict)
    ssh: dict[str, Any] = field(default_factory=dict)
    running: Machines | None = None

    @cached_property
    def document(self) -> Any:
        text = self.file.read_text()
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Loader)

    def machines(self) -> Machines:
        """Puts a real machine behind each instance, for a template whose scripts run over SSH."""
        self.running = self.running or self.start_machines()
        return self.running
