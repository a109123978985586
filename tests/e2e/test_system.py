"""`file`, `package` and `service` on a real machine, with the real apt and init scripts."""

import hashlib
import json
import subprocess

import pytest

from testbed.resources import firewall, instance, ref
from testbed.waiting import wait_for

SECRET = "correct-horse-battery"
MEMCACHED_CONF = "-d\nlogfile /var/log/memcached.log\n-u memcache\n-p {{ port }}\n"
HOLD_THE_LOCK = """python3 -c '
import fcntl, os, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
open("/tmp/held", "w").close()
while os.path.exists("/tmp/held"): time.sleep(0.05)
' >/dev/null 2>&1 &
until [ -e /tmp/held ]; do sleep 0.05; done"""


def on_host(kind, keys=None, **config):
    return {"type": kind, "on": "host", "with": config, **(keys or {})}


def drifted(deployment):
    return {
        each["resource"]: {it["property"]: it["after"] for it in each["properties"]}
        for each in deployment.ask("drift")["resources"]
    }


def remove_all_but_the_machine(deployment):
    deployment.resources = {name: deployment.resources[name] for name in ("rules", "host")}
    deployment.up()


def installed(machine, name):
    status = machine.run(f"dpkg-query -W -f '${{db:Status-Status}}' {name}", status=None)
    return status.stdout == "installed"


@pytest.fixture
def machine(hosted_shop, machines):
    """The machine `host` of `hosted_shop`."""
    hosted_shop.resources = {"rules": firewall(22), "host": instance("rules")}
    hosted_shop.up()
    return machines[hosted_shop.made()["host"]["id"]]


def test_file_conforms(mortise):
    report = mortise.json("plugin", "test", "system", "--type", "file", "--yes")
    assert {check["status"] for check in report["types"][0]["checks"]} == {"passed"}


@pytest.mark.full
def test_package_and_service_conform(mortise, plain_machines):
    """The kit runs its commands where it is, so it is taken to a machine."""
    machine = plain_machines.start_plain()
    scp = ["scp", "-F", "none", "-i", plain_machines.key_file, "-oBatchMode=yes"]
    scp += ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    subprocess.run([*scp, mortise.binary, f"admin@{machine.address}:/tmp/mortise"], check=True)
    machine.run("apt-get install -y memcached")
    for kind in ("package", "service"):
        kit = f"/tmp/mortise plugin test system --type {kind} --yes --json"
        [tested] = machine.run(kit, timeout=900).json()["types"]
        assert {check["status"] for check in tested["checks"]} == {"passed"}
    assert not installed(machine, "hello")


def test_check_names_the_line_of_a_template_though_its_values_are_unknown(shop, mortise):
    mortise.write("app.j2", "listen {{ address }}\nport {{ prot }}\n")
    variables = {"address": ref("host.private_ip"), "port": 80}
    config = on_host("file", path="/etc/app", template="app.j2", vars=variables)
    shop.resources = {"host": instance(), "config": config}
    [error] = mortise.json("check", shop.source[0], status=1)["diagnostics"]
    assert (error["code"], error["file"], error["line"]) == ("bad-template", "app.j2", 2)
    assert "`prot`" in error["message"]


def test_files_are_written_repaired_and_put_back(hosted_shop, machine, mortise):
    blob = bytes(range(256)) * 1024
    (mortise.folder / "blob").write_bytes(blob)
    machine.run("echo before >/etc/motd; chown daemon:adm /etc/motd; chmod 604 /etc/motd")
    describe = "stat -c '%a %U:%G' {0}; cat {0}".format
    hosted_shop.inputs = {"key": {"type": "string", "secret": True, "default": SECRET}}
    hosted_shop.resources |= {
        "motd": on_host("file", path="/etc/motd", content="after\n", sudo=True),
        "key": on_host("file", path="/home/admin/it's here/$key", content=ref("inputs.key")),
        "blob": on_host(
            "file", path="/opt/a/b/blob", source="blob", mode=750, owner="man", group=4, sudo=True
        ),
    }
    key_path = "/home/admin/it*/*key"
    run = hosted_shop.up()
    assert machine.run(describe("/etc/motd")).stdout == "604 daemon:adm\nafter\n"
    assert machine.run(describe(key_path)).stdout == f"600 admin:admin\n{SECRET}"
    assert hashlib.sha256(blob).hexdigest() in machine.run("sha256sum /opt/a/b/blob").stdout
    shown = json.dumps([run.report, run.events, hosted_shop.made()])
    assert SECRET not in shown and hashlib.sha256(SECRET.encode()).hexdigest()[:16] not in shown
    assert len(machine.files_holding(SECRET, "/home", "/tmp")) == 1

    machine.run(
        f"echo x >>/etc/motd; rm {key_path}; chmod 777 /opt/a/b/*; chown 0:999999 /opt/a/b/*"
    )
    assert drifted(hosted_shop) == {
        "motd": {"content": "(edited on the machine)"},
        "key": {"content": "(secret)"},
        "blob": {"mode": "0777", "owner": "root", "group": "999999"},
    }
    assert set(hosted_shop.up().planned.values()) == {"update"}
    assert machine.run(f"cat /etc/motd {key_path}").stdout == f"after\n{SECRET}"
    assert machine.run("stat -c '%a %U:%G' /opt/a/b/blob").stdout == "750 man:adm\n"

    remove_all_but_the_machine(hosted_shop)
    assert machine.run(describe("/etc/motd")).stdout == "604 daemon:adm\nbefore\n"
    assert machine.run("find /opt/a/b /home/admin/it* -mindepth 1").stdout == ""


def test_each_failure_names_its_cause_and_leaves_the_machine_as_it_was(hosted_shop, machine):
    passwd = machine.run("cat /etc/passwd").stdout
    hosted_shop.resources |= {
        "denied": on_host("file", path="/etc/passwd", content=""),
        "folder": on_host("file", path="/etc", content="", sudo=True),
        "owner": on_host("file", path="/etc/new", content="", owner="nonesuch", sudo=True),
        "name": on_host("package", names=["hell."]),
        "version": on_host("package", names=["hello=0.1"]),
        "service": on_host("service", name="nonesuch"),
    }
    errors = json.dumps(hosted_shop.failing_up().errors)
    for cause in [
        "set `sudo: true`",
        "`/etc` is a folder",
        "the owner of `/etc/new` could not be set",
        "do not offer `hell.`",
        "do not offer version 0.1 of `hello`",
        "has no service `nonesuch`",
    ]:
        assert cause in errors
    remove_all_but_the_machine(hosted_shop)
    assert machine.run("cat /etc/passwd").stdout == passwd
    assert machine.run("find /etc/new /etc/.mortise* /var/lib/mortise/*/*", status=1).stdout == ""


def test_packages_wait_for_the_lock_and_go_with_the_last_that_wants_them(hosted_shop, machine):
    machine.run("rm -r /var/lib/apt/lists/*")
    machine.run(HOLD_THE_LOCK)
    hosted_shop.resources |= {
        "one": on_host("package", names=["hello=2.10*", "curl", "awk"]),
        "two": on_host("package", names=["hello"]),
    }
    run = hosted_shop.start_up()
    waiting = "release the package lock"
    wait_for(lambda: waiting in run.output or not run.running, "a wait for the lock", timeout=120)
    assert not installed(machine, "hello")
    machine.run("rm /tmp/held")
    run.wait().expect(0)
    assert machine.run("hello").stdout == "Hello, world!\n"
    assert hosted_shop.made()["two"]["versions"]["hello"].startswith("2.10")

    machine.run("dpkg --remove hello")
    assert drifted(hosted_shop) == {"one": {"names": ["curl", "awk"]}, "two": {"names": []}}
    hosted_shop.up()

    del hosted_shop.resources["one"]
    hosted_shop.up()
    assert installed(machine, "hello") and installed(machine, "curl")
    remove_all_but_the_machine(hosted_shop)
    assert not installed(machine, "hello")


@pytest.mark.full
def test_a_package_stays_if_another_has_come_to_need_it(hosted_shop, machine):
    hosted_shop.resources["library"] = on_host("package", names=["libevent-2.1-7", "hello"])
    hosted_shop.up()
    machine.run("apt-get install -y memcached")
    remove_all_but_the_machine(hosted_shop)
    assert installed(machine, "memcached") and not installed(machine, "hello")


def test_a_service_follows_its_config_and_shows_why_it_will_not_start(
    hosted_shop, machine, mortise
):
    def configure(port):
        config = {"path": "/etc/memcached.conf", "template": "conf.j2", "vars": {"port": port}}
        hosted_shop.resources["config"] = on_host("file", {"after": "cache"}, sudo=True, **config)

    def process():
        return machine.run("pgrep --list-full --exact memcached").stdout

    mortise.write("conf.j2", MEMCACHED_CONF)
    configure(11300)
    hosted_shop.resources |= {
        "cache": on_host("package", names=["memcached"]),
        "daemon": on_host("service", name="memcached", restart_on=[ref("config.stamp")]),
    }
    hosted_shop.up()
    first = process()
    assert "-p 11300" in first

    hosted_shop.resources["config"]["with"]["mode"] = "0640"
    assert hosted_shop.up().planned == {"config": "update"}
    assert process() == first

    machine.run("echo '-m 1' >>/etc/memcached.conf")
    assert hosted_shop.up().planned == {"config": "update", "daemon": "restart"}
    assert process() != first

    machine.run("service memcached stop; update-rc.d memcached disable")
    assert drifted(hosted_shop) == {"daemon": {"running": False, "enabled": False}}
    hosted_shop.run("heal")
    assert "-p 11300" in process()
    machine.run("ls /etc/rc2.d/S??memcached")

    configure("11300\n-u nonesuch")
    [error] = hosted_shop.failing_up().errors
    assert "did not start" in error["message"]
    assert "can't find the user nonesuch" in error["detail"]

    configure(11400)
    hosted_shop.up(exactly=False)
    assert "-p 11400" in process()
    remove_all_but_the_machine(hosted_shop)
    assert not installed(machine, "memcached")
    machine.run("pgrep --exact memcached", status=1)
