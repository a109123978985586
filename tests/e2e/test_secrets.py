"""A secret input reaches the script that needs it, and nothing that is stored or shown."""

import base64
import json
from pathlib import Path

import pytest

from testbed.resources import firewall, instance, ref, script, value
from testbed.waiting import wait_for

SECRET = "Zq7x-correct-horse-9vKp"
NEXT = "Wm4t-battery-staple-2hRb"
PASSWORD = ref("inputs.password")
TRACE = {"MORTISE_LOG": "trace,cranelift_codegen=off,regalloc2=off,wasmtime=off"}


def spellings(secret):
    raw = secret.encode()
    # Base64 spells the same bytes in three ways, by what comes before them.
    shifted = [base64.b64encode(bytes(n) + raw)[4:-4] for n in range(3)]
    return [raw, raw.hex().encode(), raw.hex().upper().encode(), *shifted]


def leaks(content):
    return [each for each in spellings(SECRET) + spellings(NEXT) if each in content]


def assert_nowhere(mortise):
    """In the home, or in what any command of this test has printed."""
    printed = list(mortise.folder.parent.glob("command-*/std*"))
    stored = [path for path in mortise.home.rglob("*") if path.is_file()]
    assert printed and stored
    found = {str(path): leaks(path.read_bytes()) for path in printed + stored}
    assert {path: each for path, each in found.items() if each} == {}


def given(shop, secret=SECRET, **constraints):
    shop.inputs = {"password": {"type": "string", "secret": True, **constraints}}
    return "--inputs", shop.mortise.write("inputs.json", json.dumps({"password": secret}))


def look_everywhere(shop, inputs):
    """Runs each command that shows something, as text and as JSON."""
    named = ["status", "outputs", "events", "history", "drift"]
    commands = [(each, shop.name) for each in named] + [("list",), ("plan", "--down", shop.name)]
    commands += [("plan", *shop.source, *inputs), ("check", shop.source[0], *inputs)]
    for command in commands:
        shop.mortise(*command, env=TRACE)
        shop.mortise(*command, "--json")


def test_the_search_finds_a_value_that_is_not_marked_secret(shop, mortise):
    shop.resources = {"plain": value(SECRET)}
    shop.up()
    with pytest.raises(AssertionError, match="stdout"):
        assert_nowhere(mortise)


def test_a_secret_is_nowhere_through_a_whole_life(shop, mortise, tmp_path):
    seen = tmp_path / "seen"
    talk = (
        f"echo \"$PASSWORD\" >>'{seen}'\n"
        'set -x; echo "out $PASSWORD"; echo "err $PASSWORD" >&2\n'
        'echo "dsn=db://me:$PASSWORD@here" >>"$MORTISE_OUTPUTS"\n'
    )
    shop.resources = {
        "copy": value({"url": f"db://me:{PASSWORD}@here"}),
        "host": instance(),
        "app": script(env={"PASSWORD": PASSWORD}, start=talk, stop=talk),
        "user": script(
            env={"DSN": ref("app.outputs.dsn")}, start=f"echo \"$DSN\" | tee -a '{seen}'"
        ),
    }
    shop.outputs = {"url": ref("copy.value.url"), "dsn": ref("app.outputs.dsn")}
    inputs = given(shop)
    mortise("up", *shop.source, *inputs, "--yes", env=TRACE)
    inputs = given(shop, NEXT)
    look_everywhere(shop, inputs)
    mortise("plan", *shop.source, *inputs, "--out", "saved.plan")
    mortise("up", "--plan", "saved.plan", "--yes", "--json")
    mortise("rollback", shop.name, "--yes")
    mortise("backup", "copy.db")
    assert_nowhere(mortise)
    shop.down()

    assert_nowhere(mortise)
    assert not leaks((mortise.folder / "saved.plan").read_bytes())
    assert not leaks((mortise.folder / "copy.db").read_bytes())
    assert {SECRET, NEXT, f"db://me:{NEXT}@here"} <= set(seen.read_text().splitlines())


def test_a_failing_script_that_prints_a_secret_leaves_it_nowhere(shop, mortise):
    inputs = given(shop)
    fail = 'echo "cannot log in with $PASSWORD" >&2; exit 3'
    shop.resources = {"host": instance(), "app": script(env={"PASSWORD": PASSWORD}, create=fail)}
    failed = mortise("up", *shop.source, *inputs, "--yes", env=TRACE, status=1)
    assert "cannot log in with (secret)" in failed.output
    mortise("resume", shop.name, "--yes", "--json", status=1)
    look_everywhere(shop, inputs)
    assert_nowhere(mortise)


def test_a_secret_is_nowhere_after_a_kill_and_is_still_masked_by_resume(shop, mortise, tmp_path):
    inputs, go = given(shop), tmp_path / "go"
    late = f"echo at $((6 * 7)); until [ -e '{go}' ]; do sleep 0.05; done\n"
    late += 'echo "is $PASSWORD"; exit 1'
    shop.resources = {"host": instance(), "app": script(env={"PASSWORD": PASSWORD}, create=late)}
    up = shop.start_up(*inputs)
    wait_for(lambda: "at 42" in up.output, "the script to start", timeout=120)
    up.kill()
    assert_nowhere(mortise)

    go.touch()
    assert "is (secret)" in mortise("resume", shop.name, "--yes", status=1).output
    assert_nowhere(mortise)


@pytest.mark.parametrize(
    ("constraints", "resource"),
    [
        ({"pattern": "^[0-9]+$"}, value(1)),
        ({"allowed": ["a", "b"]}, value(1)),
        ({"type": "integer"}, value(1)),
        ({}, value(ref("int(inputs.password)"))),
        ({}, value(ref("{'a': 1}[inputs.password]"))),
        ({}, value(1, for_each=[PASSWORD])),
        ({}, instance(running=PASSWORD)),
        ({}, firewall(PASSWORD)),
        ({}, {"type": "firewall", "with": {"ingress": [{"port": 1, "cidr": PASSWORD}]}}),
        ({}, {"type": "address", "with": {"instance": PASSWORD}}),
    ],
)
def test_an_error_about_a_secret_does_not_quote_it(shop, mortise, constraints, resource):
    inputs = given(shop, **constraints)
    shop.resources = {"mistaken": resource}
    for style in ([], ["--json"]):
        mortise("up", *shop.source, *inputs, "--yes", *style, status=1)
    assert_nowhere(mortise)


def test_a_broken_file_of_inputs_is_not_quoted(shop, mortise):
    given(shop)
    for text in (f'password: "{SECRET}\n', f"pasword: {SECRET}\n", f"password: !x {SECRET}\n"):
        inputs = mortise.write("broken.yaml", text)
        assert not leaks(
            mortise("plan", *shop.source, "--inputs", inputs, status=1).output.encode()
        )


def test_a_secret_in_user_data_is_in_no_log_of_the_request(aws_shop, mortise, cloud):
    inputs = given(aws_shop)
    aws_shop.resources = {"host": instance(user_data=f"#!/bin/sh\nlogin {PASSWORD}\n")}
    cloud.throttle("RunInstances")
    mortise("up", *aws_shop.source, *inputs, "--yes", env=TRACE)
    look_everywhere(aws_shop, given(aws_shop, NEXT))

    assert any(leaks(call.params.get("UserData", "").encode()) for call in cloud.log)
    assert_nowhere(mortise)


def command_lines():
    """Of the tests' processes and the machines', which are in PID namespaces below this one."""
    lines = set()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.add(path.read_bytes())
        except OSError:
            continue
    return lines


def test_a_secret_over_ssh_is_in_no_process_list_with_sudo_or_without(
    hosted_shop, mortise, machines
):
    shop, inputs = hosted_shop, given(hosted_shop)
    work = (
        'echo "$(id -un) $PASSWORD" >>/tmp/seen.$(id -un); sleep 0.51\n'
        'echo "$PASSWORD"; echo "me:$PASSWORD" | base64\n'
        'printenv PASSWORD | od -An -tx1 -w64 | tr -d " "\n'
    )
    plain = script(env={"PASSWORD": PASSWORD}, create=work)
    shop.resources = {
        "rules": firewall(22),
        "host": instance("rules"),
        "plain": plain,
        "elevated": {**plain, "with": {**plain["with"], "sudo": True}},
    }
    up, seen = mortise.spawn("up", *shop.source, *inputs, "--yes", env=TRACE), set()
    while up.running:
        seen |= command_lines()
    up.wait().expect(0)

    assert b"sleep\x000.51\x00" in seen
    assert any(line.startswith(b"sudo\x00") for line in seen)
    assert [line for line in seen if leaks(line)] == []
    [machine] = machines.running
    assert machine.run("cat /tmp/seen.*").stdout == f"admin {SECRET}\nroot {SECRET}\n"
    assert not leaks(machine.console.encode())
    assert_nowhere(mortise)


def test_a_local_jobs_answer_is_whole_when_it_is_asked_for_again(mortise):
    """The kit throws each first answer away, and compares its outputs with the replay's."""
    create = {"inline": 'echo "word=$WORD" >>"$MORTISE_OUTPUTS"'}
    config = mortise.write("config.json", json.dumps({"create": create, "env": {"WORD": SECRET}}))
    report = mortise("plugin", "test", "script", "--config", config, "--yes").stdout
    assert "pass  repeated-create" in report
