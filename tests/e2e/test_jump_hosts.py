"""Machines that can be reached only through a jump host."""

import json

import pytest

from testbed.deployment import Deployment
from testbed.resources import firewall, instance, ref, script

WHO = 'echo "who=$(id -un)" >>"$MORTISE_OUTPUTS"'
CLIENT = 'echo "client=${SSH_CLIENT%% *}" >>"$MORTISE_OUTPUTS"'
PASSWORD = "open sesame"


@pytest.fixture(autouse=True)
def known_hosts(mortise, tmp_path):
    """The user's file, in a home of the test's own."""
    mortise.env["HOME"] = str(tmp_path)
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh/known_hosts"


def logins(machine):
    return machine.run("cat /var/log/sshd.log").stdout.count("Accepted ")


def test_instances_are_reached_through_a_bastion_of_their_own_blueprint(
    hosted_shop, mortise, cloud, machines
):
    shop, config = hosted_shop, mortise.home / "config.toml"
    provider = 'provider = "aws"\n'
    config.write_text(config.read_text().replace(provider, f'{provider}hosts = ["198.18.*"]\n'))
    shop.resources = {
        "outer": firewall(22),
        "inner": firewall(ingress=[{"port": 22, "firewall": ref("outer.id")}]),
        "bastion": instance("outer"),
        "host": instance("inner")
        | {"count": 2, "login": {"jump": f"admin@{ref('bastion.public_ip')}"}},
        "app": script(on="host[index]", create=CLIENT) | {"count": 2, "ready": {"tcp": 22}},
    }
    shop.up()
    made = shop.made()
    for index in range(2):
        assert made[f"app[{index}]"]["outputs"] == {"client": made["bastion"]["private_ip"]}
    assert logins(machines[made["bastion"]["id"]]) == 1
    shop.down()
    assert cloud.census().counts == (0, 0, 0)


@pytest.fixture
def gate(plain_machines):
    return plain_machines.start_plain()


@pytest.fixture
def hidden(plain_machines, gate, mortise):
    """A host that takes only a password, and only from `gate`."""
    machine = plain_machines.start_plain(user="deploy", password=PASSWORD, key="")
    machine.admit_only(gate.address)
    (mortise.home / "config.toml").write_text(
        '[targets.lab]\nprovider = "local"\nhosts = ["192.0.2.0/24"]\n'
        f'[targets.lab.ssh]\nuser = "admin"\nkey_file = "{plain_machines.key_file}"\n'
        f'jump = "{gate.address}"\n'
    )
    shop = Deployment(mortise, "lab")
    shop.inputs = {"password": {"type": "string", "secret": True}}
    shop.resources = {
        "host": {
            "type": "host",
            "with": {"address": machine.address, "user": "deploy"},
            "login": {"password": ref("inputs.password")},
        },
        "app": script(create=f"{WHO}; {CLIENT}"),
    }
    return shop


def test_a_host_with_a_password_is_reached_through_the_targets_jump_host(hidden, gate):
    error = hidden.refusal("-i", "password=open barley")
    assert f"(behind {gate.address}) rejected user `deploy` or its password" in error["message"]

    run = hidden.up("-i", f"password={PASSWORD}", exactly=False)
    assert hidden.made()["app"]["outputs"] == {"who": "deploy", "client": gate.address}
    assert PASSWORD not in json.dumps([run.report, run.events])

    hidden.resources["host"]["login"]["sudo"] = True
    hidden.resources["root"] = script(create=WHO) | {"ready": {"command": "test -w /etc/passwd"}}
    hidden.up("-i", f"password={PASSWORD}", exactly=False)
    assert hidden.made()["root"]["outputs"] == {"who": "root"}
    hidden.down()


def test_a_jump_hosts_new_key_is_refused_until_known_hosts_has_it(hidden, gate, known_hosts):
    given = ("-i", f"password={PASSWORD}")
    hidden.up(*given)
    gate.change_host_key()
    before = logins(gate)
    hidden.resources["more"] = script(create="true")
    error = hidden.refusal(*given)
    assert f"the host key of jump host {gate.address} has changed" in error["message"]
    assert "known_hosts" in error["help"]
    assert logins(gate) == before

    known_hosts.write_text(f"{gate.address} {gate.host_key()}\n")
    hidden.up(*given, exactly=False)
