"""Healing and drift, on real machines behind the simulated EC2."""

import time
from urllib.request import urlopen

import pytest

from conftest import REPOSITORY
from testbed.policies import QUICK, Watched
from testbed.resources import firewall, instance, script, ssh_firewall
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]


def serves(url):
    try:
        with urlopen(url, timeout=0.5) as page:
            return b"Clos du Tenon" in page.read()
    except OSError:
        return False


@pytest.fixture
def watched(hosted_shop, new_server):
    return Watched(new_server.start())


@pytest.fixture
def url(hosted_shop, watched):
    """Of the cellar example, with its own policy."""
    hosted_shop.file = REPOSITORY / "examples/cellar"
    url = hosted_shop.up().report["outputs"]["url"]
    watched.sees("web[0]", "healthy")
    return url


def time_outage(url, what):
    began = time.monotonic()
    wait_for(lambda: not serves(url), "the page to go")
    wait_for(lambda: serves(url), "the page to return", 180)
    print(f"{what}: the page was back after {time.monotonic() - began:.1f} s")


def test_a_web_process_that_is_killed_is_restarted(url, hosted_shop, watched, machines, cloud):
    machine = machines[hosted_shop.made()["web_host[0]"]["id"]]
    cloud.log.clear()
    machine.run("kill -9 $(cat $(find /home -name daemon.pid))")
    time_outage(url, "killed")
    assert watched.outcome(watched.decides("act"))["status"] == "succeeded"
    assert (watched.deeds, cloud.changes) == (["restart `web[0]`"], {})


def test_a_terminated_instance_returns_on_the_same_address(url, hosted_shop, watched, cloud):
    before = hosted_shop.made()
    cloud.ec2.terminate_instances(InstanceIds=[before["web_host[0]"]["id"]])
    time_outage(url, "terminated")
    decision = watched.decides("act", "bring back `web_host[0]`")
    assert "its provider says that it is gone" in str(decision["evidence"])
    assert watched.outcome(decision)["status"] == "succeeded"

    after, census = hosted_shop.made(), cloud.census()
    assert after["web_host[0]"]["id"] == census.addresses[0]["InstanceId"]
    assert after["db_host"] == before["db_host"]
    assert census.counts == (2, 2, 1)
    assert hosted_shop.plan()["changes"] == []


@pytest.fixture
def fleet(hosted_shop, watched, machines):
    """Three machines, each with something to check."""
    app = script("host[index]", start="true") | {"count": 3, "ready": {"command": "true"}}
    hosts = instance("ssh") | {"count": 3}
    hosted_shop.resources = {"ssh": ssh_firewall(), "host": hosts, "app": app}
    hosted_shop.policies = {"keep_up": {"heal": ["app"], **QUICK}}
    hosted_shop.up()
    watched.sees("app[2]", "healthy")
    return [machines[hosted_shop.made()[f"host[{index}]"]["id"]] for index in range(3)]


def test_when_most_machines_go_silent_at_once_the_observer_is_suspected(fleet, watched, cloud):
    cloud.log.clear()
    for machine in fleet:
        machine.stop_answering()
    decision = watched.decides("hold", "the fault may be in this server or its network")
    assert "of 3 machines of this deployment do not answer" in decision["evidence"][0]["seen"]
    for machine in fleet:
        machine.answer_again()
    watched.decides("clear")
    assert (watched.deeds, cloud.changes) == ([], {})


@pytest.mark.full
def test_one_silent_machine_is_replaced(fleet, watched, cloud):
    fleet[1].stop_answering()
    assert watched.outcome(watched.decides("act", "replace `host[1]`"))["status"] == "succeeded"
    ids = {each["InstanceId"] for each in cloud.census().instances}
    assert len(ids) == 3 and fleet[1].spec.id not in ids
    watched.sees("app[1]", "healthy")


def test_a_protected_machine_that_is_gone_is_left_to_a_person(fleet, hosted_shop, watched, cloud):
    hosted_shop.resources["host"]["protect"] = True
    hosted_shop.up()
    cloud.ec2.terminate_instances(InstanceIds=[fleet[0].spec.id])
    watched.decides("stop", "since it is protected")
    assert len(cloud.census().instances) == 2


@pytest.mark.parametrize("duty", ["report", "repair"])
def test_drift_is_looked_for_on_a_schedule(duty, aws_shop, new_server, cloud):
    aws_shop.resources = {"rules": firewall(443)}
    aws_shop.policies = {"audit": {"drift": duty, "every": "1s"}}
    aws_shop.up()
    watched, group = Watched(new_server.start()), aws_shop.made()["rules"]["id"]
    rule = {"IpProtocol": "tcp", "FromPort": 23, "ToPort": 23, "CidrIp": "10.0.0.0/8"}
    cloud.ec2.authorize_security_group_ingress(GroupId=group, **rule)

    decision = watched.decides("report" if duty == "report" else "act", "`rules`")
    assert "23" in decision["evidence"][0]["seen"]
    if duty == "report":
        watched.looks(3)
        assert len(watched.decisions) == len(watched.runs) == 1
        cloud.ec2.revoke_security_group_ingress(GroupId=group, **rule)
        watched.decides("clear")
    else:
        assert watched.outcome(decision)["status"] == "succeeded"
    assert aws_shop.ask("drift")["resources"] == []
