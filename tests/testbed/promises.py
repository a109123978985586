"""What a release promised, and whether a later one still keeps it."""

import json
from collections.abc import Iterator
from typing import Any

# Words for people, which may change.
PROSE = {"description", "summary", "title", "examples", "info"}


def sample(document: Any) -> Any:
    """With long texts cut, and of a list's items that have the same keys only the smallest."""
    if isinstance(document, dict):
        return {key: sample(it) for key, it in document.items()}
    if isinstance(document, list):
        items = sorted(map(sample, document), key=lambda it: -len(json.dumps(it)))
        return list({tuple(it) if isinstance(it, dict) else type(it): it for it in items}.values())
    return document[:80] if isinstance(document, str) else document


def lost(old: Any, new: Any, exactly: bool, at: str = "") -> Iterator[str]:
    """Each place where `new` lacks a part of `old`, or has another type or `exactly` value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, part in old.items():
            if key in new:
                yield from lost(part, new[key], exactly, f"{at}/{key}")
            else:
                yield f"{at}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        for item in old:
            tries = (list(lost(item, it, exactly, f"{at}/*")) for it in new)
            yield from min(tries, key=len, default=[f"{at} is empty"])
    elif (old != new) if exactly else (old is not None and _kind(old) != _kind(new)):
        yield f"{at} was {old!r}, and is {new!r}"


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def without_prose(document: Any, inside: str = "") -> Any:
    if isinstance(document, dict):
        kept = (key for key in document if inside == "properties" or key not in PROSE)
        return {key: without_prose(document[key], key) for key in kept}
    return [without_prose(it) for it in document] if isinstance(document, list) else document


def demands(openapi: dict[str, Any]) -> set[str]:
    """Each parameter and field that a request must have, as `operation/path/to/it`."""

    def required(schema: Any, at: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
        if not isinstance(schema, dict):
            return
        if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in seen:
            yield from required(openapi["components"]["schemas"][name], at, (*seen, name))
        for field in schema.get("required", []):
            yield f"{at}/{field}"
        for field, inner in schema.get("properties", {}).items():
            yield from required(inner, f"{at}/{field}", seen)
        for inner in [*schema.get("allOf", []), *schema.get("anyOf", []), schema.get("items")]:
            yield from required(inner, at, seen)

    found = set()
    for operation in (it for path in openapi["paths"].values() for it in path.values()):
        name, parameters = operation["operationId"], operation.get("parameters", [])
        found |= {f"{name}/{it['name']}" for it in parameters if it.get("required")}
        for body in operation.get("requestBody", {}).get("content", {}).values():
            found.update(required(body.get("schema"), name))
    return found
