"""What a command said of a mistake, held to a file. `UPDATE_SNAPSHOTS=1` writes the files anew."""

import os
import re
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / "e2e/mistakes/snapshots"
# What differs from one run to the next.
VARYING = {
    r"/\S*/pytest-\d+/(popen-gw\d+/)?[^/\s]+": "TMP",
    r"SHA256:\S{43}": "SHA256:KEY",
    r"\b(127\.0\.0\.1|localhost):\d{5}\b": r"\1:PORT",
    r"\b(198\.1[89]\.\d+|192\.0\.2)\.[1-9]\d*\b": "ADDRESS",
    r"\bi-[0-9a-f]{17}\b": "i-ID",
}


def expect_snapshot(name: str, text: str) -> None:
    for pattern, constant in VARYING.items():
        text = re.sub(pattern, constant, text)
    file = FOLDER / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text)
    assert text == file.read_text(), f"{file} differs:\n{text}"


def expect_complete(diagnostics: list[dict[str, Any]]) -> None:
    """Each has a code, a file, a line, a cause and a fix."""
    assert diagnostics
    for found in diagnostics:
        assert all(found[part] for part in ("code", "file", "line", "message", "help")), found
