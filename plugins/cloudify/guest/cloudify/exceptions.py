"""How a Python script says whether another try could help."""

from __future__ import annotations


class NonRecoverableError(Exception):
    pass


class RecoverableError(Exception):
    def __init__(self, message: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class OperationRetry(RecoverableError):
    pass
