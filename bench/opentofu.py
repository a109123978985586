"""OpenTofu, offline, on a folder of its own."""

import json
from pathlib import Path
from typing import Any

from harness import TOOLS, Sample, timed
from testbed.product import Argument

PREFIX = TOOLS / "opentofu"
# Its default, and what its users raise that to.
SETTINGS = {"OpenTofu": [], "OpenTofu, `-parallelism=50`": ["-parallelism=50"]}


class OpenTofu:
    def __init__(self, folder: Path, configuration: dict[str, Any], flags: list[str]) -> None:
        folder.mkdir()
        (folder / "main.tf.json").write_text(json.dumps(configuration))
        self.state = folder / "terraform.tfstate"
        self.limit: float | None = None
        self._flags = flags
        self._run("init", f"-plugin-dir={PREFIX / 'plugins'}")

    def up(self, count: int) -> Sample:
        sample = self._run("apply", "-auto-approve", *self._flags)
        return sample.check(lambda it: f"Resources: {count} added" in it.stdout)

    def plan(self) -> Sample:
        return self._run("plan", *self._flags).check(lambda it: "No changes." in it.stdout)

    def down(self, count: int) -> Sample:
        sample = self._run("destroy", "-auto-approve", *self._flags)
        return sample.check(lambda it: f"Resources: {count} destroyed" in it.stdout)

    def _run(self, command: str, *args: str) -> Sample:
        words: list[Argument] = [PREFIX / "bin/tofu", command, "-no-color", "-input=false", *args]
        return timed(words, self.state.parent, {"TF_IN_AUTOMATION": "1"}, self.limit)
