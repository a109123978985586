"""Nodes, their instances and their relationships, as `ctx` shows them."""

from __future__ import annotations

import json
from types import SimpleNamespace
from typing import Any

from cloudify.store import Store


class Properties(dict):
    """Read-only, since a write would be lost."""

    def __setitem__(self, name: str, value: Any) -> None:
        raise TypeError("a node's properties cannot be set: use `instance runtime_properties`")

    def get_all(self) -> dict[str, Any]:
        return dict(self)


class Node:
    def __init__(self, described: dict[str, Any], instance: Instance) -> None:
        self.id = self.name = described["name"]
        self.type_hierarchy = described["type_hierarchy"]
        self.type = self.type_hierarchy[-1] if self.type_hierarchy else None
        self._written = described["properties"]
        self._instance = instance

    @property
    def properties(self) -> Properties:
        return Properties(computed(self._written, {self.name: self._instance}))


class Instance:
    def __init__(self, described: dict[str, Any], store: Store) -> None:
        self.id = described["id"]
        self.host_ip = described["host_ip"]
        self.life = described["life"]
        self.node = Node(described, self)
        self.relationships: list[SimpleNamespace] = []
        self.store = store
        self._described = described
        self._values: dict[str, Any] | None = None
        self._saved: dict[str, str] = {}

    @property
    def runtime_properties(self) -> dict[str, Any]:
        if self._values is None:
            self._values = dict(self._described["attributes"])
            for name, stored in self.store.read().items():
                self._values[name] = stored.get("value")
                if stored.get("deleted"):
                    del self._values[name]
            self._saved = spelt(self._values)
        return self._values

    @runtime_properties.setter
    def runtime_properties(self, values: dict[str, Any]) -> None:
        present, values = self.runtime_properties, dict(values)
        present.clear()
        present.update(values)

    def update(self) -> None:
        """Saves what has changed, and only that, so that other scripts' writes stay."""
        if self._values is None:
            return
        now = spelt(self._values)
        if now != self._saved:
            changed = [name for name in now if now[name] != self._saved.get(name)]
            self.store.write({it: self._values[it] for it in changed}, set(self._saved) - set(now))
            self._saved = now

    def refresh(self, force: bool = False) -> None:
        if not force:
            self.update()
        self._values = None

    def attribute(self, path: list[Any]) -> Any:
        """As `get_attribute`: a runtime property, or else the node's property, or else None."""
        if path == ["node_instance_id"]:
            return self.id
        found = dig(self.runtime_properties, path)
        return dig(self._described["properties"], path) if found is None else found


def subject(instance: Instance) -> SimpleNamespace:
    """One end of a relationship."""
    return SimpleNamespace(node=instance.node, instance=instance)


def computed(value: Any, instances: dict[str, Instance]) -> Any:
    """Computes the functions that the reader left, since they read what scripts set."""
    if isinstance(value, list):
        return [computed(item, instances) for item in value]
    if not isinstance(value, dict):
        return value
    value = {key: computed(item, instances) for key, item in value.items()}
    arguments = next(iter(value.values()), None)
    if len(value) == 1 and isinstance(arguments, list) and arguments:
        if "concat" in value:
            return "".join(str(part) for part in arguments)
        if "get_attribute" in value and arguments[0] in instances:
            return instances[arguments[0]].attribute(arguments[1:])
    return value


def dig(value: Any, path: list[Any]) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def spelt(values: dict[str, Any]) -> dict[str, str]:
    return {name: json.dumps(value, sort_keys=True) for name, value in values.items()}
