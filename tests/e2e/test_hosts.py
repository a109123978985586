"""Machines that exist already: the type `host`, and the hosts of an inventory."""

import json

import pytest

from testbed.resources import ref, script, value

pytest_plugins = ["testbed.server_fixtures"]

PASSWORD = "correct-horse-battery"
WHO = 'echo "who=$(id -un)" >>"$MORTISE_OUTPUTS"'


def codes(report):
    return [(each["code"], each["line"]) for each in report["diagnostics"]]


def test_an_inventory_gives_a_password_sudo_and_variables(shop, mortise, plain_machines):
    machine = plain_machines.start_plain(user="deploy", password=PASSWORD, key="")
    inventory = mortise.write(
        "hosts",
        f"[db]\ndb1 ansible_host={machine.address} ansible_ssh_pass={PASSWORD} api_token=t0ken-1\n"
        "[db:vars]\nansible_user=deploy\nansible_become=yes\n"
        "[here]\nlocalhost ansible_connection=local\n"
        "[unused]\nwindows ansible_connection=winrm\n",
    )
    shop.resources = {"remote": script("db", create=WHO), "own": script("localhost", create=WHO)}
    shop.outputs = {"db": ref("inventory.db.db1"), "who": ref('remote["db1"].outputs.who')}
    run = shop.up("--inventory", inventory)

    assert run.report["outputs"]["who"] == "root"
    facts = run.report["outputs"]["db"]
    assert (facts["address"], facts["groups"]) == (machine.address, ["db"])
    assert facts["vars"]["api_token"] == "(secret)"
    assert shop.states().keys() == {
        'hosts["db1"]',
        'hosts["localhost"]',
        'remote["db1"]',
        'own["localhost"]',
    }
    shown = [run.report, run.events, shop.ask("history"), shop.ask("outputs", "--reveal")]
    assert PASSWORD not in json.dumps(shown)
    assert not any(PASSWORD.encode() in it.read_bytes() for it in mortise.home.glob("store.db*"))

    # The stored inventory is enough to take it down.
    inventory.unlink()
    shop.down()
    assert machine.run("ls /home/deploy/.mortise").stdout == ""


def test_a_changed_password_is_used_and_changes_nothing(shop, plain_machines):
    machine = plain_machines.start_plain(password=PASSWORD, key="")
    shop.inputs = {"password": {"type": "string", "secret": True}}
    shop.resources = {
        "host": {
            "type": "host",
            "with": {"address": machine.address, "user": "admin"},
            "login": {"password": ref("inputs.password")},
        },
        "note": {"type": "file", "on": "host", "with": {"path": "/tmp/note", "content": "hi"}},
    }
    shop.up("-i", f"password={PASSWORD}")
    machine.run("echo admin:another-password | chpasswd")

    drift = shop.ask("drift")
    assert "note" in drift["not_compared"]
    assert "rejected user `admin`" in drift["diagnostics"][0]["message"]

    run = shop.up("-i", "password=another-password")
    assert (run.planned, run.report["plan"]["diagnostics"]) == ({}, [])
    shop.down()
    machine.run("test ! -e /tmp/note")


@pytest.mark.parametrize(
    ("on", "line", "code", "help"),
    [
        ("inventory.wbe", "a", "unknown-group", "did you mean `web`?"),
        ("web", "a ansible_port=ssh", "bad-value", "1 to 65535"),
        ("web", "a ansible_connection=winrm", "unsupported", "`ssh` or `local`"),
        ("web", "a ansible_host='{{ ip }}'", "unsupported", "write its value out"),
        ("web", "a ansible_become=yes ansible_become_user=app", "unsupported", "to root"),
        ("web", "a ansible_ssh_common_args='-o ProxyCommand=nc'", "unsupported", "ProxyJump"),
        ("web", "a ansible_host=me@a", "invalid-value", "`user`"),
    ],
)
def test_check_finds_a_host_that_could_not_be_used(shop, mortise, on, line, code, help):
    shop.resources = {"app": script(on, create="true")}
    inventory = mortise.write("hosts", f"[web]\n{line}\n")
    report = mortise.json("check", shop.source[0], "--inventory", inventory, status=1)
    [found] = report["diagnostics"]
    assert (found["code"], help in found["help"], found["line"] > 0) == (code, True, True)


def test_an_inventory_is_needed_to_deploy_and_not_to_check(shop, mortise):
    shop.resources = {"app": script("inventory.web", create="true"), "n": value(ref("size(app)"))}
    assert codes(mortise.json("check", shop.source[0])) == []
    refused = mortise("up", *shop.source, "--yes", status=1)
    assert "error[missing-inventory]" in refused.stderr
    shop.resources = {"app": script("web", create="true")}
    assert "--inventory" in mortise("check", shop.source[0], status=1).output


def test_a_server_uses_a_targets_key_only_on_that_targets_hosts(new_server, plain_machines):
    inside, outside = plain_machines.start_plain(), plain_machines.start_plain()
    new_server.configure(
        f'[targets.lab]\nprovider = "host"\nhosts = ["{inside.address}/32"]\n'
        f'ssh = {{ user = "admin", key_file = "{plain_machines.key_file}" }}'
    )
    deployer = new_server.start(local=False).admin.issue("deployer", "deployer")
    text = json.dumps({"mortise": 1, "resources": {"app": script("all", create="touch /tmp/ran")}})

    def request(**variables):
        return {"target": "lab", "inventory": {"hosts": {"one": {"vars": variables}}}}

    for variables, cause in (
        ({"ansible_host": outside.address}, "is not among the hosts of target `lab`"),
        (
            {"ansible_host": inside.address, "ansible_ssh_common_args": f"-J {outside.address}"},
            "is not among the hosts of target `lab`",
        ),
        ({"ansible_host": inside.address, "ansible_connection": "local"}, "the local machine"),
        (
            {"ansible_host": inside.address, "ansible_private_key_file": "id_ed25519"},
            "names a file on the client",
        ),
    ):
        assert cause in json.dumps(deployer.apply("a", text, 422, **request(**variables)))

    deployer.deploy("a", text, **request(ansible_host=inside.address))
    inside.run("test -e /tmp/ran")
    outside.run("test ! -e /tmp/ran")
