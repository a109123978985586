"""The pages that a plugin's author follows, and where their tools are."""

import os
import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise"


def blocks_in(language: str, page: Path) -> list[str]:
    return [text for kind, text in code_blocks(page) if kind == language]


def code_blocks(page: Path, section: str | None = None) -> list[tuple[str, str]]:
    """The language and text of each fenced block, in the page or in one of its sections."""
    text = page.read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
