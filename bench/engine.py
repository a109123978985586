"""Times the engine through the real binary, with a warm cache and fsync on.

    MORTISE_BIN=target/release/mortise python3 bench/engine.py

Every timed command is checked to have done its work.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("MORTISE_BIN", str(REPOSITORY / "target/release/mortise"))


@dataclass
class Timing:
    seconds: float
    peak_mib: float
    answer: Any


def mortise(folder: Path, home: str, *arguments: str | Path) -> Timing:
    environment = os.environ | {
        "MORTISE_HOME": str(folder / home),
        "MORTISE_CACHE": str(folder / "cache"),
    }
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen([BINARY, *arguments, "--json"], env=environment, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if status != 0:
        raise SystemExit(f"mortise {arguments} failed: {text[:2000]!r}")
    return Timing(seconds, usage.ru_maxrss / 1024, json.loads(text))


def report(what: str, runs: int, run: Callable[[int], Timing], did: Callable[[Any], bool]) -> None:
    timings = []
    for number in range(runs):
        timing = run(number)
        if not did(timing.answer):
            raise SystemExit(f"{what}: the work was not done")
        # A child's peak starts from this process's size, so big answers are not kept.
        timings.append((timing.seconds * 1000, timing.peak_mib))
    times = [milliseconds for milliseconds, _ in timings]
    print(
        f"| {what} | {statistics.median(times):,.0f} ms | {min(times):,.0f} to {max(times):,.0f} ms"
        f" | {max(peak for _, peak in timings):,.0f} MiB |",
        flush=True,
    )


def values(folder: Path, count: int, chained: bool) -> Path:
    """Writes out each resource, so that reading the file is part of the work."""
    lines = ["mortise: 1", "resources:"]
    for number in range(count):
        value = f"${{{{ v{number - 1}.value }}}}" if chained and number else str(number)
        lines += [f"  v{number}:", "    type: value", "    with:", f"      value: {value}"]
    lines += ["outputs:", f"  last: ${{{{ v{count - 1}.value }}}}"]
    path = folder / f"{'chain' if chained else 'wide'}-{count}.yaml"
    path.write_text("\n".join(lines) + "\n")
    return path


def bench_values(folder: Path, count: int, chained: bool) -> None:
    blueprint = values(folder, count, chained)
    shape = f"{count:,} `value` resources, {'chained' if chained else 'wide'}"
    last = 0 if chained else count - 1
    report(
        f"`up` of {shape}",
        5,
        lambda number: mortise(folder, f"{blueprint.stem}-{number}", "up", blueprint, "--yes"),
        lambda it: it["outputs"] == {"last": last} and len(it["plan"]["changes"]) == count,
    )
    report(
        f"unchanged `plan` of {shape}",
        5,
        lambda number: mortise(folder, f"{blueprint.stem}-{number}", "plan", blueprint),
        lambda it: it["unchanged"] == count and not it["changes"],
    )


def main() -> None:
    # In the build folder, since a temporary one may be in memory, where fsync costs nothing.
    with tempfile.TemporaryDirectory(dir=REPOSITORY / "target") as name:
        folder = Path(name)
        cellar = REPOSITORY / "examples/cellar"
        print("| Work | Median | Range | Peak memory |\n|---|---|---|---|")
        for target in ("local", "aws"):

            def check(_: int, target: str = target) -> Timing:
                return mortise(folder, "check", "check", cellar, "--target", target)

            what = f"`check` of the cellar example for `{target}`"
            report(f"{what}, compiling its plugins", 1, check, lambda it: bool(it["ok"]))
            report(what, 21, check, lambda it: bool(it["ok"]))
        mortise(folder, "check", "check", values(folder, 1, chained=False))
        for count in (1_000, 10_000):
            for chained in (False, True):
                bench_values(folder, count, chained)
        huge = values(folder, 100_000, chained=False)
        report(
            "`plan` of 100,000 `value` resources",
            1,
            lambda _: mortise(folder, "huge", "plan", huge),
            lambda it: len(it["changes"]) == 100_000,
        )


if __name__ == "__main__":
    main()
