"""The part of the Python and JavaScript SDKs that runs only in a component."""

import shutil
import socket

import pytest

from testbed.authoring import REPOSITORY, code_blocks

pytest_plugins = ["testbed.authoring_fixtures"]
pytestmark = pytest.mark.full

BLUEPRINT = """\
mortise: 1
inputs:
  scripts: { type: string, default: scripts }
  closed: { type: string, default: "" }
resources:
  machine: { type: instance, with: { image: debian-12, size: small } }
  it:
    type: probe
    on: machine
    with:
      scripts: ${{ inputs.scripts }}
      closed: ${{ inputs.closed }}
outputs:
  said: ${{ it.said }}
  kind: ${{ it.kind }}
"""
SCRIPT = 'sleep 1; printf "$WORD" >"$MORTISE_OUTPUTS"\n'


@pytest.mark.parametrize(("language", "suffix"), [("python", "py"), ("js", "js")])
def test_files_jobs_waits_logs_and_failures_cross_the_boundary(language, suffix, mortise, shell):
    mortise("plugin", "new", "probe", "--lang", language)
    project = mortise.folder / "probe"
    probe = REPOSITORY / f"plugins/sdk-{language}/tests/probe.{suffix}"
    shutil.copy(probe, project / f"src/plugin.{suffix}")
    set_up = code_blocks(project / "README.md")[0][1].splitlines()[0]
    shell(f"{set_up}\nmortise plugin build\nmortise plugin install probe.wasm --yes", project)
    mortise.write("lab/blueprint.yaml", BLUEPRINT)
    mortise.write("lab/scripts/job.sh", SCRIPT)

    [finding] = mortise.json("check", "lab")["diagnostics"]
    assert (finding["message"], finding["line"]) == (f"{len(SCRIPT)} bytes", 11)
    assert "../beyond" in mortise("check", "lab", "-i", "scripts=../beyond", status=1).output
    (mortise.folder / "lab/empty").mkdir()
    crash = mortise("check", "lab", "-i", "scripts=empty", status=1).output
    assert "IndexError" in crash or "TypeError" in crash
    assert "validate" in crash

    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        mortise("up", "lab", "-i", f"closed=http://127.0.0.1:{bound.getsockname()[1]}/", "--yes")
    assert mortise.json("outputs", "lab") == {"said": "waited", "kind": "transient"}
    assert "first call" in mortise("events", "lab").stdout
    mortise("down", "lab", "--yes")
