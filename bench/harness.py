"""Timing whole commands, and printing them side by side. `scripts/bench.sh` runs each benchmark."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbed.product import Argument, Mortise

REPOSITORY = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("MORTISE_BIN", REPOSITORY / "target/release/mortise")).resolve()
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise"
# Whatever takes longer than this, in all its runs so far, is not run again.
SECONDS_EACH = 20


@contextmanager
def workspace() -> Iterator[Mortise]:
    """In the build folder, since a temporary one may be in memory, where fsync costs nothing."""
    with tempfile.TemporaryDirectory(prefix="bench-", dir=REPOSITORY / "target") as name:
        home, folder = Path(name, "home"), Path(name, "work")
        home.mkdir()
        folder.mkdir()
        cache = Path(os.environ.get("MORTISE_CACHE") or Path(name, "cache"))
        with closing(Mortise(BINARY, home, cache, folder)) as mortise:
            yield mortise


@dataclass
class Sample:
    seconds: float
    # Of the largest process. None if it was stopped at the time limit.
    peak_mib: float | None
    stdout: str = ""
    calls: int | None = None

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def check(self, did_the_work: Callable[["Sample"], object]) -> "Sample":
        if self.peak_mib is not None and not did_the_work(self):
            raise SystemExit(f"the work was not done:\n{self.stdout[-2000:]}")
        self.stdout = ""
        return self


def timed(
    command: list[Argument], cwd: Path, env: Mapping[str, str], limit: float | None = None
) -> Sample:
    """GNU time stands between, since a child's peak starts from the size of its parent."""
    with tempfile.NamedTemporaryFile("r") as peak:
        began = time.perf_counter()
        child = subprocess.Popen(
            ["time", "--format=%M", f"--output={peak.name}", *command],
            cwd=cwd,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            stdout, stderr = child.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.communicate()
            return Sample(time.perf_counter() - began, None)
        seconds = time.perf_counter() - began
        if child.returncode != 0:
            raise SystemExit(f"{command} failed:\n{stdout[-2000:]}{stderr[-2000:]}")
        return Sample(seconds, int(peak.read()) / 1024, stdout)


def timed_mortise(mortise: Mortise, *args: Argument, **env: str) -> Sample:
    return timed([mortise.binary, *args, "--json"], mortise.folder, mortise.env | env)


def runs(most: int) -> Iterator[int]:
    began = time.monotonic()
    for number in range(most):
        yield number
        if time.monotonic() - began > SECONDS_EACH:
            return


def spell(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


@dataclass
class Table:
    """The first tool to do a piece of work is the one that the others are divided by."""

    samples: dict[str, dict[str, list[Sample]]] = field(default_factory=dict)

    def add(self, work: str, tool: str, sample: Sample) -> None:
        self.samples.setdefault(work, {}).setdefault(tool, []).append(sample)

    def median(self, work: str, tool: str = "Mortise") -> float:
        return statistics.median(it.seconds for it in self.samples[work][tool])

    def print(self) -> None:
        columns = ["Work", "Tool", "Runs", "Median", "Range", "Ratio", "Peak memory", "API calls"]
        print("", " | ".join(columns), "|".join(["---"] * len(columns)), sep="\n")
        for work, tools in self.samples.items():
            first = next(iter(tools))
            for tool, samples in tools.items():
                times, median = [it.seconds for it in samples], self.median(work, tool)
                peaks = [it.peak_mib for it in samples if it.peak_mib is not None]
                calls = [it.calls for it in samples if it.calls is not None]
                over = "" if peaks else "over "
                row = [
                    work if tool == first else "",
                    tool,
                    str(len(samples)),
                    over + spell(median),
                    f"{spell(min(times))} to {spell(max(times))}" if len(times) > 1 else "",
                    f"{over}{median / self.median(work, first):.3g}" if tool != first else "",
                    f"{max(peaks):,.0f} MiB" if peaks else "",
                    f"{statistics.median(calls):.0f}" if calls else "",
                ]
                print(" | ".join(row), flush=True)
