"""Scripts, and what each kind of change reruns."""

import subprocess

from testbed.deployment import change
from testbed.resources import address, instance, ref, script, value
from testbed.waiting import wait_for


def is_running(command):
    return subprocess.run(["pgrep", "-fx", command], capture_output=True).returncode == 0


def test_steps_run_in_order_once_and_in_reverse_on_the_way_down(shop, trace):
    shop.resources = {
        "web": trace.script("web") | {"after": "db"},
        "db": trace.script("db"),
        "host": instance(),
    }
    shop.up()
    steps = ("create", "configure", "start")
    assert trace.take() == [f"{name} {step}" for name in ("db", "web") for step in steps]
    again = shop.up()
    assert (again.planned, again.steps, trace.take()) == ({}, [], [])
    shop.down()
    assert trace.take() == ["web stop", "web delete", "db stop", "db delete"]


def test_a_changed_environment_stops_with_the_old_and_starts_with_the_new(shop, trace):
    shop.resources = {"host": instance(), "app": trace.script("$V", env={"V": "old"})}
    shop.up()
    trace.take()
    shop.resources["app"] = trace.script("$V", env={"V": "new"})
    assert shop.up().planned == {"app": "restart"}
    assert trace.take() == ["old stop", "new configure", "new start"]


def test_a_changed_file_counts_as_a_change(shop, mortise, trace):
    for name in ("create", "start", "stop"):
        mortise.write(f"{name}.sh", trace.note(f"{name} $(cat conf/text)"))
    mortise.write("conf/text", "one")
    files = {"create": "create.sh", "start": "start.sh", "stop": "stop.sh", "files": ["conf"]}
    shop.resources = {"host": instance(), "app": {"type": "script", "on": "host", "with": files}}
    shop.up()
    assert trace.take() == ["create one", "start one"]

    mortise.write("conf/text", "two")
    run = shop.up()
    assert change(run.report["plan"], "app")["reason"] == "`conf/text` changed"
    assert trace.take() == ["stop one", "start two"]

    mortise.write("stop.sh", trace.note("new stop"))
    assert shop.up().planned == {"app": "update"}
    assert trace.take() == []

    mortise.write("create.sh", trace.note("new create"))
    assert shop.up().planned == {"app": "replace"}
    assert trace.take() == ["new stop", "new create", "start two"]


def test_a_resize_restarts_what_is_on_the_machine(shop, trace):
    shop.resources = {"host": instance(), "app": trace.script("app")}
    shop.up()
    trace.take()
    shop.resources["host"] = instance(size="large")
    assert shop.up().planned == {"host": "restart", "app": "restart"}
    assert trace.take() == ["app stop", "app configure", "app start"]


def test_a_replacement_creates_reruns_moves_the_address_and_then_deletes(shop, trace):
    shop.resources = {
        "host": instance(),
        "app": trace.script("$MORTISE_ADDRESS"),
        "ip": address("host") | {"after": "app"},
    }
    shop.up()
    old = shop.made()["host"]["private_ip"]
    trace.take()
    shop.resources["host"] = instance(image="ubuntu-24.04")
    run = shop.up()
    new = shop.made()["host"]["private_ip"]
    assert run.in_order("host create", "app start", "ip update", "host delete")
    ups = [f"{new} {step}" for step in ("create", "configure", "start")]
    assert trace.take() == [*ups, f"{old} stop", f"{old} delete"]


def test_a_scripts_outputs_reach_other_resources_and_follow_its_changes(shop):
    tell = 'echo "port=$PORT" >>"$MORTISE_OUTPUTS"'
    shop.resources = {
        "host": instance(),
        "app": script(start=tell, env={"PORT": 80}),
        "url": value("http://x:" + ref("app.outputs.port")),
    }
    shop.outputs = {"url": ref("url.value")}
    shop.up()
    shop.resources["app"] = script(start=tell, env={"PORT": 81})
    assert shop.up().planned == {"app": "restart", "url": "update"}
    assert shop.ask("outputs") == {"url": "http://x:81"}


def test_a_replacement_feared_for_an_unknown_value_is_dropped_if_it_is_the_same(shop):
    tell = 'echo image=debian-12 >>"$MORTISE_OUTPUTS"'
    shop.resources = {
        "host": instance(),
        "app": script(start=tell),
        "built": instance(image=ref("app.outputs.image")),
    }
    shop.up()
    built = shop.made()["built"]
    shop.resources["app"] = script(start=tell, env={"A": 1})
    assert shop.up(exactly=False).planned["built"] == "replace"
    assert shop.made()["built"] == built


def test_values_reach_the_shell_as_data(shop, tmp_path):
    text = f"'\"; touch {tmp_path}/ran; $(touch {tmp_path}/ran) `id` \\n\nsecond line é"
    copy = f'printf %s "$TEXT" >{tmp_path}/copy'
    shop.resources = {"host": instance(), "app": script(create=copy, env={"TEXT": text})}
    shop.up()
    assert (tmp_path / "copy").read_text() == text
    assert not (tmp_path / "ran").exists()


def test_a_child_with_no_redirection_outlives_its_step_and_ends_with_its_machine(shop):
    shop.resources = {"host": instance(), "app": script(start="sleep 613 &")}
    shop.up()
    wait_for(lambda: is_running("sleep 613"), "the child")
    shop.down()
    assert not is_running("sleep 613")


def test_windows_line_endings_get_a_warning_and_run(shop, mortise, trace):
    text = "#!/bin/sh\nset -eu\n" + trace.note("ran")
    (mortise.folder / "setup.sh").write_bytes(text.replace("\n", "\r\n").encode())
    app = {"type": "script", "on": "host", "with": {"create": "setup.sh"}}
    shop.resources = {"host": instance(), "app": app}
    [warning] = mortise.json("check", shop.source[0])["diagnostics"]
    assert warning["severity"] == "warning"
    assert "setup.sh" in warning["message"]
    assert "line endings" in warning["message"]
    shop.up()
    assert trace.take() == ["ran"]


def test_mending_line_endings_leaves_a_binary_tail_alone(shop, mortise, tmp_path):
    tail = b"\x1f\x8b\x08\x00\r\n\xff\x00\r\n" + bytes(range(256))
    head = f'#!/bin/sh\r\ntail -c {len(tail)} "$0" >{tmp_path}/tail\r\nexit\r\n'
    (mortise.folder / "setup.run").write_bytes(head.encode() + tail)
    app = {"type": "script", "on": "host", "with": {"create": "setup.run"}}
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    assert (tmp_path / "tail").read_bytes() == tail


def test_down_needs_none_of_the_blueprints_files(shop, mortise, trace):
    mortise.write("delete.sh", trace.note("deleted"))
    app = {"type": "script", "on": "host", "with": {"delete": "delete.sh"}}
    shop.resources = {"host": instance(), "app": app}
    shop.up()
    for file in mortise.folder.iterdir():
        file.unlink()
    shop.down()
    assert trace.take() == ["deleted"]
    assert list((mortise.home / "machines").glob("*")) == []


def test_two_resources_can_turn_their_dependency_round(shop):
    shop.resources = {"a": value(1), "b": value(ref("a.value"))}
    shop.up()
    shop.resources = {"a": value(ref("b.value")), "b": value(1)}
    assert shop.up().planned == {}
    assert shop.down().in_order("a delete", "b delete")


def test_a_script_moves_to_another_machine_and_a_resource_to_another_type(shop, trace):
    app = trace.script("app")
    shop.resources = {"host": instance(), "other": instance(), "app": app, "it": value(1)}
    shop.up()
    trace.take()
    shop.resources |= {"app": trace.script("app", on="other"), "it": address()}
    assert shop.up().planned == {"app": "replace", "it": "replace"}
    assert trace.take()[-3:] == ["app start", "app stop", "app delete"]
