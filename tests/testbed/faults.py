"""The record of a cloud's calls, and the faults that a test schedules for calls to come."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar


class Named(Protocol):
    @property
    def action(self) -> str: ...

    @property
    def mutates(self) -> bool: ...


T = TypeVar("T")
C = TypeVar("C", bound=Named)

ANY = "*"
ANY_CHANGE = "any call that changes something"


class Hold(Generic[C]):
    """A reply kept back after the cloud has acted. Leaving a `with` block drops it."""

    def __init__(self) -> None:
        self._call: C | None = None
        self._reached = threading.Event()
        self._decided = threading.Event()
        self._deliver = False

    @property
    def reached(self) -> bool:
        return self._reached.is_set()

    def wait(self, timeout: float = 60) -> C:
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

    def keep(self, call: C) -> bool:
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

    def take(self, call: Named) -> T | None:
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


class Traffic(Generic[C, T]):
    """What a proxy keeps, of calls of type `C` and errors of type `T`."""

    def __init__(self) -> None:
        self.log: list[C] = []
        self.errors: Schedule[T] = Schedule()
        self.holds: Schedule[Hold[C]] = Schedule()
        self.lock = threading.RLock()


class BaseCloud(ABC, Generic[C, T]):
    """What a test can do with the traffic of any cloud."""

    # The code and the status with which this cloud throttles.
    throttling: tuple[str, int]

    def __init__(self, traffic: Traffic[C, T]) -> None:
        self._traffic = traffic

    @abstractmethod
    def _error(self, code: str, message: str, status: int) -> T: ...

    @property
    def log(self) -> list[C]:
        """Every call so far but dry runs, refused ones too. Clear it to count afresh."""
        return self._traffic.log

    @property
    def calls(self) -> Counter[str]:
        return Counter(call.action for call in self.log)

    @property
    def changes(self) -> Counter[str]:
        return Counter(call.action for call in self.log if call.mutates)

    def fail(
        self, action: str, code: str, *, status: int = 400, times: int = 1, skip: int = 0
    ) -> None:
        """Answers the next calls of `action` with an error, without acting on them."""
        error = self._error(code, f"{code} (injected)", status)
        self._traffic.errors.add(error, action, skip, times)

    def throttle(self, action: str = ANY, *, times: int = 1, skip: int = 0) -> None:
        code, status = self.throttling
        self.fail(action, code, status=status, times=times, skip=skip)

    def hold(self, action: str = ANY_CHANGE, *, skip: int = 0) -> Hold[C]:
        """Acts on the next successful call of `action`, and keeps the reply back."""
        hold: Hold[C] = Hold()
        self._traffic.holds.add(hold, action, skip, 1)
        return hold

    def lose_reply(self, action: str = ANY_CHANGE, *, skip: int = 0) -> None:
        self.hold(action, skip=skip).drop()

    def clear_faults(self) -> None:
        with self._traffic.lock:
            self._traffic.errors.clear()
            for hold in self._traffic.holds.clear():
                hold.drop()
