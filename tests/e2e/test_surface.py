"""The commands, exit statuses and JSON that scripts rely on."""

import json
import os
import pty
import subprocess

import pytest

from testbed.resources import address, ref, value

MISTAKES = """\
mortise: 1
resources:
  host:
    type: instance
    with: { image: debian-12, sise: small }
  label:
    type: value
    with:
      value: ${{ hots.id }}
  hen: { type: value, with: { value: "${{ egg.value }}" } }
  egg: { type: value, with: { value: "${{ hen.value }}" } }
"""


def test_one_check_reports_every_mistake_with_its_line_and_a_suggestion(mortise):
    mortise.write("shop.yaml", MISTAKES)
    report = mortise.json("check", "shop.yaml", status=1)
    assert report["ok"] is False
    found = [(each["code"], each["line"]) for each in report["diagnostics"]]
    assert found == [("unknown-property", 5), ("unknown-reference", 9), ("cycle", 10)]
    for each, suggestion in zip(report["diagnostics"], ["`size`", "`host`", "`egg`"], strict=True):
        assert each.keys() >= {"severity", "code", "message", "help", "file", "line", "column"}
        assert suggestion in each["help"]
    assert "shop.yaml:5:31" in mortise("check", "shop.yaml", status=1).stderr
    mortise("up", "shop.yaml", "--yes", status=1)
    assert mortise.json("list", "--all") == []


def test_check_lists_the_resources_even_if_a_type_is_unknown(shop, mortise):
    shop.resources = {"a": {"type": "valeu"}, "b": value(ref("a.value"))}
    report = mortise.json("check", shop.source[0], status=1)
    [found] = report["diagnostics"]
    assert (found["code"], found["severity"]) == ("unknown-type", "error")
    assert "`value`" in found["help"]
    assert isinstance(report["format"], str)
    assert report["resources"] == [
        {"name": "a", "type": "valeu", "source_type": "valeu", "depends_on": []},
        {"name": "b", "type": "value", "source_type": "value", "depends_on": ["a"]},
    ]


def test_an_input_with_no_value_is_unknown_to_check_and_an_error_to_up(shop, mortise):
    shop.inputs = {"n": {"type": "integer", "max": 3}}
    shop.resources = {"a": value(ref("index"), count=ref("inputs.n"))}
    assert mortise.json("check", shop.source[0])["ok"] is True
    assert "-i n=VALUE" in mortise("up", *shop.source, "--yes", status=1).stderr
    for bad in ("n=4", "n=many", "m=1"):
        assert mortise.json("check", shop.source[0], "-i", bad, status=1)["diagnostics"]


def test_a_flag_wins_over_a_later_file_and_that_over_an_earlier_one(shop, mortise):
    shop.inputs = {name: {"type": "string", "default": "default"} for name in "abcd"}
    shop.outputs = {name: ref(f"inputs.{name}") for name in "abcd"}
    mortise.write("one.yaml", "{a: one, b: one, c: one}")
    mortise.write("two.json", '{"a": "two", "b": "two"}')
    shop.up("-i", "a=flag", "--inputs", "one.yaml", "--inputs", "two.json")
    assert shop.ask("outputs") == {"a": "flag", "b": "two", "c": "one", "d": "default"}


def test_digits_with_a_leading_zero_stay_as_they_were_written(mortise):
    mortise.write(
        "zip.yaml",
        "mortise: 1\n"
        "inputs: { code: { type: string, default: 01230 }, given: { type: string } }\n"
        "resources:\n"
        "  all:\n"
        "    type: value\n"
        "    with: { value: ['${{ inputs.code }}', '${{ inputs.given }}', 0644] }\n"
        "outputs: { all: '${{ all.value }}' }\n",
    )
    mortise("up", "zip.yaml", "-i", "given=007", "--yes")
    assert mortise.json("outputs", "zip") == {"all": ["01230", "007", "0644"]}


def test_every_command_answers_in_json(shop, mortise):
    shop.resources = {"a": value({"k": [1, None]}), "ip": address()}
    shop.outputs = {"a": ref("a.value")}
    keys = {"deployment", "status", "run", "plan", "outputs", "recap", "undo"}
    assert shop.up().report.keys() == keys
    assert shop.ask("outputs") == {"a": {"k": [1, None]}}
    assert shop.ask("status")["status"] == "ready"
    assert shop.states() == {"a": "ready", "ip": "ready"}
    assert shop.ask("drift")["resources"] == []
    assert shop.run("heal").planned == shop.run("resume").planned == {}
    events = shop.ask("events")
    assert [each["number"] for each in events] == list(range(1, len(events) + 1))
    assert [each["name"] for each in mortise.json("list")] == ["shop"]
    assert {each["name"] for each in mortise.json("target", "list")} >= {"local", "aws"}
    plugins = mortise.json("plugin", "list")["plugins"]
    assert {each["name"] for each in plugins} >= {"aws", "local", "script", "value"}
    shop.down()
    assert mortise.json("list") == []


@pytest.mark.parametrize("command", ["up", "down", "resume", "cancel", "heal", "rollback"])
def test_a_change_is_refused_with_neither_a_terminal_nor_yes(shop, mortise, command):
    shop.resources = {"a": value(1)}
    shop.up()
    shop.resources = {}
    subject = shop.source if command == "up" else [shop.name]
    assert "--yes" in mortise(command, *subject, stdin="yes\n", status=2).stderr
    assert len(shop.ask("history")["runs"]) == 1


@pytest.mark.parametrize(("answer", "made"), [("yes\n", ["shop"]), ("no\n", []), ("\n", [])])
def test_on_a_terminal_up_shows_the_plan_and_asks(shop, mortise, answer, made):
    shop.resources = {"greeting": value("hello")}
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = [mortise.binary, "up", *shop.source]
    with subprocess.Popen(command, env=os.environ | mortise.env, **streams) as up:
        os.close(theirs)
        shown = b""
        while b"?" not in shown.partition(b"greeting")[2]:
            shown += os.read(ours, 4096)
        os.write(ours, answer.encode())
        assert up.wait(60) == (0 if made else 1)
    os.close(ours)
    assert [each["name"] for each in mortise.json("list")] == made


@pytest.mark.parametrize(
    "words", ["", "upp", "up", "status", "check a.yaml --colour", "list --all=3"]
)
def test_wrong_usage_exits_with_2(mortise, words):
    assert mortise(*words.split(), status=2).stderr


@pytest.mark.parametrize("words", ["status", "outputs", "events", "drift", "history", "down --yes"])
def test_a_deployment_that_does_not_exist_exits_with_1(mortise, words):
    error = mortise.json(*words.split(), "absent", status=1)["error"]
    assert error["kind"] == "not-found"
    assert "`absent`" in error["message"]


@pytest.mark.full
def test_a_thousand_resources_in_a_chain_go_up_and_down(shop, mortise):
    chain = {f"v{n}": value(ref(f"v{n - 1}.value + 1")) for n in range(1, 1000)}
    blueprint = {
        "mortise": 1,
        "resources": {"v0": value(1), **chain},
        "outputs": {"last": ref("v999.value")},
    }
    shop.file = mortise.write("chain.json", json.dumps(blueprint))
    assert shop.up().report["outputs"] == {"last": 1000}
    shop.down()
