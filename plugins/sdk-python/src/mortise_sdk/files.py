"""The blueprint's own files, read-only. Paths are relative to the blueprint, with `/`."""

from . import host


def read(path: str) -> bytes:
    return host.current().read(path)


def walk(folder: str) -> list[str]:
    """The paths of all files under a folder, at any depth, in order."""
    return host.current().walk(folder)
