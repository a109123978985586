"""The CLI prints the same with `--server` as without."""

import re

import pytest

from testbed.blueprints import GREETING, MISTAKEN

pytest_plugins = ["testbed.server_fixtures"]

COMMANDS = """
list
target list
target show local
target show absent
target test local
plugin list
check blueprint.yaml
check mistaken.yaml
check blueprint.yaml --inputs wrong.yaml
up mistaken.yaml --name a --yes
status a
plan blueprint.yaml --name a
up blueprint.yaml --name a --yes -i who=first
up blueprint.yaml --name a --yes -i who=second
status a
outputs a
outputs a --reveal
drift a
heal a --yes
rollback a --yes
resume a --yes
cancel a --yes
history a
events a
list
down a --yes
status a
"""


def steady(text):
    """Without what differs between any two runs: times, durations, IDs and the caller's name."""
    for pattern in (
        r"\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d:\d\d:\d\d(\.\d+)?",
        r'[\d.]+ ?m?s\b|"milliseconds": ?\d+',
        r'sha256:\w+|"object": ?"\w+"',
    ):
        text = re.sub(pattern, "_", text)
    return re.sub(" +", " ", text)


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_every_command_prints_the_same_through_a_server(server, tmp_path, form):
    mortise = server.mortise
    mortise.write("blueprint.yaml", GREETING)
    mortise.write("mistaken.yaml", MISTAKEN)
    mortise.write("wrong.yaml", "\nwho: [1, 2]\n")
    embedded = {"MORTISE_HOME": str(tmp_path / "embedded"), "USER": "admin"}

    statuses = []
    for command in COMMANDS.strip().splitlines():
        here = mortise(*command.split(), *form, status=None, env=embedded)
        there = server.cli(*command.split(), *form, status=here.status)
        assert steady(there.stdout) == steady(here.stdout), command
        assert steady(there.stderr) == steady(here.stderr), command
        statuses.append(here.status)
    assert set(statuses) == {0, 1}
    server.admin.settle("a", "destroyed")


def test_resume_sends_the_mended_files_of_the_folder_that_this_token_deployed(server, gate):
    for name, text in gate.files.items():
        server.mortise.write(name, text)
    server.mortise.write("wait.sh", "#!/bin/sh\nexit 3\n")
    server.cli("up", "blueprint.yaml", "--name", "a", "--yes", status=1)
    server.mortise.write("wait.sh", "#!/bin/sh\n")
    server.cli("resume", "a", "--yes")


def test_the_cli_says_what_is_wrong_with_its_connection(server):
    assert "does not know that token" in server.cli("list", token="wrong", status=1).stderr
    assert "MORTISE_TOKEN" in server.mortise("list", "--server", server.url, status=1).stderr
    assert "not a server's URL" in server.mortise("list", "--server", "a:1", status=1).stderr
    assert "--server" in server.cli("backup", "copy.db", status=2).stderr
    server.stop()
    assert f"cannot reach {server.url}" in server.cli("list", status=1).stderr
