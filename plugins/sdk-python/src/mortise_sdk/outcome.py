"""What a step or a `read` returns."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .schema import Json

Outputs_co = TypeVar("Outputs_co", covariant=True)
State_co = TypeVar("State_co", covariant=True)


@dataclass(frozen=True)
class Delay:
    milliseconds: int


@dataclass(frozen=True)
class JobEnd:
    key: str


@dataclass(frozen=True)
class NextSignal:
    url: str


Wake = Delay | JobEnd | NextSignal


@dataclass(frozen=True)
class Done(Generic[Outputs_co, State_co]):
    """The step is finished. With no outputs the last ones stay; `create` must give them."""

    state: State_co | None = None
    outputs: Outputs_co | None = None


@dataclass(frozen=True)
class Pending(Generic[State_co]):
    """The step is to be called again with this state. `why` completes "waiting for ..."."""

    state: State_co | None
    why: str
    wake: Wake


Outcome = Done[Outputs_co, State_co] | Pending[State_co]


@dataclass(frozen=True)
class Observed(Generic[Outputs_co, State_co]):
    state: State_co | None
    outputs: Outputs_co
    config: dict[str, Json] = field(default_factory=dict)
    """Just the properties that differ from the request's, with None for one that is not set."""
