"""From `plugin new` to a deployed resource, by the commands that the docs give."""

import re
import time
from pathlib import Path

import pytest

from testbed.authoring import REPOSITORY, code_blocks

pytest_plugins = ["testbed.authoring_fixtures", "testbed.registry", "testbed.server_fixtures"]

SLOW = [pytest.param(it, marks=pytest.mark.full) for it in ("python", "js")]


@pytest.mark.parametrize("language", ["rust", *SLOW])
def test_a_new_plugin_is_built_tested_published_and_deployed_on_a_server(
    language, mortise, shell, registry, server, tmp_path, capsys
):
    project, started = mortise.folder / "jotter", time.monotonic()
    mortise("plugin", "new", "jotter", "--lang", language)
    assert not [path for path in project.rglob("*") if path.is_symlink()]
    first_steps = code_blocks(project / "README.md")[0][1]
    said = shell(first_steps.replace("jotter.wasm", "jotter.wasm --yes"), project)
    assert re.search(r"4 passed|pass 4", said)
    assert "jotter 0.1.0 conforms" in said

    repository = f"{registry.host}/team/jotter"
    mortise("plugin", "publish", "jotter/jotter.wasm", repository, "--yes")
    server.cli("plugin", "install", f"{repository}@^0.1", "--yes")
    blueprint = (project / "example/blueprint.yaml").read_text()
    server.admin.deploy("motd", blueprint, inputs={"greeting": "Grüß dich 🪵"})
    seconds, size = time.monotonic() - started, (project / "jotter.wasm").stat().st_size
    with capsys.disabled():
        print(f"\n{language}: {seconds:.0f} s from `plugin new` to deployed, {size >> 10} KiB")

    file = Path(server.cli("outputs", "motd", "--json").json()["location"])
    assert file.read_text() == "Grüß dich 🪵, world"
    server.cli("drift", "motd", "--exit-code")
    file.write_text("edited")
    assert "edited" in server.cli("drift", "motd", "--exit-code", status=1).stdout

    refused = blueprint.replace("motd.txt", "no/such/folder")
    server.admin.apply("refused", refused)
    [cause] = server.admin.settle("refused", "failed")["last_run"]["diagnostics"]
    assert "the machine refused `no/such/folder`" in cause["message"]

    registry.oras("pull", f"{repository}:0.1.0", "--output", tmp_path / "pulled")
    [pulled] = (tmp_path / "pulled").iterdir()
    assert pulled.read_bytes() == (project / "jotter.wasm").read_bytes()


def test_the_tutorial_can_be_followed_to_the_letter(mortise, shell, registry, monkeypatch):
    monkeypatch.setenv("REGISTRY", f"{registry.host}/team")
    folder, said = mortise.folder, ""
    for kind, text in code_blocks(REPOSITORY / "docs/plugins.md", section="Tutorial"):
        if kind == "diff":
            edit(folder / "src/lib.rs", text)
        else:
            said += shell(text, folder)
            folder = mortise.folder / "notes"

    for words in ("notes 0.1.0 conforms", "How many lines it has.", "vandalised"):
        assert words in said
    assert registry.oras("repo", "tags", f"{registry.host}/team/notes").split() == ["0.1.0"]


def edit(file, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(it[1:] for it in lines if it[0] != other) for other in "+-")
    assert file.read_text().count(old) == 1, old
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("language", ["rust", "python", "js"])
def test_a_project_gets_the_contract_and_nothing_of_this_repository(mortise, language):
    assert mortise.json("plugin", "new", "deep/down", "--lang", language)["name"] == "down"
    files = [path for path in (mortise.folder / "deep/down").rglob("*") if path.is_file()]
    [contract] = [path for path in files if path.name == "plugin.wit"]
    assert contract.read_text() == (REPOSITORY / "wit/plugin.wit").read_text()
    for path in files:
        assert not re.search(r"my-plugin|workspace = true", path.read_text()), path


@pytest.mark.parametrize("name", ["Notes", "my_notes", "1st", "notes-", "..", "mortise-sdk"])
def test_a_name_that_no_plugin_can_have_is_refused(mortise, name):
    assert mortise.json("plugin", "new", name, status=2)["error"]["help"]
    assert list(mortise.folder.iterdir()) == []


def test_new_leaves_a_folder_that_is_in_use_alone(mortise):
    mine = mortise.write("notes/README.md", "mine")
    assert "already exists" in mortise("plugin", "new", "notes", status=1).stderr
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


@pytest.mark.parametrize(
    ("language", "command"),
    [
        ("rust", "`rustup target add wasm32-wasip2`"),
        ("python", "pip install -r requirements.txt`"),
        ("js", "`npm install`"),
    ],
)
def test_a_missing_tool_comes_with_the_command_that_installs_it(
    mortise, language, command, tmp_path, monkeypatch
):
    mortise("plugin", "new", "notes", "--lang", language)
    monkeypatch.delenv("RUSTC", raising=False)
    bare = {"PATH": str(tmp_path / "nothing"), "XDG_CACHE_HOME": str(tmp_path / "nothing")}
    assert command in mortise("plugin", "build", "notes", status=1, env=bare).stderr


def test_build_says_why_a_folder_is_no_project(mortise):
    assert "mortise plugin new" in mortise("plugin", "build", status=1).stderr
    mortise.write("package.json", '{\n"name": }')
    assert "line 2" in mortise("plugin", "build", status=1).stderr
    mortise.write("Cargo.toml", "[workspace]")
    assert "no `package.name`" in mortise("plugin", "build", status=1).stderr


def test_a_compile_error_is_shown_and_leaves_stdout_to_the_answer(mortise, toolchains):
    mortise.write("Cargo.toml", '[package]\nname = "broken"\nedition = "2024"\n[workspace]')
    mortise.write("src/lib.rs", "fn broken() -> u8 { missing }")
    failed = mortise("plugin", "build", "--json", status=1, timeout=1800)
    assert failed.json()["error"]["kind"] == "invalid"
    assert "src/lib.rs:1" in failed.stderr
    assert not (mortise.folder / "broken.wasm").exists()
