"""What became of each template, as the tables in docs/templates.md."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from testbed.corpus import EXPECTED

NAMES = {"cloudformation": "CloudFormation", "hot": "HOT", "cloudify": "Cloudify"}
START, END = "<!-- results -->\n", "<!-- end of results -->\n"


@dataclass
class Results:
    # By path: the targets on which it went up and down.
    deployed: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # By path: the types that no plugin offers.
    missing: dict[str, set[str]] = field(default_factory=dict)
    # By path: why it did not go up, though no type is missing.
    refused: dict[str, str] = field(default_factory=dict)
    tried: set[tuple[str, str]] = field(default_factory=set)

    def tables(self) -> str:
        return "\n".join([self._counts(), self._refusals(), self._missing_types()])

    def _counts(self) -> str:
        def row(name: str, paths: set[str]) -> list[object]:
            up = [self.deployed[path] for path in paths - {*self.refused} if path in self.deployed]
            on = [sum(target in each for each in up) for target in ("aws", "openstack", "local")]
            lacking = len(paths & {*self.missing})
            return [name, len(paths), lacking, len(paths & {*self.refused}), len(up), *on]

        rows = [
            row(name, {path for path, it in EXPECTED.items() if it["format"] == format})
            for format, name in NAMES.items()
        ]
        head = ["Format", "Files", "Lack a type", "Held back", "Up and down"]
        head += ["on `aws`", "on `openstack`", "on `local`"]
        return _table(head, [*rows, row("All", {*EXPECTED})])

    def _refusals(self) -> str:
        rows: list[list[object]] = [[f"`{it}`", why] for it, why in sorted(self.refused.items())]
        return "### Held back\n\n" + _table(["File", "Why"], rows)

    def _missing_types(self) -> str:
        by_count = defaultdict(list)
        for name, count in Counter(it for each in self.missing.values() for it in each).items():
            by_count[count].append(f"`{name}`")
        ordered = sorted(by_count.items(), reverse=True)
        rows: list[list[object]] = [[count, ", ".join(sorted(names))] for count, names in ordered]
        return "### Missing types\n\n" + _table(["Files that use each", "Types"], rows)


def _table(head: list[str], rows: list[list[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(map(str, cells))} |\n"

    return line(head) + "|---" * len(head) + "|\n" + "".join(map(line, rows))
