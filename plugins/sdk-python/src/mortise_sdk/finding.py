"""What `validate` and `preflight` report."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    code: str
    message: str
    _: KW_ONLY
    help: str | None = None
    property: str | None = None
    """A JSON pointer. A finding about a value that is unknown until apply is dropped."""
    file: str | None = None
    """With `line`, for a fault in one of the blueprint's other files."""
    line: int | None = None
