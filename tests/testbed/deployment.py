"""One deployment under test. Each `up` is held to its plan, and must leave nothing to do."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from testbed.product import Argument, Mortise, Process

Json = dict[str, Any]


def actions(plan: Json) -> dict[str, str]:
    return {change["resource"]: change["action"] for change in plan["changes"]}


def change(plan: Json, resource: str) -> Json:
    [found] = [each for each in plan["changes"] if each["resource"] == resource]
    return dict(found)


@dataclass(frozen=True)
class Run:
    report: Json
    events: list[Json]

    @property
    def planned(self) -> dict[str, str]:
        return actions(self.report["plan"])

    @property
    def errors(self) -> list[Json]:
        return list(self.report["run"]["diagnostics"])

    @property
    def steps(self) -> list[str]:
        """Each step that began, as `resource step`."""
        return [f"{each['resource']} {each['step']}" for each in self.of_kind("step_started")]

    def of_kind(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["kind"] == kind]

    def in_order(self, *steps: str) -> bool:
        """Whether each of these steps ended before the next began."""
        at = {(e["kind"], f"{e.get('resource')} {e.get('step')}"): e["number"] for e in self.events}
        # A type may have no `delete` step, and then only the deletion itself is an event.
        for event in self.of_kind("resource_done"):
            for kind in ("step_started", "step_done"):
                at.setdefault((kind, f"{event['resource']} {event['action']}"), event["number"])
        return all(at["step_done", one] < at["step_started", two] for one, two in pairwise(steps))

    def check_against_plan(self) -> None:
        done = {(each["resource"], each["action"]) for each in self.of_kind("resource_done")}
        planned = {(each["resource"], each["action"]) for each in self.report["plan"]["changes"]}
        planned = {each for each in planned if each[1] != "keep"}
        # The object that a new one takes the place of is deleted under the same name.
        old = {(name, "delete") for name, action in planned if action in ("replace", "create")}
        assert planned <= done <= planned | old, f"planned {planned}, and did {done}"
        touched = {step.rpartition(" ")[0] for step in self.steps}
        assert touched <= {name for name, _ in planned}, f"planned {planned}, and ran {self.steps}"


class Deployment:
    """Change `resources`, `inputs`, `outputs` and `policies`, and the next command sees them."""

    def __init__(self, mortise: Mortise, target: str, name: str = "shop") -> None:
        self.mortise = mortise
        self.target = target
        self.name = name
        self.resources: dict[str, Json] = {}
        self.inputs: dict[str, Json] = {}
        self.outputs: Json = {}
        self.policies: dict[str, Json] = {}
        # A blueprint on disk, to use in place of those.
        self.file: Path | None = None

    @property
    def source(self) -> list[Argument]:
        parts = {"inputs": self.inputs, "resources": self.resources, "outputs": self.outputs}
        parts |= {"policies": self.policies} if self.policies else {}
        text = json.dumps({"mortise": 1, **parts}, indent=2)
        file = self.file or self.mortise.write("blueprint.json", text)
        return [file, "--name", self.name, "--target", self.target]

    def plan(self, *args: Argument, status: int = 0) -> Any:
        return self.mortise.json("plan", *self.source, *args, status=status)

    def refusal(self, *args: Argument) -> Json:
        """The one error that stops its plan."""
        found = self.plan(*args, status=1)["diagnostics"]
        [error] = (each for each in found if each["severity"] == "error")
        return cast(Json, error)

    def up(self, *args: Argument, exactly: bool = True) -> Run:
        """With `exactly` off, the run may find less to do than its plan feared."""
        run = self._run("up", *self.source, *args)
        if exactly:
            run.check_against_plan()
        assert self.plan(*(arg for arg in args if arg != "--rollback"))["changes"] == []
        return run

    def failing_up(self, *args: Argument) -> Run:
        return self._run("up", *self.source, *args, status=1)

    def start_up(self, *args: Argument) -> Process:
        return self.mortise.spawn("up", *self.source, *args, "--yes")

    def adopt(self, **ids: str) -> Run:
        return self._run("import", *self.source, *(f"{name}={id}" for name, id in ids.items()))

    def run(self, command: str, *args: Argument, status: int = 0) -> Run:
        return self._run(command, self.name, *args, status=status)

    def down(self) -> Run:
        run = self.run("down")
        assert run.report["status"] == "destroyed"
        assert self.ask("status")["resources"] == []
        return run

    def ask(self, command: str, *args: Argument) -> Any:
        return self.mortise.json(command, self.name, *args)

    def states(self) -> dict[str, str]:
        return {each["name"]: each["status"] for each in self.ask("status")["resources"]}

    def made(self) -> dict[str, Json]:
        """Each resource's outputs."""
        return {each["name"]: each["outputs"] for each in self.ask("status")["resources"]}

    def _run(self, *args: Argument, status: int = 0) -> Run:
        report = self.mortise.json(*args, "--yes", status=status)
        assert "error" not in report, report
        return Run(report, self.ask("events", "--run", str(report["run"]["number"])))
