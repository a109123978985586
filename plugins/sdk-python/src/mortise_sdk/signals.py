"""Callbacks from machines."""

import json

from . import host
from .schema import Json


def issue(seconds: int) -> str:
    """A signed URL that belongs to this resource, and expires after so long."""
    return host.current().issue(seconds)


def received(url: str) -> list[Json]:
    """The bodies sent to it so far, oldest first. Wait for another with `NextSignal`."""
    return [json.loads(body) for body in host.current().received(url)]
