"""`mortise inventory NAME` serves the real Ansible as a dynamic inventory."""

import json
import os
import subprocess

import pytest

from testbed.resources import firewall, instance, script

pytest_plugins = ["testbed.server_fixtures"]


@pytest.fixture
def ansible(mortise, tmp_path):
    """Runs a module through the wrapper that the docs give, and returns each host's result."""
    wrapper = mortise.write("shop.sh", f'#!/bin/sh\nexec {mortise.binary} inventory shop "$@"\n')
    wrapper.chmod(0o755)
    settings = {
        "ANSIBLE_HOME": str(tmp_path / "ansible"),
        "ANSIBLE_HOST_KEY_CHECKING": "0",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_SSH_ARGS": "-F none -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes",
        "ANSIBLE_TIMEOUT": "60",
        "LC_ALL": "C.UTF-8",
    }

    def run(pattern, *args):
        results = tmp_path / f"results-{pattern}"
        done = subprocess.run(
            ["ansible", "-i", wrapper, "--tree", results, pattern, *args],
            cwd=mortise.folder,
            env={"PATH": os.environ["PATH"], **mortise.env, **settings},
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "WARNING" not in done.stderr
        return {file.name: json.loads(file.read_text()) for file in results.iterdir()}

    return run


def groups_of(listing):
    return {name: sorted(group["hosts"]) for name, group in listing.items() if "hosts" in group}


def test_ansible_pings_a_deployments_machines(hosted_shop, machines, ansible):
    hosted_shop.resources = {
        "rules": firewall(22),
        "web": instance("rules") | {"count": 2},
        "db_host": instance("rules"),
        "db": script(on="db_host", create="true"),
    }
    hosted_shop.up()
    made = hosted_shop.made()
    key = f"--private-key={machines.key_file}"
    # Only `db_host` has had a step, which waits for its sshd.
    for name in ("web[0]", "web[1]"):
        machines[made[name]["id"]].wait_until_up()

    pinged = ansible("all", key, "-m", "ping")
    assert {host: result["ping"] for host, result in pinged.items()} == dict.fromkeys(
        ["web-0", "web-1", "db_host"], "pong"
    )
    ansible("db", key, "-m", "raw", "-a", "echo {{ mortise_id }} >/tmp/reached")
    id = made["db_host"]["id"]
    assert machines[id].run("cat /tmp/reached").stdout.strip() == id

    assert groups_of(hosted_shop.ask("inventory")) == {"web": ["web-0", "web-1"], "db": ["db_host"]}
    for flags, output in (((), "public_ip"), (("--private",), "private_ip")):
        host = hosted_shop.ask("inventory", "--host", "web-1", *flags)
        login = (host["ansible_host"], host["ansible_user"], host["ansible_port"])
        assert login == (made["web[1]"][output], "admin", 22)


def test_a_local_machine_is_reached_without_ssh(shop, ansible):
    shop.resources = {"host": instance(), "app": script(create="true")}
    shop.up()
    assert ansible("app", "-m", "ping")["host"]["ping"] == "pong"
    assert shop.ask("inventory", "--host", "host")["ansible_connection"] == "local"


def test_hosts_from_an_inventory_keep_their_names_groups_and_variables(
    shop, mortise, plain_machines, ansible
):
    machine = plain_machines.start_plain()
    mortise.write("key", plain_machines.key_file.read_text()).chmod(0o600)
    mortise.write(
        "hosts",
        f"[web]\nweb.example.com ansible_host={machine.address} ansible_user=admin "
        "ansible_ssh_private_key_file=key\n"
        "[web:vars]\nports=[80, 443]\nansible_become_pass=hunter2\napi_token=hunter2\n"
        "[site:children]\nweb\n",
    )
    shop.resources = {"app": script(on="web", create="touch /tmp/made")}
    shop.up("--inventory", "hosts")
    machine.run("test -e /tmp/made")

    printed = mortise("inventory", "shop", "--list")
    assert groups_of(printed.json()) == {it: ["web.example.com"] for it in ("web", "site", "app")}
    assert printed.json()["_meta"]["hostvars"]["web.example.com"]["ports"] == [80, 443]
    for secret in ("hunter2", "PRIVATE KEY", "(secret)"):
        assert secret not in printed.output
    assert ansible("site", "-m", "ping")["web.example.com"]["ping"] == "pong"


def test_names_that_would_clash_are_kept_apart(shop):
    shop.resources = {
        "web": instance() | {"for_each": ["a b", "a-b"]},
        "all": instance(),
    }
    shop.up()
    listing = shop.ask("inventory")
    resources = {name: it["mortise_resource"] for name, it in listing["_meta"]["hostvars"].items()}
    assert sorted(resources) == ["all_2", "web-a-b", "web-a-b_2"]
    assert sorted(resources.values()) == ["all", 'web["a b"]', 'web["a-b"]']
    assert groups_of(listing) == {"web": ["web-a-b", "web-a-b_2"], "ungrouped": ["all_2"]}


def test_a_server_gives_the_inventory_and_a_missing_host_is_an_error(server):
    blueprint = {"mortise": 1, "resources": {"web": instance() | {"count": 2}}}
    server.mortise.write("shop.json", json.dumps(blueprint))
    server.cli("up", "shop.json", "--yes")
    assert groups_of(server.cli("inventory", "shop").json()) == {"web": ["web-0", "web-1"]}
    missing = server.cli("inventory", "shop", "--host", "web0", status=1)
    assert "did you mean `web-0`?" in missing.stderr
