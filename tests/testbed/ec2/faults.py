"""Faults that a test schedules for calls to come."""

import threading
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from testbed.ec2.query import Call

T = TypeVar("T")

ANY = "*"
ANY_CHANGE = "any call that changes something"


class Hold:
    """A reply kept back after the cloud has acted. Leaving a `with` block drops it."""

    def __init__(self) -> None:
        self._call: Call | None = None
        self._reached = threading.Event()
        self._decided = threading.Event()
        self._deliver = False

    @property
    def reached(self) -> bool:
        return self._reached.is_set()

    def wait(self, timeout: float = 60) -> Call:
        """Returns the call once the cloud has acted on it."""
        if not self._reached.wait(timeout) or not self._call:
            raise TimeoutError(f"waited {timeout:g} s for a call to hold")
        return self._call

    def release(self) -> None:
        self._deliver = True
        self._decided.set()

    def drop(self) -> None:
        """Closes the connection with no reply."""
        self._decided.set()

    def keep(self, call: Call) -> bool:
        """Blocks the proxy's thread until the test decides, and says whether to reply."""
        self._call = call
        self._reached.set()
        self._decided.wait()
        return self._deliver

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A hold that was never reached must not eat the reply to a later call.
        if self.reached:
            self.drop()
        else:
            self.release()


@dataclass
class _Entry(Generic[T]):
    fault: T
    action: str
    skip: int
    times: int


class Schedule(Generic[T]):
    def __init__(self) -> None:
        self._entries: list[_Entry[T]] = []

    def add(self, fault: T, action: str, skip: int, times: int) -> None:
        self._entries.append(_Entry(fault, action, skip, times))

    def take(self, call: Call) -> T | None:
        names = (ANY, call.action, ANY_CHANGE) if call.mutates else (ANY, call.action)
        for entry in self._entries:
            if entry.action not in names or not entry.times:
                continue
            if entry.skip:
                entry.skip -= 1
                continue
            entry.times -= 1
            return entry.fault
        return None

    def clear(self) -> list[T]:
        entries, self._entries = self._entries, []
        return [entry.fault for entry in entries]
