"""A graph of scripts that sleep for known times, beside the longest path through it."""

import json
import random

from harness import Sample, Table, timed_mortise, workspace
from testbed.resources import instance, script

LAYERS, WIDTH = 5, 6


def main() -> None:
    chance, table = random.Random(1), Table()
    resources, ends = {"host": instance()}, dict[str, float]()
    for layer in range(LAYERS):
        for at in range(WIDTH):
            after = [f"s{layer - 1}_{it}" for it in chance.sample(range(WIDTH), 2)] if layer else []
            name, seconds = f"s{layer}_{at}", chance.randint(5, 30) / 10
            resources[name] = script(create=f"sleep {seconds}") | {"after": after}
            ends[name] = max((ends[it] for it in after), default=0) + seconds

    work, path = f"{len(ends)} scripts in {LAYERS} layers", max(ends.values())
    table.add(work, "its critical path", Sample(path, 0))
    with workspace() as mortise:
        file = mortise.write("graph.json", json.dumps({"mortise": 1, "resources": resources}))
        mortise("check", file)
        for number in range(3):
            sample = timed_mortise(mortise, "up", file, "--name", f"graph{number}", "--yes")
            table.add(work, "Mortise", sample.check(lambda it: it.seconds > path))
    table.print()
    print(f"longer by {table.median(work) / path - 1:.1%}")


if __name__ == "__main__":
    main()
