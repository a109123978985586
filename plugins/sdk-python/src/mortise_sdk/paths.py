"""JSON pointers and the blueprint's paths, which nest in the same way."""


def pointer(parent: str, key: str | int) -> str:
    """The JSON pointer to `key` under `parent`, for a key that may hold `/` or `~`."""
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def is_within(inner: str, outer: str) -> bool:
    return not outer or inner == outer or inner.startswith(outer + "/")


def clean(path: str) -> str:
    """A path as the host spells it."""
    parts: list[str] = []
    for part in path.split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)
