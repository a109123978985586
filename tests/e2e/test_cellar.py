"""The example, unchanged, on this machine, on the simulated EC2 and on OpenStack."""

import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import pytest

from testbed.ec2 import images

REPOSITORY = Path(__file__).parents[2]
CELLAR = REPOSITORY / "examples/cellar"


def assert_serves_wines(url):
    with urlopen(url, timeout=10) as page:
        assert b"Clos du Tenon" in page.read()
    with urlopen(f"{url}/wines.json?q=riesling", timeout=10) as rows:
        assert [wine["name"] for wine in json.load(rows)] == ["Zapfenberg Kabinett"]


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_demo_prints_a_page_of_rows_and_how_to_take_it_down(mortise, user):
    account = pwd.getpwnam(user)
    # Not under `tmp_path`, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)
        shutil.copytree(CELLAR, clone / "examples/cellar")
        shutil.copytree(REPOSITORY / "scripts", clone / "scripts")
        shutil.copy(mortise.binary, clone / "mortise")
        os.chown(clone, account.pw_uid, account.pw_gid)

        def shell(command):
            done = subprocess.run(
                ["sh", "-c", command],
                cwd=clone,
                env={"HOME": folder, "PATH": "/usr/bin:/bin"},
                user=account.pw_uid,
                group=account.pw_gid,
                extra_groups=[],
                capture_output=True,
                text=True,
                timeout=180,
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        said = shell("scripts/demo.sh ./mortise")
        url = re.findall(r"http://\S+:8080", said)[-1]
        assert_serves_wines(url)
        shell(said.splitlines()[-1])
        with pytest.raises(URLError):
            urlopen(url, timeout=10)
        assert list(clone.glob(".local/share/mortise/machines/*")) == []


@pytest.fixture
def cellar(hosted_shop, mortise):
    hosted_shop.file = shutil.copytree(CELLAR, mortise.folder / "cellar")
    return hosted_shop


def test_on_aws_the_page_answers_on_the_elastic_ip_and_down_leaves_nothing(cellar, cloud):
    url = cellar.up().report["outputs"]["url"]
    census = cloud.census()
    assert census.counts == (2, 2, 1)
    assert url == f"http://{census.addresses[0]['PublicIp']}:8080"
    assert_serves_wines(url)

    cloud.log.clear()
    again = cellar.up()
    assert (again.planned, again.steps, cloud.changes) == ({}, [], {})

    down = cellar.down()
    assert down.in_order("web[0] stop", "db stop", "db_host delete", "db_firewall delete")
    assert not [each for each in down.of_kind("log") if "going on, though" in each["line"]]
    assert cloud.census().counts == (0, 0, 0)


def test_on_aws_each_change_does_just_what_its_plan_said(cellar, cloud, machines):
    url = cellar.up().report["outputs"]["url"]
    inputs = {}

    def apply(**changed):
        inputs.update(changed)
        cloud.log.clear()
        run = cellar.up(*(f"-i{name}={given}" for name, given in inputs.items()))
        assert run.report["outputs"] == {"url": url}
        assert_serves_wines(url)
        return run

    blueprint = cellar.file / "blueprint.yaml"
    blueprint.write_text(blueprint.read_text().replace("8080 }]", "8080 }, { port: 443 }]"))
    run = apply()
    assert (run.planned, run.steps) == ({"web_firewall": "update"}, ["web_firewall update"])
    assert cloud.changes == {"AuthorizeSecurityGroupIngress": 1}

    ids = cloud.census().ids
    tiers = ["db_host", "web_host[0]", "db", "web[0]"]
    assert apply(size="medium").planned == dict.fromkeys(tiers, "restart")
    assert cloud.changes == {"StopInstances": 2, "ModifyInstanceAttribute": 2, "StartInstances": 2}
    assert {each["InstanceType"] for each in cloud.census().instances} == {"t3.medium"}
    assert cloud.census().ids == ids

    run = apply(image="ubuntu-24.04")
    assert run.planned == dict.fromkeys(tiers, "replace") | {"web_ip": "update"}
    assert run.in_order("db ready", "web[0] ready", "web_ip update", "web_host[0] delete")
    assert cloud.changes == {"RunInstances": 2, "AssociateAddress": 1, "TerminateInstances": 2}
    assert [each["ImageId"] for each in cloud.census().instances] == [images.UBUNTU] * 2

    ids = cloud.census().ids
    more = ["web_host[1]", "web_host[2]", "web[1]", "web[2]"]
    assert apply(web_count=3).planned == dict.fromkeys(more, "create")
    assert cloud.changes == {"RunInstances": 2}
    assert_serves_wines(f"http://{cellar.made()['web_host[2]']['public_ip']}:8080")

    assert apply(web_count=1).planned == dict.fromkeys(more, "delete")
    assert cloud.changes == {"TerminateInstances": 2}
    assert cloud.census().ids == ids

    cellar.down()
    assert cloud.census().counts == (0, 0, 0)
    assert machines.running == []


@pytest.mark.full
def test_on_aws_heal_rebuilds_a_database_whose_machine_was_terminated(cellar, cloud):
    url = cellar.up().report["outputs"]["url"]
    cloud.ec2.terminate_instances(InstanceIds=[cellar.made()["db_host"]["id"]])
    assert {each["resource"] for each in cellar.ask("drift")["resources"]} == {"db_host", "db"}
    cellar.run("heal").check_against_plan()
    assert_serves_wines(url)
    assert cloud.census().counts == (2, 2, 1)


@pytest.fixture
def two_clouds(openstack_shop, aws_shop, openstack_machines, aws_machines):
    """A deployment on `aws`, with `openstack` at hand. Neither target has a key."""
    return aws_shop


def test_it_moves_from_aws_to_openstack_and_leaves_nothing_behind(two_clouds, cloud, openstack):
    two_clouds.file = CELLAR / "blueprint.yaml"
    assert_serves_wines(two_clouds.up().report["outputs"]["url"])

    two_clouds.target = "openstack"
    run = two_clouds.up()
    assert set(run.planned.values()) == {"replace"}
    assert run.in_order("web[0] ready", "web_ip create", "web_ip delete", "web[0] stop", "db stop")
    assert cloud.census().kinds == {}
    url = run.report["outputs"]["url"]
    assert url in [
        f"http://{it['floating_ip_address']}:8080" for it in openstack.census().addresses
    ]
    assert_serves_wines(url)

    down = two_clouds.down()
    assert down.in_order("web[0] stop", "db stop", "db_host delete", "db_firewall delete")
    assert not [each for each in down.of_kind("log") if "going on, though" in each["line"]]
    assert openstack.census().kinds == {}


@pytest.mark.full
def test_its_database_is_on_one_cloud_and_its_web_tier_on_the_other(two_clouds, cloud, openstack):
    two_clouds.file = CELLAR / "two-clouds.yaml"
    assert_serves_wines(two_clouds.up().report["outputs"]["url"])

    made = two_clouds.made()
    assert [each["InstanceId"] for each in cloud.census().instances] == [made["web_host"]["id"]]
    assert [each["id"] for each in openstack.census().instances] == [made["db_host"]["id"]]

    two_clouds.down()
    assert (cloud.census().kinds, openstack.census().kinds) == ({}, {})
