"""How soon `check` answers: beside cfn-lint, with an empty cache, and with many plugins."""

from harness import REPOSITORY, TOOLS, Sample, Table, runs, timed, timed_mortise, workspace
from testbed.components import variant
from testbed.product import Argument, Mortise

CELLAR = REPOSITORY / "examples/cellar"
TEMPLATE = REPOSITORY / "examples/cloudformation/mariadb.yaml"


def check(mortise: Mortise, *args: Argument, **env: str) -> Sample:
    sample = timed_mortise(mortise, "check", *args, **env)
    return sample.check(lambda it: it.json["ok"] and it.json["resources"])


def main() -> None:
    table = Table()
    with workspace() as mortise:
        for target in ("local", "aws"):
            work, args = f"the cellar for `{target}`", (CELLAR, "--target", target)
            for number in range(3):
                empty = str(mortise.folder / f"cache-{target}-{number}")
                sample = check(mortise, *args, MORTISE_CACHE=empty)
                table.add(f"{work}, with an empty cache", "Mortise", sample)
            check(mortise, *args)
            for _ in range(21):
                table.add(work, "Mortise", check(mortise, *args))

        work = "a CloudFormation template"
        check(mortise, TEMPLATE, "--target", "aws")
        for _ in range(21):
            table.add(work, "Mortise", check(mortise, TEMPLATE, "--target", "aws"))
        lint: list[Argument] = [TOOLS / "cfn-lint/bin/cfn-lint", "--non-zero-exit-code", "none"]
        lint += ["--format", "json", "--template"]
        broken = TEMPLATE.read_text().replace("InstanceType:", "InstanceTyp:")
        found = timed([*lint, mortise.write("broken.yaml", broken)], mortise.folder, {})
        found.check(lambda it: "InstanceTyp" in it.stdout)
        for _ in runs(7):
            sample = timed([*lint, TEMPLATE], mortise.folder, {})
            table.add(work, "cfn-lint", sample.check(lambda it: isinstance(it.json, list)))

        (mortise.home / "plugins").mkdir()
        for number in range(50):
            name = f"p{number:05}"
            renamed = variant("puppet", name).replace(b"puppet", name.encode())
            (mortise.home / f"plugins/{name}.wasm").write_bytes(renamed)
        listed = mortise.json("plugin", "list")
        assert sum(not it["built_in"] for it in listed["plugins"]) == 50, listed["diagnostics"]
        for _ in range(21):
            table.add("the cellar for `local`, with 50 plugins", "Mortise", check(mortise, CELLAR))
    table.print()


if __name__ == "__main__":
    main()
