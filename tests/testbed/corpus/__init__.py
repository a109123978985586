"""Other people's templates, from `MORTISE_CORPUS` or else `../shared/corpus` beside the repository.

Each format has a module here, which says what its templates need: see `Format`.
"""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from testbed.corpus.trial import Trial

REPOSITORY = Path(__file__).parents[3]
ROOT = Path(os.environ.get("MORTISE_CORPUS") or REPOSITORY.parent / "shared/corpus")
_INDEX = ROOT / "expected.json"
# Each template's format and resources, by its path.
EXPECTED: dict[str, Any] = json.loads(_INDEX.read_text()) if _INDEX.exists() else {}


class Format(Protocol):
    # The mistakes that files really have: by path, and then by the error's code, the reason.
    FAULTS: dict[str, dict[str, str]]
    # Why a template cannot go up though `check` passes it, by path.
    BLOCKED: dict[str, str]

    def targets(self, path: str) -> list[str]:
        """Where it is to go up: any of `aws`, `openstack` and `local`."""

    def prepare(self, trial: Trial) -> None:
        """Supplies what its user would: parameters, images, key pairs and missing scripts."""


def format_of(path: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{EXPECTED[path]['format']}"))
