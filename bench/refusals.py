"""Times how soon a mistake is told: input past each limit, and steps that fail for good."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import BINARY
from testbed.excess import CAPPED, CASES

RUNS = 5
FAIL = "date +%s.%N >$MOMENT; echo doomed; exit 3"
FAILURES: dict[str, dict[str, object]] = {
    "a script that exits with 3": {"with": {"create": {"inline": FAIL}}},
    "a `ready` check that sees a hopeless state": {
        "with": {},
        "ready": {"command": FAIL, "hopeless": "doomed"},
    },
}


def refused(folder: Path, command: list[str]) -> float:
    """Gives the time at which it ended."""
    homes = {"MORTISE_HOME": str(folder / "home"), "MORTISE_CACHE": str(folder.parent / "cache")}
    ended = subprocess.run(command, cwd=folder, env=os.environ | homes, capture_output=True)
    if ended.returncode != 1:
        raise SystemExit(f"{command} exited with {ended.returncode}: {ended.stderr[:500]!r}")
    return time.time()


def past_a_limit(case: str, folder: Path) -> float:
    command = [*CAPPED, str(BINARY), *CASES[case](folder)]
    started = time.time()
    return refused(folder, command) - started


def after_a_failure(case: str, folder: Path) -> float:
    app = {"type": "script", "on": "box", **FAILURES[case]}
    resources = {"box": {"type": "instance", "with": {"image": "debian-12"}}, "app": app}
    text = json.dumps({"mortise": 1, "resources": resources})
    (folder / "app.json").write_text(text.replace("$MOMENT", str(folder / "moment")))
    ended = refused(folder, [str(BINARY), "up", "app.json", "--yes"])
    return ended - float((folder / "moment").read_text())


def report(what: str, top: Path, run: Callable[[Path], float]) -> None:
    times = []
    # The first run fills the compiled cache.
    for _ in range(RUNS + 1):
        with tempfile.TemporaryDirectory(dir=top) as folder:
            times.append(run(Path(folder)) * 1000)
    print(f"| {what} | {statistics.median(times[1:]):,.0f} ms | {max(times[1:]):,.0f} ms |")


def main() -> None:
    with tempfile.TemporaryDirectory() as top:
        for case in CASES:
            report(case, Path(top), partial(past_a_limit, case))
        for case in FAILURES:
            report(case, Path(top), partial(after_a_failure, case))


if __name__ == "__main__":
    main()
