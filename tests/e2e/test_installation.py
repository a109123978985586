"""What a new user meets first: the README, `init`, `doctor` and the package."""

import os
import re
import shlex
import subprocess
import tarfile
from collections import Counter
from urllib.request import urlopen

import pytest

from conftest import REPOSITORY
from testbed.authoring import blocks_in
from testbed.server import Server


def test_every_command_in_the_readme_does_what_it_says(mortise):
    [blueprint] = blocks_in("yaml", REPOSITORY / "README.md")
    mortise.write("web.yaml", blueprint)
    lines = "".join(blocks_in("sh", REPOSITORY / "README.md")).splitlines()
    ran = []
    for program, *args in (shlex.split(line, comments=True) for line in lines if line):
        if program == "make":
            # It would build, and run this test. `test_cellar.py` runs the demo's own script.
            subprocess.run(["make", "--dry-run", *args], cwd=REPOSITORY, check=True)
            continue
        assert program == "mortise", f"nothing here runs `{program}`"
        ran.append(args[0])
        if args[0] == "serve":
            server = Server(mortise).start(*args[1:], local=False)
            assert "<title>Mortise" in server.stranger.send("GET", "/").text
            continue
        printed = mortise(*args).stdout
        if args[0] == "outputs":
            with urlopen(re.search(r"http://\S+", printed)[0], timeout=10) as page:
                assert b"Directory listing" in page.read()
    assert ran == ["check", "up", "outputs", "down", "serve"]


def test_the_commands_that_init_prints_work_and_it_overwrites_nothing(mortise):
    printed = mortise("init", "hello").stdout
    assert mortise.json("check", "hello")["diagnostics"] == []
    commands = re.findall(r"^\s+mortise (.+?)  ", printed, re.MULTILINE)
    said = [mortise(*command.split(), "--yes").stdout for command in commands]
    assert len(said) == 3 and "Hello, world" in said[1]
    assert "exists already" in mortise("init", "hello", status=1).stderr


def test_doctor_passes_a_new_home_and_names_what_is_wrong_with_another(mortise):
    def found(status):
        checks = mortise.json("doctor", status=status)["checks"]
        wrong = (it for it in checks if it["status"] in ("warning", "failed"))
        return {it["check"]: it["found"] for it in wrong if it["check"] != "disk"}

    assert found(0) == {}
    assert not (mortise.home / "store.db").exists()
    mortise("init")
    mortise("up", "blueprint.yaml", "--name", "a", "--yes")
    (mortise.home / "key").chmod(0o644)
    (mortise.home / "plugins").mkdir(exist_ok=True)
    (mortise.home / "plugins/half.wasm").write_text("not a component")
    wrong = found(1)
    assert "other users" in wrong["key"] and "half.wasm" in wrong["plugins"]
    (mortise.home / "key").unlink()
    assert "key" in found(1)["store"]
    (mortise.home / "config.toml").write_text("\n[limits]\nresorces = 1\n")
    assert "line 3" in found(1)["settings"]


def test_the_reference_of_the_types_is_what_the_plugins_say(mortise):
    """`UPDATE_SNAPSHOTS=1` writes it anew."""
    folder = REPOSITORY / "docs/types"
    names = [it["name"] for it in mortise.json("plugin", "list")["plugins"]]
    pages = {f"{name}.md": mortise("plugin", "docs", name).stdout for name in names}
    if os.environ.get("UPDATE_SNAPSHOTS"):
        for name, page in pages.items():
            (folder / name).write_text(page)
    assert {path.name: path.read_text() for path in folder.iterdir()} == pages


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        slugs = Counter(re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in titles)
        return {*slugs, *(f"{it}-{n}" for it, count in slugs.items() for n in range(1, count))}

    broken = []
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            to = page.parent / path if path else page
            if not to.exists() or (anchor and anchor not in anchors(to)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.full
def test_the_package_installs_and_an_ordinary_user_deploys_the_cellar(
    mortise, plain_machines, tmp_path
):
    subprocess.run([REPOSITORY / "scripts/dist.sh", mortise.binary, tmp_path / "dist"], check=True)
    [package], [archive] = (list(tmp_path.glob(f"dist/*.{end}")) for end in ("deb", "tar.gz"))
    with tarfile.open(archive) as packed:
        names = {name.partition("/")[2] for name in packed.getnames()}
    assert {"bin/mortise", "share/man/man1/mortise-up.1.gz"} <= names

    machine = plain_machines.start_plain()
    machine.put(package, "/tmp/mortise.deb")
    machine.run("! command -v cargo && dpkg --install /tmp/mortise.deb && useradd -m ordinary")

    def as_user(command, user="ordinary"):
        line = shlex.join(["su", "--login", "--shell", "/bin/bash", "--command", command, user])
        return machine.run(line, timeout=300).stdout

    assert "built in" in as_user("mortise doctor")
    as_user("mortise up /usr/share/mortise/examples/cellar --yes")
    url = re.search(r"http://\S+", as_user("mortise outputs cellar"))[0]
    assert "Clos du Tenon" in as_user(f"curl --silent --fail {url}")
    as_user("mortise down cellar --yes")

    completing = "COMP_WORDS=(mortise doc); COMP_CWORD=1; _mortise mortise doc mortise"
    completions = "/usr/share/bash-completion/completions/mortise"
    assert as_user(f". {completions}; {completing}; echo $COMPREPLY") == "doctor\n"

    as_user("MORTISE_HOME=~ mortise token create first --role administrator --yes", "mortise")
    machine.run("dpkg --purge mortise && test -s /var/lib/mortise/key && ! command -v mortise")
