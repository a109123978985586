"""What it takes to get from one config to another, by the schema's annotations."""

import json
from dataclasses import dataclass, field
from typing import get_args

from .paths import clean, is_within, pointer
from .request import RawRequest
from .schema import Effect, Json


@dataclass(frozen=True)
class Change:
    property: str
    """A top-level name."""
    effect: Effect


@dataclass(frozen=True)
class Diff:
    changes: list[Change] = field(default_factory=list)
    unknown_outputs: list[str] = field(default_factory=list)
    """The outputs that an update or restart may alter."""

    @property
    def effect(self) -> Effect | None:
        """The greatest effect of any change."""
        return max((it.effect for it in self.changes), key=get_args(Effect).index, default=None)


def by_annotations(request: RawRequest, config: Json, outputs: Json, unannotated: Effect) -> Diff:
    """`config` and `outputs` are the type's schemas."""
    old, new = request.previous or {}, request.config
    properties = config["properties"]
    touched = {
        name: {it for it in request.changed_files if _names(it, old.get(name), new.get(name))}
        for name, schema in properties.items()
        if schema.get("x-path")
    }
    # A file that no property names was reached through another, and could be any one's.
    stray_file = bool(set(request.changed_files).difference(*touched.values()))

    changes, altered = [], set()
    for name, schema in properties.items():
        changed = (
            not request.is_known(pointer("", name))
            or _spelling(old.get(name), schema) != _spelling(new.get(name), schema)
            or touched.get(name)
            or (stray_file and new.get(name) is not None and (name in touched or not touched))
        )
        effect = schema.get("x-effect", unannotated)
        if changed and effect != "none":
            changes.append(Change(name, effect))
            altered.update(schema.get("x-alters", outputs["properties"]))
    return Diff(changes, sorted(altered))


def _spelling(value: Json, schema: Json) -> str:
    # Compared as text, since to Python `True == 1`.
    return json.dumps(schema.get("default") if value is None else value, sort_keys=True)


def _names(file: str, *values: Json) -> bool:
    paths = (it for value in values for it in (value if isinstance(value, list) else [value]))
    return any(isinstance(path, str) and is_within(file, clean(path)) for path in paths)
