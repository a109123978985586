"""Kills the binary at random moments of a deployment's life, and audits each recovery."""

import random
import signal
import time
from collections import Counter
from typing import Any

from testbed.audit import Cloud, audit, every_type
from testbed.deployment import Deployment
from testbed.ledger import Ledger
from testbed.product import Argument
from testbed.resources import Json, address, firewall, instance, script

STEPS = ("create", "configure", "start", "stop", "delete")
UPDATES = ("edit", "resize", "replace")

RESTART = ["1 stop", "2 configure", "2 start"]
LINES = {
    "up": ["1 create", "1 configure", "1 start"],
    "edit": RESTART,
    "resize": RESTART,
    "replace": ["2 create", "2 configure", "2 start", "1 stop", "1 delete"],
    "down": ["2 stop", "2 delete"],
}
"""What the script writes in each phase: the blueprint's version, and the step."""


class Campaign:
    """A life is `up`, one of the updates and `down`, and each of them is a target for a kill."""

    def __init__(
        self, shop: Deployment, cloud: Cloud, ledger: Ledger, seed: int, over_ssh: bool
    ) -> None:
        self.tally: Counter[str] = Counter()
        self._shop = shop
        self._cloud = cloud
        self._ledger = ledger
        self._over_ssh = over_ssh
        self._random = random.Random(seed)
        self._seconds: dict[str, float] = {}
        self._last_run = 0

    def run(self, kills: int) -> None:
        """The first life is left alone, to learn how long each phase takes."""
        while self.tally["kills"] < kills:
            self._cloud.log.clear()
            for phase in ("up", self._random.choice(UPDATES), "down"):
                if not self._phase(phase, spare=self.tally["kills"] >= kills):
                    break
            self._ledger.clear()

    def _phase(self, phase: str, spare: bool) -> bool:
        """Says whether the deployment is still there."""
        shop, before = self._shop, len(self._ledger.lines)
        command: list[Argument] = ["down", shop.name]
        if phase != "down":
            shop.resources = self._blueprint(phase)
            command = ["up", *shop.source]
        kind = "update" if phase in UPDATES else phase
        torn_down = False
        if self._attempt(kind, command, spare):
            recovery = self._recovery(command)
            torn_down = recovery[0] == "down" and phase != "down"
            self.tally.update(["kills", f"in {kind}", f"then {recovery[0]}"])
            if self._random.random() < 0.2 and self._attempt(kind, recovery, again=True):
                self.tally["recoveries killed too"] += 1
            shop.mortise(*recovery, "--yes")

        gone = torn_down or phase == "down"
        audit(shop, self._cloud, {} if gone else shop.resources)
        self._last_run = shop.ask("status")["last_run"]["number"]
        lines = self._ledger.lines
        assert len(lines) == len(set(lines)), f"a script ran twice: {lines}"
        if not torn_down:
            assert sorted(lines[before:]) == sorted(LINES[phase]), lines
        return not gone

    def _attempt(
        self, kind: str, command: list[Argument], spare: bool = False, again: bool = False
    ) -> bool:
        """Says whether a kill met a live process. If none did, the command has succeeded."""
        process = self._shop.mortise.spawn(*command, "--yes")
        # Until it has printed its plan it changes nothing, so few kills are spent on that.
        early = self._random.random() < 0.1
        while not early and process.running and not process.output:
            time.sleep(0.005)
        began, delay = time.monotonic(), self._random.random() * self._seconds.get(kind, 0)
        if delay and not spare:
            while process.running and time.monotonic() < began + delay:
                time.sleep(0.005)
            result = process.kill()
        else:
            result = process.wait()
        if result.status == -signal.SIGKILL:
            print(f"killed {command[0]} ({kind}) at {delay:.3f} s: {result.stdout[-100:]!r}")
            # The window creeps outwards until a kill misses, so it covers the slowest run's end.
            self._seconds[kind] *= 1.04
            return True
        result.expect(0)
        if not again:
            self._seconds[kind] = time.monotonic() - began
        return False

    def _recovery(self, command: list[Argument]) -> list[Argument]:
        status = self._shop.mortise.json("status", self._shop.name, status=None)
        if "error" in status:
            assert (status["error"]["kind"], self._last_run) == ("not-found", 0), status
        if "error" in status or status["last_run"]["number"] == self._last_run:
            self.tally["before the run was recorded"] += 1
            return command
        assert status["status"] in ("interrupted", "ready", "destroyed"), status
        assert status["holder"] is None
        return ["down" if self._random.random() < 0.25 else "resume", self._shop.name]

    def _blueprint(self, phase: str) -> dict[str, Json]:
        version = "1" if phase == "up" else "2"
        machine: dict[str, Any] = {
            "size": "medium" if phase == "resize" else "small",
            "image": "ubuntu-24.04" if phase == "replace" else "debian-12",
        }
        steps = {step: self._ledger.script(f"$VERSION {step}") for step in STEPS}
        resources = {
            **every_type(
                8080 + int(version), size_gb=int(version), tags={"version": version}, **machine
            ),
            "app": script("host" if self._over_ssh else "folder", {"VERSION": version}, **steps),
        }
        if not self._over_ssh:
            resources["folder"] = {**instance(**machine), "target": "local"}
        if phase == "edit":
            resources |= {"more_rules": firewall(443), "spare_ip": address()}
        return resources
