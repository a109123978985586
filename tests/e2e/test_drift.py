"""What was changed, deleted or made behind Mortise's back."""

import pytest

from testbed.ec2 import images
from testbed.resources import address, firewall, instance


@pytest.fixture
def ids(aws_shop):
    """Deploys `aws_shop`, and gives each resource's ID."""
    aws_shop.resources = {"rules": firewall(22), "host": instance("rules"), "ip": address("host")}
    aws_shop.up()
    return {name: outputs["id"] for name, outputs in aws_shop.made().items()}


def drifted(deployment):
    return {
        each["resource"]: "gone"
        if each["gone"]
        else sorted(p["property"] for p in each["properties"])
        for each in deployment.ask("drift")["resources"]
    }


def terminate(cloud, id):
    cloud.ec2.terminate_instances(InstanceIds=[id])
    cloud.ec2.get_waiter("instance_terminated").wait(InstanceIds=[id], WaiterConfig={"Delay": 0.05})


@pytest.mark.parametrize("repair", ["up", "heal"])
def test_drift_is_shown_and_repaired_in_place(aws_shop, mortise, cloud, ids, repair):
    mortise("drift", aws_shop.name, "--exit-code")
    anywhere = [{"CidrIp": "0.0.0.0/0"}]
    cloud.ec2.authorize_security_group_ingress(
        GroupId=ids["rules"],
        IpPermissions=[
            {"IpProtocol": "icmp", "FromPort": 8, "ToPort": -1, "IpRanges": anywhere},
            {"IpProtocol": "50", "IpRanges": anywhere},
        ],
    )
    cloud.ec2.create_tags(Resources=list(ids.values()), Tags=[{"Key": "stray", "Value": "1"}])
    cloud.ec2.disassociate_address(AssociationId=cloud.census().addresses[0]["AssociationId"])
    cloud.ec2.stop_instances(InstanceIds=[ids["host"]])
    cloud.log.clear()
    assert drifted(aws_shop) == {
        "rules": ["ingress", "tags"],
        "host": ["running", "tags"],
        "ip": ["instance", "tags"],
    }
    mortise("drift", aws_shop.name, "--exit-code", status=1)
    assert aws_shop.plan("--no-refresh")["changes"] == []
    assert cloud.changes == {}

    run = aws_shop.up() if repair == "up" else aws_shop.run("heal")
    assert run.planned == {"rules": "update", "host": "restart", "ip": "update"}
    assert drifted(aws_shop) == {}
    census = cloud.census()
    assert census.ids == set(ids.values())
    assert [rule["ToPort"] for rule in census.groups[0]["IpPermissions"]] == [22]
    assert census.instances[0]["State"]["Name"] == "running"
    assert census.addresses[0]["InstanceId"] == ids["host"]


def test_up_makes_again_an_instance_that_was_terminated(aws_shop, cloud, ids):
    terminate(cloud, ids["host"])
    assert drifted(aws_shop) == {"host": "gone", "ip": ["instance"]}
    assert aws_shop.up().planned == {"host": "create", "ip": "update"}
    census = cloud.census()
    assert census.addresses[0]["InstanceId"] == census.instances[0]["InstanceId"]


@pytest.mark.parametrize("everything", [False, True])
def test_down_copes_with_what_someone_has_deleted(aws_shop, cloud, ids, everything):
    terminate(cloud, ids["host"])
    if everything:
        cloud.ec2.release_address(AllocationId=ids["ip"])
        cloud.ec2.delete_security_group(GroupId=ids["rules"])
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_a_saved_plan_is_stale_once_the_cloud_has_drifted(aws_shop, mortise, cloud, ids):
    aws_shop.resources["rules"] = firewall(22, 80)
    aws_shop.plan("--out", "saved")
    terminate(cloud, ids["host"])
    cloud.log.clear()
    assert mortise.json("up", "--plan", "saved", "--yes", status=1)["error"]["kind"] == "stale"
    assert cloud.changes == {}


def test_what_was_retained_can_be_imported_again(aws_shop, cloud, ids):
    for resource in aws_shop.resources.values():
        resource["retain"] = True
    aws_shop.up()
    assert set(aws_shop.down().planned.values()) == {"forget"}
    aws_shop.adopt(**ids)
    assert cloud.census().ids == set(ids.values())
    assert aws_shop.plan()["changes"] == []


@pytest.fixture
def by_hand(aws_shop, cloud):
    """The IDs of objects made without Mortise, which the blueprint of `aws_shop` describes."""
    group = cloud.ec2.create_security_group(GroupName="old", Description="old")["GroupId"]
    launched = cloud.ec2.run_instances(
        ImageId=images.OLDER_DEBIAN, InstanceType="t3.small", MinCount=1, MaxCount=1
    )
    aws_shop.resources = {"rules": firewall(22), "host": instance("rules"), "ip": address("host")}
    return {
        "rules": group,
        "host": launched["Instances"][0]["InstanceId"],
        "ip": cloud.ec2.allocate_address()["AllocationId"],
    }


def test_import_adopts_an_instance_a_group_and_an_address(aws_shop, cloud, by_hand):
    run = aws_shop.adopt(**by_hand)
    run.check_against_plan()
    assert {each["resource"]: each["import"] for each in run.report["plan"]["changes"]} == by_hand
    assert cloud.census().ids == set(by_hand.values())
    assert cloud.census().addresses[0]["InstanceId"] == by_hand["host"]
    assert aws_shop.plan()["changes"] == []
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_an_import_that_cannot_work_is_refused_before_anything_changes(
    aws_shop, mortise, cloud, by_hand
):
    def refusal(*adoptions):
        return mortise("import", *aws_shop.source, *adoptions, "--yes", status=1).stderr

    assert "does not exist" in refusal("host=i-0123456789abcdef0")
    assert "`host`" in refusal(f"hots={by_hand['host']}")
    aws_shop.resources["twin"] = instance()
    assert "`twin`" in refusal(f"host={by_hand['host']}", f"twin={by_hand['host']}")
    aws_shop.resources["host"] = instance(image="ubuntu-24.04")
    assert "would be replaced" in refusal(f"host={by_hand['host']}")
    assert cloud.changes == {}


def test_up_makes_again_a_group_and_an_address_that_were_deleted(aws_shop, cloud, ids):
    [default] = cloud.ec2.describe_security_groups(GroupNames=["default"])["SecurityGroups"]
    cloud.ec2.modify_instance_attribute(InstanceId=ids["host"], Groups=[default["GroupId"]])
    cloud.ec2.delete_security_group(GroupId=ids["rules"])
    cloud.ec2.disassociate_address(AssociationId=cloud.census().addresses[0]["AssociationId"])
    cloud.ec2.release_address(AllocationId=ids["ip"])
    assert drifted(aws_shop) == {"rules": "gone", "host": ["firewalls"], "ip": "gone"}
    assert aws_shop.up().planned == {"rules": "create", "host": "update", "ip": "create"}
    assert cloud.census().counts == (1, 1, 1)


def test_an_instance_is_imported_while_its_firewall_is_still_to_be_made(aws_shop, cloud, by_hand):
    aws_shop.adopt(host=by_hand["host"]).check_against_plan()
    [host] = cloud.census().instances
    assert [each["GroupId"] for each in host["SecurityGroups"]] == [aws_shop.made()["rules"]["id"]]


def test_undoing_a_run_never_deletes_what_was_imported(aws_shop, mortise, cloud, by_hand):
    cloud.fail("AllocateAddress", "AddressLimitExceeded", times=2)
    mortise("import", *aws_shop.source, f"host={by_hand['host']}", "--yes", status=1)
    report = aws_shop.failing_up("--rollback").report
    assert report["undo"] is None
    assert "`host`, which was imported" in report["run"]["diagnostics"][-1]["message"]
    assert by_hand["host"] in cloud.census().ids
