"""Waiting for a condition rather than for a fixed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(probe: Callable[[], T | None], what: str, timeout: float = 30) -> T:
    """Returns the first true value of `probe`, or fails naming `what` was awaited."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
