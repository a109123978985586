"""Mistakes that `check` finds with no network, each beside its mended twin.

A case in `mistakes/` maps file names to their texts, in which `{U+00A0}` stands for that character.
`mend` is `--fix`, or a map of what to replace in them. It may have `target` and `arguments` too.
"""

import json
import re
import subprocess
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from conftest import REPOSITORY
from testbed.snapshots import expect_complete, expect_snapshot

CASES = sorted((Path(__file__).parent / "mistakes").glob("*.yaml"))
EXAMPLES = REPOSITORY / "examples"
OPEN_SSH = """mortise: 1
resources:
  rules:
    type: firewall
    with:
      ingress:
        - { port: 22 }
        - { port: 70000-1 }
"""


def write(mortise, files):
    for name, text in files.items():
        spelt = re.sub(r"\{U\+(\w{4})\}", lambda point: chr(int(point[1], 16)), text)
        mortise.write(name, "").write_bytes(spelt.encode())


def codes(mortise, *args):
    return [it["code"] for it in mortise.json("check", *args, status=None)["diagnostics"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_mistake_is_named_and_its_twin_is_clean(case, mortise, cloud):
    files = yaml.safe_load(case.read_text())
    mend, target = files.pop("mend"), files.pop("target", "aws")
    source = ["blueprint.yaml", "--target", target, *files.pop("arguments", [])]
    write(mortise, files)
    expect_snapshot(case.stem, mortise("check", *source, status=None).stderr)
    report = mortise.json("check", *source, status=None)
    expect_complete(report["diagnostics"])
    assert cloud.log == []
    if not report["ok"]:
        refusal = mortise.json("up", *source, "--yes", status=1)
        assert report["diagnostics"][0] in refusal["diagnostics"]
        assert cloud.log == []

    if mend == "--fix":
        mortise("check", *source, "--fix")
    else:
        for old, new in mend.items():
            files = {name: text.replace(old, new) for name, text in files.items()}
        write(mortise, files)
    assert codes(mortise, *source) == []


def blueprints():
    mark = re.compile("^(mortise|heat_template_version|tosca_definitions_version|Resources):", re.M)
    files = [it for it in EXAMPLES.glob("*/*.yaml") if mark.search(it.read_text())]
    return sorted(it for it in files if it.name not in ("types.yaml", "two-clouds.yaml"))


@pytest.mark.parametrize("target", ["aws", "openstack"])
def test_the_examples_give_no_warning(mortise, target):
    assert len(blueprints()) > 8
    for file in [*blueprints(), EXAMPLES / "cellar/two-clouds.yaml"]:
        assert codes(mortise, file, "--target", target) == [], file
    assert codes(mortise, EXAMPLES / "cellar") == []


def test_fix_keeps_a_files_mode_and_its_binary_tail(mortise):
    case = yaml.safe_load((CASES[0].parent / "script-with-crlf-and-bom.yaml").read_text())
    write(mortise, {"blueprint.yaml": case["blueprint.yaml"]})
    script, tail = mortise.folder / "install.sh", b"\x1f\x8b\x08\0\r\n\0\r\n"
    script.write_bytes(b"#!/bin/sh\r\n# caf\xe9\r\nexit\r\n" + tail)
    script.chmod(0o750)
    assert "mended install.sh: line-endings" in mortise("check", ".", "--fix").stderr
    assert script.read_bytes() == b"#!/bin/sh\n# caf\xe9\nexit\n" + tail
    assert script.stat().st_mode & 0o777 == 0o750


def test_fix_leaves_alone_what_it_would_break(mortise):
    text = 'mortise: 1\nresources:\n  id: { type: value, with: { value: "\u201ca\u201d" } }\n'
    file = mortise.write("blueprint.yaml", text)
    assert codes(mortise, file, "--fix") == ["pasted-character"] * 2
    assert file.read_text() == text


def test_a_comment_silences_just_its_own_warning_on_its_own_line(mortise):
    def found(old, new):
        return codes(mortise, mortise.write("blueprint.yaml", OPEN_SSH.replace(old, new)))

    both = ["open-to-world", "bad-rule"]
    assert found("22 }", "22 } # mortise: allow(other, open-to-world)") == ["bad-rule"]
    assert found("ingress:", "ingress:\n        # mortise: allow(open-to-world)") == ["bad-rule"]
    assert found("ingress:", "ingress: # mortise: allow(open-to-world)") == both
    assert found("22 }", "22 } # mortise: allow(port-closed)") == both
    assert found("-1 }", "-1 } # mortise: allow(bad-rule)") == both
    assert "silences only warnings" in mortise("check", ".", status=1).stderr


def test_sarif_has_each_diagnostic_with_its_place_and_its_page(mortise):
    mortise.write("my shop/blueprint.yaml", OPEN_SSH)
    log = mortise("check", "my shop", "--sarif", status=1).json()
    [run] = log["runs"]
    assert log["version"] == "2.1.0"
    assert [it["level"] for it in run["results"]] == ["warning", "error"]
    first = run["results"][0]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20shop/blueprint.yaml"},
        "region": {"startLine": 7, "startColumn": 19, "endColumn": 21},
    }
    rule = run["tool"]["driver"]["rules"][first["ruleIndex"]]
    assert rule["help"]["text"] == mortise.json("explain", first["ruleId"])["text"]


def test_the_schema_takes_the_examples_and_refuses_slips(mortise):
    schema = mortise("schema").json()
    assert jsonschema_rs.meta.is_valid(schema)
    validator = jsonschema_rs.validator_for(schema)

    def load(text):
        # PyYAML takes the key `on` for true.
        return json.loads(json.dumps(yaml.safe_load(text)).replace('"true":', '"on":'))

    native = [it.read_text() for it in blueprints() if "\nmortise: 1" in "\n" + it.read_text()]
    assert len(native) > 4
    for text in native:
        validator.validate(load(text))
    for right, slip in [("ingress", "ingres"), ("firewall", "firewal"), ("with", "properties")]:
        assert not validator.is_valid(load(OPEN_SSH.replace(right, slip)))
    assert not validator.is_valid(load(OPEN_SSH.replace("port: 22", "protocol: smtp")))


def test_every_code_has_a_page(mortise):
    files = ["git", "ls-files", "host/*.rs", "plugins/*.rs", ":!*test*", ":!plugins/templates"]
    listed = subprocess.run(files, cwd=REPOSITORY, capture_output=True, text=True, check=True)
    source = "".join((REPOSITORY / name).read_text() for name in listed.stdout.split())
    making = r'(?:::error|::warning|\.error|Finding::of|\.coded|\.check|\bfinding)\(\s*"([a-z-]+)"'
    used = set(re.findall(making, source))
    pages = re.findall("^### (.*)", (REPOSITORY / "docs/diagnostics.md").read_text(), re.M)
    assert len(used) > 100
    assert used - set(pages) == set()
    assert [code for code in pages if f'"{code}"' not in source] == []

    assert "ingress rule" in mortise("explain", "port-closed").stdout
    assert "did you mean `port-closed`?" in mortise("explain", "port-close", status=1).stderr
