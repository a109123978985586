"""Third-party plugins in a real run: how they are found, and what their faults can do."""

import json
import os
import re
import shutil
import signal
import socket
import threading
import tomllib
from hashlib import sha256
from pathlib import Path

import pytest

from testbed.resources import ref, value

REPOSITORY = Path(__file__).parents[2]


def install(mortise, name, **capabilities):
    component = REPOSITORY / f"target/test-components/{name}.wasm"
    if not component.exists():
        pytest.fail(f"{component} is missing: run scripts/build-test-plugins.sh", pytrace=False)
    (mortise.home / "plugins").mkdir(exist_ok=True)
    grant = [f'["sha256:{sha256(component.read_bytes()).hexdigest()}"]', f'plugin = "{name}"']
    grant += [f"capabilities.{key} = {text}" for key, text in capabilities.items()]
    if capabilities:
        (mortise.home / "grants.toml").write_text("\n".join(grant))
    return Path(shutil.copy(component, mortise.home / "plugins"))


def mischief(do, **config):
    return {"type": "mischief", "with": {"do": do, **config}}


def greet(shop):
    shop.resources = {"hello": {"type": "greeting", "with": {"name": "Mortise"}}}
    shop.outputs = {"text": ref("hello.text")}


def test_a_component_in_the_plugin_directory_adds_a_type_while_it_is_there(shop, mortise):
    def codes():
        found = mortise.json("check", shop.source[0], status=None)["diagnostics"]
        return [each["code"] for each in found]

    greet(shop)
    assert codes() == ["unknown-type"]
    component = install(mortise, "greeter")
    assert shop.up().report["outputs"] == {"text": "Hello, Mortise"}
    component.unlink()
    assert codes() == ["unknown-type"]
    # The deployment has its own copy.
    shop.down()


def test_two_cold_starts_and_a_cut_off_cache_entry_are_compiled_again(shop, mortise, tmp_path):
    greet(shop)
    # With its plugin named, no other has to be compiled to look for the type.
    shop.resources["hello"]["type"] = "greeter.greeting"
    install(mortise, "greeter")
    mortise.env["MORTISE_CACHE"] = str(tmp_path / "cache")
    for check in [mortise.spawn("check", shop.source[0]) for _ in range(2)]:
        check.wait().expect(0)
    entries = [each for each in (tmp_path / "cache").rglob("*") if each.is_file()]
    assert entries
    for entry in entries:
        os.truncate(entry, entry.stat().st_size // 2)
    assert shop.up().report["outputs"] == {"text": "Hello, Mortise"}


def test_the_host_knows_no_resource_type_and_no_ec2_client():
    locked = tomllib.loads((REPOSITORY / "Cargo.lock").read_text())["package"]
    assert {"wasmtime", "aws-sdk-ec2"} & {each["name"] for each in locked} == {"wasmtime"}
    # `value` and `address` are left out, as they are also everyday names of fields.
    type_name = re.compile(r'"(\w+\.)?(instance|firewall|script|subnet|volume|keypair)"')
    sources = [each for each in REPOSITORY.glob("host/*/src/**/*.rs") if each.name != "tests.rs"]
    # The readers of other tools' templates map their types onto ours.
    sources = [each for each in sources if not each.is_relative_to(REPOSITORY / "host/formats")]
    assert sources
    for source in sources:
        # Keystone's catalogue may call the block storage service `volume`, and `completions` prints
        # a shell's script.
        shipped = source.read_text().partition("#[cfg(test)]")[0]
        code = re.sub(r'//.*|"block-storage".*|"script": script', "", shipped)
        assert not type_name.search(code), source


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def test_each_misbehaving_plugin_fails_its_own_step_and_the_rest_goes_on(shop, mortise, listener):
    install(mortise, "hostile")
    (mortise.home / "config.toml").write_text("[limits]\nplugin_cpu_ms = 2000\n")
    shop.resources = {
        "loops": mischief("loop"),
        "eats": mischief("eat-memory"),
        "traps": mischief("trap"),
        "calls": mischief("fetch", url=url_of(listener)),
        "lies": mischief("bad-outputs"),
        "behaves": mischief("nothing"),
        "next": value(1, after="behaves"),
    }
    run = shop.failing_up()
    errors = {each["resource"]: each["error"] for each in run.of_kind("resource_failed")}
    words = {
        "loops": "comput",
        "eats": "memory",
        "traps": "crashed",
        "calls": "127.0.0.1",
        "lies": "outputs",
    }
    assert errors.keys() == words.keys()
    for name, word in words.items():
        assert "`hostile`" in errors[name]["message"]
        assert word in errors[name]["message"]
        assert errors[name]["line"]
    assert shop.states()["next"] == "ready"
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()
    shop.down()


def test_the_aws_secret_key_is_in_nothing_that_a_plugin_receives(aws_shop, mortise, cloud):
    ec2 = '[{ cloud = "aws", service = "ec2", read = ["DescribeInstances"] }]'
    install(mortise, "hostile", clouds=ec2)
    # It asks for signals too, though it is not granted them.
    config, callback = mortise.home / "config.toml", 'callback_url = "http://192.0.2.1:7421"'
    config.write_text(f"[targets.aws]\n{callback}\n{config.read_text()}")
    aws_shop.resources = {
        "looks": mischief("look-around"),
        "asks": mischief(
            "fetch",
            url="https://ec2.aws.invalid/",
            method="POST",
            headers=[["content-type", "application/x-www-form-urlencoded"]],
            body="Action=DescribeInstances&Version=2016-11-15",
        ),
    }
    aws_shop.outputs = {name: ref(f"{name}.seen") for name in aws_shop.resources}
    mortise("up", *aws_shop.source, "--yes")
    seen = aws_shop.ask("outputs", "--reveal")
    assert seen["asks"]["status"] == 200
    assert seen["looks"]["request"]["target"]["name"] == "aws"
    assert cloud.secret_key not in json.dumps(seen)
    assert cloud.access_key not in json.dumps(seen)


@pytest.fixture
def stalled(shop, mortise, listener):
    """Has `shop` call a server that sends headers and no body. It is set once they are sent."""
    sent, open_connections = threading.Event(), []

    def stall():
        connection, _ = listener.accept()
        open_connections.append(connection)
        connection.recv(4096)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n")
        sent.set()

    threading.Thread(target=stall, daemon=True).start()
    install(mortise, "hostile", hosts='["127.0.0.1:*"]')
    shop.resources = {"waits": mischief("fetch", url=url_of(listener))}
    yield sent
    for connection in open_connections:
        connection.close()


def test_the_clock_stops_a_plugin_that_waits_for_a_body(shop, mortise, stalled):
    (mortise.home / "config.toml").write_text("[limits]\nplugin_wall_ms = 500\n")
    shop.resources["waits"]["timeout"] = "2s"
    run = shop.failing_up()
    assert stalled.is_set()
    assert "`hostile`" in run.of_kind("retrying")[0]["cause"]


def test_ctrl_c_stops_a_plugin_that_waits_for_a_body(shop, stalled):
    up = shop.start_up()
    assert stalled.wait(60)
    up.signal(signal.SIGINT)
    up.wait(30).expect(1)
    assert shop.ask("status")["status"] == "cancelled"
