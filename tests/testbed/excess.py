"""Input that is past each limit. Each case writes its files, and gives the command's arguments."""

import json
import os
from collections.abc import Callable
from pathlib import Path

MIB = 1 << 20
CAPPED = ["prlimit", f"--as={1 << 30}"]
START = "mortise: 1\nresources:\n"
ON_A_BOX = START + "  box: { type: instance, with: { image: debian-12 } }\n"

Case = Callable[[Path], list[str]]


def written(text: Callable[[], str], name: str = "blueprint.yaml") -> Case:
    def write(folder: Path) -> list[str]:
        (folder / name).write_text(text())
        return ["check", name]

    return write


def value(text: str) -> str:
    return START + f"  it:\n    type: value\n    with:\n      value: {text}\n"


def aliases() -> str:
    levels = [f"&l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return value(f"[&l0 [a], {', '.join(levels)}]")


def listed() -> str:
    return START + "".join(f"  r{n}: {{type: value}}\n" for n in range(100_001))


def template() -> str:
    handle = {"Type": "AWS::CloudFormation::WaitConditionHandle"}
    return json.dumps({"Resources": {f"R{n}": handle for n in range(100_001)}})


def bundle(folder: Path) -> list[str]:
    (folder / "data").mkdir()
    for number in range(20):
        (folder / f"data/{number}").touch()
        os.truncate(folder / f"data/{number}", 15 * MIB)
    script = "  app: { type: script, on: box, with: { files: [data] } }\n"
    return written(lambda: ON_A_BOX + script)(folder)


def named_files(folder: Path) -> list[str]:
    arguments = bundle(folder)
    files = ", ".join(f"data/{number}" for number in range(20))
    blueprint = folder / "blueprint.yaml"
    blueprint.write_text(blueprint.read_text().replace("[data]", f"[{files}]"))
    return arguments


def modules(folder: Path) -> list[str]:
    (folder / "leaf.yaml").write_text(START + "  it: { type: value, count: 1000 }\n")
    return written(lambda: START + "  part: { blueprint: leaf.yaml, count: 1000 }\n")(folder)


def inventory(folder: Path) -> list[str]:
    (folder / "hosts").write_text("web[1:9999]-[1:9999]\n")
    return [*written(lambda: "mortise: 1\n")(folder), "--inventory", "hosts"]


CASES: dict[str, Case] = {
    "a file of 17 MiB": written(lambda: value("a" * 17 * MIB)),
    "a folder of 300 MiB": bundle,
    "files of 300 MiB, each named": named_files,
    "YAML nested 1,000,000 deep": written(lambda: value("[" * 10**6 + "]" * 10**6)),
    "JSON nested 1,000,000 deep": written(lambda: '{"mortise": ' + "[" * 10**6, "blueprint.json"),
    "an expression nested 100,000 deep": written(
        lambda: value("${{ " + "(" * 10**5 + "1" + ")" * 10**5 + " }}")
    ),
    "aliases that add 30 billion nodes": written(aliases),
    "a `count` of a billion": written(lambda: START + "  it: { type: value, count: 1000000000 }\n"),
    "100,001 resources written out": written(listed),
    "100,001 resources in a template": written(template, "stack.json"),
    "modules that make a million resources": modules,
    "an inventory of 100 million hosts": inventory,
}
