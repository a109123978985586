"""Why a call did not work."""

from typing import Literal

Kind = Literal["invalid", "denied", "not-found", "conflict", "throttled", "transient", "fatal"]


class Failure(Exception):
    """The host tries again after `conflict`, `throttled` and `transient`, and after no other.

    `hint` says what the user can do, `at` is a JSON pointer to the property at fault, `detail` is
    what was seen, and `state` is what to remember of an object that is half made.
    """

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        hint: str | None = None,
        at: str | None = None,
        detail: str | None = None,
        state: object = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.hint = hint
        self.at = at
        self.detail = detail
        self.state = state
