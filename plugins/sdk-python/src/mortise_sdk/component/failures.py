"""Failures, to and from the contract's."""

import traceback
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import ParamSpec, TypeVar, get_args

from componentize_py_types import Err
from wit_world.imports import mortise_plugin_types as wit

from ..failure import Failure, Kind
from ..schema import to_json

_KINDS: tuple[Kind, ...] = get_args(Kind)
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def lower(error: Exception) -> wit.Failure:
    """Any other exception is fatal, and says where it was raised: a trap would say nothing."""
    if isinstance(error, Failure):
        kind = wit.FailureKind(_KINDS.index(error.kind))
        state = None if error.state is None else to_json(error.state)
        return wit.Failure(kind, error.message, error.hint, error.at, error.detail, state)
    frames = "\n".join(
        f"{PurePosixPath(frame.f_code.co_filename).name}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    )
    message = f"the plugin raised {type(error).__name__}: {error}"
    return wit.Failure(wit.FailureKind.FATAL, message, None, None, frames, None)


def ask(
    function: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Answer:
    """Calls the host."""
    try:
        return function(*args, **kwargs)
    except Err as error:
        it = error.value
    raise Failure(_KINDS[it.kind.value], it.message, hint=it.hint, at=it.property, detail=it.detail)
