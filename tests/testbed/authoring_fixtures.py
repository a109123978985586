"""A plugin author's shell, whose package managers work from this machine's caches.

A test module asks for the fixtures with

pytest_plugins = ["testbed.authoring_fixtures"]
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest

from testbed.authoring import CACHE
from testbed.product import Mortise, Process

PRELUDE = 'cargo() { command "${CARGO:-cargo}" "$@"; }\nmortise() { "$MORTISE_BIN" "$@"; }\n'


@pytest.fixture
def toolchains(
    mortise: Mortise, monkeypatch: pytest.MonkeyPatch, request: pytest.FixtureRequest
) -> None:
    """Rust's crates are the ones that building the first-party plugins fetched."""
    if request.node.get_closest_marker("full") and not (CACHE / "sdks/jco.done").exists():
        pytest.fail("the tools are missing: run scripts/test-sdks.sh --install", pytrace=False)
    settings = {
        "CARGO_NET_OFFLINE": "true",
        "CARGO_TARGET_DIR": Path(mortise.env["MORTISE_CACHE"]) / "cargo",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": CACHE / "sdks/wheels",
        "npm_config_offline": "true",
        "npm_config_audit": "false",
        "npm_config_cache": CACHE / "sdks/npm",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def shell(mortise: Mortise, toolchains: None, tmp_path: Path) -> Callable[[str, Path], str]:
    """Runs lines in a folder, fails at the first that does, and gives all that they printed."""

    def run(lines: str, folder: Path) -> str:
        # One command a line, so that a failure before an `&&` is not passed over.
        script = PRELUDE + "".join(f"{{ {line}\n}} || exit\n" for line in lines.splitlines())
        env = {**os.environ, **mortise.env, "MORTISE_BIN": str(mortise.binary)}
        logs = Path(tempfile.mkdtemp(prefix="shell-", dir=tmp_path))
        process = Process(["bash", "-c", script], env, folder, logs, stdin="")
        return process.wait(timeout=1800).expect(0).output

    return run
