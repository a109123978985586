"""The engine's own cost: resources that do nothing, beside OpenTofu's `terraform_data`."""

import json
from pathlib import Path
from typing import Any

from harness import Table, runs, timed_mortise, workspace
from opentofu import SETTINGS, OpenTofu
from testbed.product import Mortise

# The peer is stopped once it has taken this many times as long, and no sooner than these seconds.
PATIENCE, LEAST_LIMIT = 25, 40


def blueprint(mortise: Mortise, count: int, chained: bool) -> Path:
    """Writes out each resource, so that reading the file is part of the work."""
    lines = ["mortise: 1", "resources:"]
    for number in range(count):
        value = f"${{{{ v{number - 1}.value }}}}" if chained and number else str(number)
        lines += [f"  v{number}:", "    type: value", "    with:", f"      value: {value}"]
    lines += ["outputs:", f"  last: ${{{{ v{count - 1}.value }}}}"]
    return mortise.write(f"{'chain' if chained else 'wide'}-{count}.yaml", "\n".join(lines) + "\n")


def configuration(count: int, chained: bool) -> dict[str, Any]:
    def given(number: int) -> object:
        return f"${{terraform_data.v{number - 1}.output}}" if chained and number else number

    return {"resource": {"terraform_data": {f"v{n}": {"input": given(n)} for n in range(count)}}}


def applied_state(count: int, chained: bool) -> str:
    """What an `apply` that was stopped would have left, so that `plan` can still be timed."""

    def resource(number: int) -> dict[str, Any]:
        value = {"value": 0 if chained else number, "type": "number"}
        made = {"id": str(number), "input": value, "output": value, "triggers_replace": None}
        return {
            "mode": "managed",
            "type": "terraform_data",
            "name": f"v{number}",
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [{"schema_version": 0, "attributes": made}],
        }

    resources = [resource(number) for number in range(count)]
    return json.dumps({"version": 4, "serial": 1, "lineage": "bench", "resources": resources})


def compare(table: Table, mortise: Mortise, count: int, chained: bool) -> None:
    file, last = blueprint(mortise, count, chained), 0 if chained else count - 1
    shape = f"{count:,}, {'chained' if chained else 'wide'}"
    up, plan = f"`up` of {shape}", f"unchanged `plan` of {shape}"
    for number in runs(5):
        home = f"{file}-{number}"
        sample = timed_mortise(mortise, "up", file, "--yes", MORTISE_HOME=home)
        table.add(up, "Mortise", sample.check(lambda it: it.json["outputs"] == {"last": last}))
        sample = timed_mortise(mortise, "plan", file, MORTISE_HOME=home)
        table.add(plan, "Mortise", sample.check(lambda it: it.json["unchanged"] == count))
    for tool, flags in SETTINGS.items():
        for number in runs(3):
            folder = Path(f"{file}-tofu-{len(flags)}-{number}")
            tofu = OpenTofu(folder, configuration(count, chained), flags)
            tofu.limit = max(LEAST_LIMIT, PATIENCE * table.median(up))
            table.add(up, tool, sample := tofu.up(count))
            if sample.peak_mib is None:
                tofu.state.write_text(applied_state(count, chained))
            tofu.limit = max(LEAST_LIMIT, PATIENCE * table.median(plan))
            table.add(plan, tool, tofu.plan())


def main() -> None:
    table = Table()
    with workspace() as mortise:
        mortise("check", blueprint(mortise, 1, chained=False))
        for count in (1_000, 10_000):
            for chained in (False, True):
                compare(table, mortise, count, chained)
        huge = blueprint(mortise, 100_000, chained=False)
        for _ in range(3):
            sample = timed_mortise(mortise, "plan", huge)
            sample.check(lambda it: len(it.json["changes"]) == 100_000)
            table.add("`plan` of 100,000 new ones", "Mortise", sample)
    table.print()


if __name__ == "__main__":
    main()
