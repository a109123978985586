"""Holds a converted blueprint to its source."""

import tempfile
from collections.abc import Sequence
from copy import copy
from pathlib import Path

from testbed.deployment import Deployment
from testbed.product import Argument


def converted(stack: Deployment, *options: Argument) -> Deployment:
    """The same deployment, from a native blueprint in a folder of its own."""
    assert stack.file
    native, folder = copy(stack), Path(tempfile.mkdtemp(dir=stack.mortise.folder))
    stack.mortise("convert", stack.file, "--out", folder, *options)
    native.file = folder / "blueprint.yaml"
    return native


def assert_same_plan(source: Deployment, native: Deployment, inputs: Sequence[Argument]) -> None:
    plans = [stack.plan(*inputs) for stack in (source, native)]
    assert plans[0]["changes"], "there is nothing to compare"
    for part in ("changes", "outputs"):
        assert plans[1][part] == plans[0][part]
    graphs = [
        {
            each["name"]: (each["type"], {*each["depends_on"]})
            for each in stack.mortise.json("check", str(stack.file), *inputs, status=None)[
                "resources"
            ]
        }
        for stack in (source, native)
    ]
    assert graphs[1] == graphs[0]
