"""Mistakes that only the target or a machine can show. Once mended, each checks clean."""

import subprocess
from urllib.request import Request, urlopen

import pytest

from testbed.etcd import ETCD, REGISTRY, grant
from testbed.product import configure
from testbed.snapshots import expect_complete, expect_snapshot

pytest_plugins = ["testbed.etcd"]

INSTANCE = """mortise: 1
resources:
  box:
    type: instance
    with:
      image: debian-12
      size: small
"""
VISITED = """mortise: 1
resources:
  rules: { type: firewall, with: { ingress: [{ port: 22, cidr: 192.0.2.0/24 }] } }
  box:
    type: instance
    with: { image: debian-12, key: mine, firewalls: ["${{ rules.id }}"] }
  app: { type: script, on: box }
"""
ON_HOST = """mortise: 1
resources:
  app:
    type: script
    on: inventory.all
    with:
      create: { inline: "#!/usr/bin/env python3\\nprint(1)" }
      sudo: true
"""
PASSWORD = "correct-horse-battery"


class Checker:
    def __init__(self, mortise, target, *arguments):
        self.mortise = mortise
        self.source = ["blueprint.yaml", "--target", target, *arguments]

    def write(self, text):
        self.mortise.write("blueprint.yaml", text)

    def finds(self, name, *codes):
        """Nothing offline, and just these online. Gives whether they are only warnings."""
        assert self.mortise.json("check", *self.source)["diagnostics"] == []
        report = self.mortise.json("check", *self.source, "--online", status=None)
        assert [it["code"] for it in report["diagnostics"]] == list(codes)
        expect_complete(report["diagnostics"])
        plan = self.mortise("plan", *self.source, status=0 if report["ok"] else 1)
        expect_snapshot(name, plan.stderr)
        if not report["ok"]:
            self.mortise("up", *self.source, "--yes", status=1)
            assert self.mortise.json("list") == []
        return report["ok"]

    def is_clean(self):
        return self.mortise.json("check", *self.source, "--online")["diagnostics"] == []


@pytest.fixture
def aws(mortise, cloud):
    checker = Checker(mortise, "aws")
    checker.write(INSTANCE)
    yield checker
    assert checker.is_clean()
    assert not cloud.changes


@pytest.fixture
def nova(mortise, openstack):
    checker = Checker(mortise, "openstack")
    yield checker
    assert checker.is_clean()
    assert not openstack.changes


def new_key(mortise, name):
    file = mortise.folder / name
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
    return file, file.with_suffix(".pub").read_text()


def test_wrong_credentials(aws, cloud):
    cloud.secrets[cloud.access_key] = "another"
    assert not aws.finds("wrong-credentials", "denied")
    cloud.secrets[cloud.access_key] = cloud.secret_key


def test_expired_credentials(aws, cloud):
    cloud.fail("*", "RequestExpired", times=100)
    assert not aws.finds("expired-credentials", "denied")
    cloud.clear_faults()


def test_a_skewed_clock(aws, cloud):
    cloud.behaviour.clock_ahead = 20 * 60
    assert not aws.finds("clock-skew", "clock-skew")
    cloud.behaviour.clock_ahead = 0


def test_a_missing_permission(aws, cloud):
    cloud.behaviour.denied = {"RunInstances"}
    assert not aws.finds("missing-permission", "not-allowed")
    cloud.behaviour.denied = set()


def test_an_image_of_another_region(aws):
    aws.write(INSTANCE.replace("debian-12", "ami-0123456789abcdef0"))
    assert not aws.finds("image-elsewhere", "unfit-image")
    aws.write(INSTANCE)


def test_an_image_that_does_not_fit_the_size(aws, cloud):
    images = cloud.ec2.describe_images(Filters=[{"Name": "architecture", "Values": ["x86_64"]}])
    blueprint = INSTANCE.replace("debian-12", min(it["ImageId"] for it in images["Images"]))
    aws.write(blueprint.replace("small", "t4g.small"))
    assert not aws.finds("image-unfit", "unfit-image")
    aws.write(blueprint)


def test_a_key_pair_that_is_missing_then_of_another_key_then_exposed(aws, mortise, cloud):
    (file, public), (other, _) = new_key(mortise, "mine"), new_key(mortise, "other")
    aws.write(VISITED)
    assert not aws.finds("key-pair-missing", "no-key-pair")

    cloud.ec2.import_key_pair(KeyName="mine", PublicKeyMaterial=public)
    configure(mortise.home, "targets.aws", 'provider = "aws"')
    configure(mortise.home, "targets.aws.ssh", f'key_file = "{other}"')
    assert not aws.finds("key-mismatch", "key-mismatch")

    file.replace(other)
    other.chmod(0o644)
    assert aws.finds("key-exposed", "exposed-key")
    other.chmod(0o600)


def test_a_key_that_does_not_match_on_openstack(nova, mortise, openstack):
    (file, public), (other, _) = new_key(mortise, "mine"), new_key(mortise, "other")
    pair = {"keypair": {"name": "mine", "public_key": public}}
    openstack.api("compute", "POST", "/os-keypairs", pair)
    configure(mortise.home, "targets.openstack", 'provider = "openstack"')
    configure(mortise.home, "targets.openstack.ssh", f'key_file = "{other}"')
    nova.write(VISITED)
    assert not nova.finds("key-mismatch", "key-mismatch")
    file.replace(other)


def test_too_few_addresses_and_instances_on_ec2(aws, cloud):
    cloud.ec2.allocate_address(Domain="vpc")
    many = INSTANCE + "    count: 21\n  ip: { type: address, count: 5 }\n"
    aws.write(many)
    assert aws.finds("quota-on-ec2", "quota-used-up", "quota-used-up")
    aws.write(many.replace("21", "20").replace("5", "4"))


def test_a_quota_is_held_against_all_the_resources_together(nova, openstack):
    openstack.set_quota("compute", instances=2)
    many = INSTANCE + "    count: 2\n  spare: { type: instance, with: { image: ubuntu-24.04 } }\n"
    nova.write(many)
    assert not nova.finds("quota-on-openstack", "quota-used-up")
    nova.write(many.replace("count: 2", "count: 1"))


def test_a_discovery_token_that_is_used_up(start_etcd, aws, mortise):
    def put(key, value):
        urlopen(
            Request(f"{ETCD}/{REGISTRY}/{key}", f"value={value}".encode(), method="PUT")
        ).close()

    start_etcd("--enable-v2")
    for key in ("spent/_config/size", "spent/member", "fresh/_config/size"):
        put(key, 1)
    setting = f"--discovery {ETCD}/{REGISTRY}/spent"
    blueprint = INSTANCE + f'      user_data: "#!/bin/sh\\netcd {setting}"\n'
    aws.write(blueprint)
    [unasked] = mortise.json("check", *aws.source, "--online")["diagnostics"]
    assert unasked["code"] == "unchecked"

    grant(mortise, ETCD)
    assert not aws.finds("discovery-spent", "discovery-spent")
    aws.write(blueprint.replace("spent", "fresh"))


def test_what_is_wrong_on_an_existing_host(mortise, plain_machines):
    machine = plain_machines.start_plain(password=PASSWORD, key="")
    machine.run("hostname db1")
    host = Checker(mortise, "local", "--inventory", "hosts")
    host.write(ON_HOST)

    def list_as(name, password=PASSWORD):
        login = f"ansible_host={machine.address} ansible_user=admin ansible_password={password}"
        mortise.write("hosts", f"{name} {login}\n")

    list_as("db1", "not-the-password")
    assert not host.finds("host-no-login", "ssh-rejected")
    list_as("DB1")
    assert host.finds("host-name", "host-name")
    list_as("db1")

    host.write(ON_HOST.replace("python3", "python1"))
    assert not host.finds("host-no-interpreter", "missing-interpreter")
    host.write(ON_HOST)

    machine.run("echo 'admin ALL=(ALL) ALL' >/etc/sudoers.d/zz")
    assert not host.finds("host-sudo-password", "no-sudo")
    machine.run("rm /etc/sudoers.d/zz")

    machine.run("mount -t tmpfs -o size=512k,mode=755 none /home/admin")
    assert not host.finds("host-disk-full", "disk-full")
    machine.run("umount /home/admin")

    assert host.is_clean()
    machine.run("test ! -e /home/admin/.mortise")


def test_an_interpreter_that_the_run_installs_first_is_not_missed(mortise):
    here = Checker(mortise, "local")
    here.write("""mortise: 1
resources:
  box: { type: host, with: { address: localhost, connection: local } }
  tool: { type: script, on: box, with: { create: { inline: "true" } } }
  app: { type: script, on: tool, with: { create: { inline: "#!/opt/tool" } } }
""")
    assert here.is_clean()
