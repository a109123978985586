"""The `ctx` command. Its words walk the `ctx` object, and read, set or call what they reach."""

from __future__ import annotations

import json
import re
import sys
from typing import Any

from cloudify import ctx
from cloudify.exceptions import NonRecoverableError


def main() -> None:
    words, as_json, prefix = sys.argv[1:], False, "@"
    while words and words[0].startswith("-"):
        option = words.pop(0)
        if option in ("-j", "--json-output"):
            as_json = True
        elif option == "--json-arg-prefix" and words:
            prefix = words.pop(0)
        elif option in ("-t", "--timeout", "--socket-url"):
            del words[:1]
        elif option != "--":
            sys.exit(f"ctx: there is no option `{option}`")
    try:
        values = [json.loads(it[len(prefix) :]) if it.startswith(prefix) else it for it in words]
        result = walk(ctx, values)
        ctx.save()
    except (NonRecoverableError, LookupError, OSError, TypeError, ValueError) as error:
        sys.exit(f"ctx: {error}")
    # Cloudify prints nothing for 0 and false too, and scripts rely on it.
    sys.stdout.write(json.dumps(result, default=str) if as_json else str(result or ""))


def walk(current: Any, words: list[Any]) -> Any:
    if callable(current):
        has_names = bool(words) and isinstance(words[-1], dict)
        return current(*words[:-1], **words[-1]) if has_names else current(*words)
    if not words:
        return current
    word, *rest = words
    if isinstance(current, dict) and word not in ("get_all", "get-all"):
        return access(current, str(word), rest)
    if isinstance(current, list) and str(word).isdigit():
        return walk(current[int(word)], rest)
    name = str(word).replace("-", "_")
    if not hasattr(current, name):
        known = ", ".join(each for each in dir(current) if not each.startswith("_"))
        raise LookupError(f"`{word}` is not supported here; there are {known}")
    return walk(getattr(current, name), rest)


def access(current: Any, path: str, values: list[Any]) -> Any:
    """Reads a path such as `servers[0].port`, or sets it if a value follows."""
    if len(values) > 1:
        raise ValueError(f"`{path}` takes one value: put text with spaces in quotes")
    *parents, last = [
        int(index) if index else name for index, name in re.findall(r"\[(\d+)]|([^.[]+)", path)
    ]
    try:
        for key in parents:
            makes = values and isinstance(current, dict)
            current = current.setdefault(key, {}) if makes else current[key]
        if not values:
            return current[last]
    except (LookupError, TypeError):
        raise LookupError(f"illegal path: {path}") from None
    current[last] = values[0]
    return None
