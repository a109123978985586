"""A blueprint for target `local` whose run stays under way until the test lets it end."""

from pathlib import Path

from testbed.waiting import wait_for

BLUEPRINT = """\
mortise: 1
resources:
  host: { type: instance, with: { image: debian-12, size: small } }
  job: { type: script, on: host, with: { create: wait.sh } }
"""


class Gate:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._arrivals = folder / "arrivals"
        self._arrivals.touch()
        self._open = folder / "open"
        script = (
            f"#!/bin/sh\necho >>'{self._arrivals}'\n"
            f"until [ -e '{self._open}' ]; do sleep 0.05; done\necho through the gate\n"
        )
        self.files = {"blueprint.yaml": BLUEPRINT, "wait.sh": script}

    @property
    def arrivals(self) -> int:
        """How many times the script has started."""
        return len(self._arrivals.read_text())

    def wait(self) -> None:
        wait_for(lambda: self.arrivals, "the script to reach the gate", timeout=120)

    def open(self) -> None:
        self._open.touch()
