"""JSON Schemas from dataclasses, and values to and from JSON."""

import dataclasses
import functools
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import MISSING
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .paths import pointer

Json = Any
Effect = Literal["update", "restart", "replace"]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def prop(
    description: str,
    *,
    default: Any = MISSING,
    default_factory: Callable[[], Any] | None = None,
    effect: Effect | Literal["none"] | None = None,
    alters: Sequence[str] | None = None,
    path: bool = False,
    late: bool = False,
    secret: bool = False,
    **keywords: Json,
) -> Any:
    """A dataclass field with its docs. Other keywords, such as `pattern`, go into its schema.

    `effect` is what a change takes: by default `update` if the type has that step, and `replace`
    if not. `alters` lists the outputs that an update or restart may alter: by default, all.
    `path` says that it names files, and changes when they do. `late` lets it be left out of
    `create`. `secret` masks an output wherever it goes.
    """
    notes = {
        "x-effect": effect,
        "x-alters": None if alters is None else list(alters),
        "x-path": path or None,
        "x-late": late or None,
        "x-secret": secret or None,
    }
    stated = {keyword: value for keyword, value in notes.items() if value is not None}
    metadata = {"schema": {"description": description, **stated, **keywords}}
    if default_factory:
        return dataclasses.field(default_factory=default_factory, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def schema_of(shape: Any) -> dict[str, Json]:
    origin, parts = get_origin(shape), get_args(shape)
    if shape is Any:
        return {}
    if shape in _SCALARS:
        return {"type": _SCALARS[shape]}
    if origin is Literal:
        return {"enum": list(parts)}
    if origin in (Union, UnionType):
        if all(part in _SCALARS for part in parts):
            return {"type": [_SCALARS[part] for part in parts]}
        return {"anyOf": [schema_of(part) for part in parts]}
    if origin is list:
        return {"type": "array", "items": schema_of(parts[0])}
    if origin is dict and parts[0] is str:
        return {"type": "object", "additionalProperties": schema_of(parts[1])}
    if dataclasses.is_dataclass(shape):
        return _object_schema(shape)
    raise TypeError(
        f"{shape} has no JSON Schema: use str, int, float, bool, None, Json, Literal, list[...], "
        "dict[str, ...], a dataclass or a union of them"
    )


def _object_schema(shape: Any) -> dict[str, Json]:
    properties, required = {}, []
    for name, (field, hint) in _members(shape).items():
        properties[name] = schema_of(hint) | field.metadata.get("schema", {})
        if _is_required(field):
            required.append(name)
        else:
            default = field.default_factory() if callable(field.default_factory) else field.default
            properties[name]["default"] = json.loads(to_json(default))
    closed = {"properties": properties, "required": required, "additionalProperties": False}
    return {"type": "object", **closed}


@functools.cache
def _members(shape: Any) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    hints = get_type_hints(shape)
    return {field.name: (field, hints[field.name]) for field in dataclasses.fields(shape)}


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is MISSING and field.default_factory is MISSING


class Misfit(Exception):
    def __init__(self, place: str, cause: str) -> None:
        super().__init__(cause)
        self.place = place


def load(shape: Any, value: Json, unknown: Collection[str] = (), place: str = "") -> Any:
    """The value as a `shape`, with a stand-in at each of the JSON pointers in `unknown`."""
    origin, parts = get_origin(shape), get_args(shape)
    if place in unknown:
        return _stand_in(shape)
    if shape is Any or type(value) is shape or (origin is Literal and value in parts):
        return value
    if shape in (int, float) and type(value) in (int, float) and shape(value) == value:
        return shape(value)
    if origin in (Union, UnionType):
        misfits = []
        for part in parts:
            try:
                return load(part, value, unknown, place)
            except Misfit as misfit:
                misfits.append(misfit)
        raise max(misfits, key=lambda misfit: len(misfit.place))
    if origin is list and isinstance(value, list):
        return [load(parts[0], it, unknown, pointer(place, n)) for n, it in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {key: load(parts[1], it, unknown, pointer(place, key)) for key, it in value.items()}
    if isinstance(shape, type) and dataclasses.is_dataclass(shape) and isinstance(value, dict):
        return shape(**_arguments(shape, value, unknown, place))
    # The value may be secret, so it is not shown.
    raise Misfit(place, f"expected {_SCALARS.get(shape) or getattr(shape, '__name__', shape)}")


def _arguments(shape: Any, value: Json, unknown: Collection[str], place: str) -> dict[str, Any]:
    members = _members(shape)
    for name, (field, _) in members.items():
        if name not in value and _is_required(field):
            raise Misfit(place, f"`{name}` is missing")
    for name in value:
        if name not in members:
            raise Misfit(pointer(place, name), "there is no such property")
    return {
        name: load(members[name][1], it, unknown, pointer(place, name))
        for name, it in value.items()
    }


def _stand_in(shape: Any) -> Any:
    origin, parts = get_origin(shape), get_args(shape)
    if shape is Any:
        return None
    if origin is Literal:
        return parts[0]
    if origin in (Union, UnionType):
        return _stand_in(parts[0])
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        members = _members(shape).items()
        return shape(**{name: _stand_in(hint) for name, (it, hint) in members if _is_required(it)})
    return (origin or shape)()


def to_json(value: object) -> str:
    return json.dumps(value, default=_fields_of, allow_nan=False)


def _fields_of(value: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
