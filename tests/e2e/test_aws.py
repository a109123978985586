"""The aws provider against the simulated EC2, with no machines behind its instances."""

import pytest

from testbed.ec2 import images
from testbed.ec2.census import tags
from testbed.resources import address, firewall, instance, ref
from testbed.waiting import wait_for


def stack():
    return {"rules": firewall(22), "host": instance("rules"), "ip": address("host")}


def groups_of(described):
    return {group["GroupId"] for group in described["SecurityGroups"]}


def test_lag_paging_throttling_and_a_slow_shutdown_are_waited_out(aws_shop, cloud):
    cloud.behaviour.lag = cloud.behaviour.shutting_down = 0.6
    cloud.behaviour.page_size, cloud.behaviour.empty_first_page = 1, True
    cloud.throttle(times=3, skip=1)
    aws_shop.resources = stack()
    aws_shop.up()
    census = cloud.census()
    assert census.counts == (1, 1, 1)
    [host] = census.instances
    assert (host["ImageId"], host["MetadataOptions"]["HttpTokens"]) == (images.DEBIAN, "required")
    assert census.addresses[0]["InstanceId"] == host["InstanceId"]
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_rules_tags_firewalls_and_addresses_change_in_place(aws_shop, cloud):
    aws_shop.resources = stack() | {"more": firewall(egress=[]), "spare": instance()}
    aws_shop.up()
    before, made = cloud.census().ids, aws_shop.made()
    ingress = [
        {"port": "80-90", "cidr": "10.1.2.3/16"},
        {"protocol": "icmp"},
        {"protocol": "all", "cidr": "::/0"},
        {"port": 1, "firewall": ref("more.id")},
    ]
    aws_shop.resources |= {
        "rules": firewall(ingress=ingress, egress=[{"port": 53, "protocol": "udp"}]),
        "host": instance("rules", "more", tags={"Name": "mine"}),
        "ip": address("spare"),
    }
    assert aws_shop.up().planned == dict.fromkeys(["rules", "host", "ip"], "update")
    census = cloud.census()
    [host] = [each for each in census.instances if tags(each)["Name"] == "mine"]
    [rules] = [each for each in census.groups if each["GroupId"] == made["rules"]["id"]]
    assert groups_of(host) == {made["rules"]["id"], made["more"]["id"]}
    assert {each.get("ToPort") for each in rules["IpPermissions"]} >= {90, 1}
    assert 22 not in {each.get("ToPort") for each in rules["IpPermissions"]}
    assert [each["ToPort"] for each in rules["IpPermissionsEgress"]] == [53]
    assert census.addresses[0]["InstanceId"] == made["spare"]["id"]

    aws_shop.resources |= {"host": instance(running=False), "ip": address()}
    aws_shop.up()
    census = cloud.census()
    assert sorted(each["State"]["Name"] for each in census.instances) == ["running", "stopped"]
    assert not census.addresses[0].get("InstanceId")
    assert census.ids == before
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def allowing(other):
    return firewall(ingress=[{"port": 22}, {"port": 7000, "firewall": ref(f"{other}.id")}])


@pytest.mark.parametrize("first_apart", [False, True])
def test_two_firewalls_that_allow_each_other_go_up_and_come_down(aws_shop, cloud, first_apart):
    if first_apart:
        aws_shop.resources = {"a": firewall(22), "b": allowing("a")}
        aws_shop.up()
    aws_shop.resources = {"a": allowing("b"), "b": allowing("a"), "host": instance("a")}
    aws_shop.up()
    allowed = {
        group["GroupId"]: [
            pair["GroupId"] for rule in group["IpPermissions"] for pair in rule["UserIdGroupPairs"]
        ]
        for group in cloud.census().groups
    }
    a, b = allowed
    assert allowed == {a: [b], b: [a]}
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_one_of_two_firewalls_that_allow_each_other_can_go(aws_shop, cloud):
    aws_shop.resources = {"a": allowing("b"), "b": allowing("a")}
    aws_shop.up()
    aws_shop.resources = {"a": allowing("a")}
    assert aws_shop.up().planned == {"a": "update", "b": "delete"}
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_a_firewall_in_use_is_replaced_by_creating_moving_and_then_deleting(aws_shop, cloud):
    aws_shop.resources = stack()
    aws_shop.up()
    [old] = cloud.census().groups
    aws_shop.resources["rules"] = firewall(22, network=old["VpcId"])
    run = aws_shop.up()
    assert run.planned == {"rules": "replace", "host": "update"}
    assert run.in_order("rules create", "host update", "rules delete")
    [new] = cloud.census().groups
    assert new["GroupName"] != old["GroupName"]
    assert groups_of(cloud.census().instances[0]) == {new["GroupId"]}


def test_a_second_life_under_one_name_has_new_client_tokens(aws_shop, cloud):
    aws_shop.resources = {"host": instance()}
    for _ in range(2):
        aws_shop.up()
        assert cloud.census().counts == (1, 0, 0)
        aws_shop.down()
    first, second = [call.params for call in cloud.log if call.action == "RunInstances"]
    assert first["ClientToken"] != second["ClientToken"]


@pytest.mark.parametrize(
    "action",
    ["CreateSecurityGroup", "AuthorizeSecurityGroupIngress", "RunInstances", "AllocateAddress"],
)
def test_a_lost_reply_makes_no_second_object(aws_shop, cloud, action):
    cloud.behaviour.lag = 0.4
    cloud.lose_reply(action)
    aws_shop.resources = stack()
    aws_shop.up()
    assert cloud.census().counts == (1, 1, 1)


def test_a_cut_off_create_is_replayed_as_recorded_before_the_blueprint_is_obeyed(aws_shop, cloud):
    aws_shop.resources = {"host": instance()}
    with cloud.hold("RunInstances") as held:
        up = aws_shop.start_up()
        held.wait()
        up.kill()
    [launched] = cloud.census().ids
    aws_shop.resources = {"host": instance(size="large")}
    aws_shop.up()
    [host] = cloud.census().instances
    assert (host["InstanceId"], host["InstanceType"]) == (launched, "t3.large")


def test_up_carries_on_after_a_first_up_that_the_cloud_refused(aws_shop, cloud):
    aws_shop.resources = stack()
    cloud.fail("RunInstances", "UnauthorizedOperation", status=403)
    [error] = aws_shop.failing_up().errors
    assert "RunInstances" in error["message"]
    assert cloud.calls["RunInstances"] == 1
    assert aws_shop.states() == {"rules": "ready", "host": "failed", "ip": "blocked"}
    assert aws_shop.up().planned.keys() == {"host", "ip"}
    assert cloud.census().counts == (1, 1, 1)


@pytest.mark.parametrize(
    ("resource", "culprit"),
    [
        (instance(key="no-such-key"), "no-such-key"),
        (instance(image="ami-0123"), "ami-0123"),
        (firewall(ingress=[{"port": 1, "firewall": "sg-0123"}]), "sg-0123"),
    ],
    ids=["key", "image", "firewall"],
)
def test_a_name_that_ec2_does_not_know_is_shown_and_leaves_nothing(
    aws_shop, mortise, cloud, resource, culprit
):
    aws_shop.resources = {"it": resource}
    assert culprit in mortise("up", *aws_shop.source, "--yes", "--rollback", status=1).stderr
    assert cloud.census().counts == (0, 0, 0)


def test_user_data_is_held_to_ec2s_limit_before_anything_is_made(aws_shop, cloud):
    def with_bytes(size):
        return stack() | {"host": instance(user_data="#!/bin/sh\n#é".ljust(size - 1, "x"))}

    aws_shop.resources = with_bytes(16385)
    found = aws_shop.refusal()
    assert "16385" in found["message"].replace(",", "")
    assert cloud.calls == {}
    aws_shop.resources = with_bytes(16384)
    aws_shop.up()


def test_with_no_credentials_up_says_where_it_looked_and_check_needs_none(
    aws_shop, mortise, cloud, monkeypatch
):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    aws_shop.resources = stack() | {"other": instance()}
    mortise("check", aws_shop.source[0], "--target", "aws")
    said = mortise("up", *aws_shop.source, "--yes", status=1, timeout=30).stderr
    for place in ("AWS_ACCESS_KEY_ID", "aws-credentials", "metadata"):
        assert place in said
    assert said.count("error[") == 1
    assert (cloud.calls, mortise.json("list")) == ({}, [])


def test_a_wrong_secret_key_is_not_tried_again_and_again(aws_shop, mortise, cloud):
    cloud.secrets[cloud.access_key] = "another"
    aws_shop.resources = {"ip": address()}
    said = mortise("up", *aws_shop.source, "--yes", status=1, timeout=30).output
    assert "credentials" in said
    assert "retrying" not in said


def test_one_deployment_spans_two_targets_and_a_resource_moves_between_them(aws_shop, cloud):
    aws_shop.resources = {"there": address(), "here": address() | {"target": "local"}}
    aws_shop.up()
    assert cloud.census().counts == (0, 0, 1)
    aws_shop.resources["there"]["target"] = "local"
    assert aws_shop.up().planned == {"there": "replace"}
    assert cloud.census().counts == (0, 0, 0)


@pytest.mark.parametrize("then", ["resume", "down"])
def test_a_run_cancelled_while_an_instance_starts_loses_nothing(aws_shop, mortise, cloud, then):
    cloud.behaviour.pending = 2
    aws_shop.resources = stack()
    up = aws_shop.start_up()
    wait_for(lambda: cloud.calls["RunInstances"], "the launch")
    mortise("cancel", aws_shop.name, "--yes")
    up.wait().expect(1)
    aws_shop.run(then)
    assert cloud.census().counts == {"resume": (1, 1, 1), "down": (0, 0, 0)}[then]


def test_rollback_of_a_replacement_leads_the_address_back_to_the_old_instance(aws_shop, cloud):
    aws_shop.resources = stack()
    aws_shop.up()
    before, host = cloud.census().ids, aws_shop.made()["host"]["id"]
    cloud.fail("TerminateInstances", "UnauthorizedOperation", status=403)
    aws_shop.resources["host"] = instance("rules", image="ubuntu-24.04")
    aws_shop.failing_up("--rollback")
    assert cloud.census().ids == before
    assert cloud.census().addresses[0]["InstanceId"] == host


def test_a_size_that_ec2_refuses_is_undone_with_the_instance_running(aws_shop, cloud):
    aws_shop.resources = {"host": instance()}
    aws_shop.up()
    cloud.fail("ModifyInstanceAttribute", "InvalidParameterValue")
    aws_shop.resources = {"host": instance(size="large")}
    aws_shop.failing_up("--rollback")
    [host] = cloud.census().instances
    assert (host["InstanceType"], host["State"]["Name"]) == ("t3.small", "running")


def test_the_reads_of_many_resources_share_requests_and_each_gets_its_own_answer(aws_shop, cloud):
    aws_shop.resources = {f"g{number}": firewall(1000 + number) for number in range(30)}
    aws_shop.up()
    rule = {"IpProtocol": "tcp", "FromPort": 23, "ToPort": 23, "CidrIp": "10.0.0.0/8"}
    cloud.ec2.authorize_security_group_ingress(GroupId=aws_shop.made()["g17"]["id"], **rule)
    cloud.log.clear()
    # Reads are joined only while others are under way, as they always are on a real cloud.
    cloud.behaviour.latency = 0.3
    assert [it["resource"] for it in aws_shop.ask("drift")["resources"]] == ["g17"]
    assert len(cloud.log) < 15
