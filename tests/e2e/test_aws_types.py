"""What the conformance kit cannot see of the aws provider: objects together, drift and import."""

import pytest

from testbed.ec2 import images
from testbed.ec2.census import root_volume, tags
from testbed.resources import address, firewall, instance, ref, ssh_firewall
from testbed.waiting import wait_for

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOn5C9jNz2B3C9EuKzj5ZnofT3YpR0ETuk/f7A0cWldO"
WHOLE = dict.fromkeys(
    ["instances", "groups", "addresses", "networks", "subnets", "gateways", "volumes"], 1
) | {"key_pairs": 2}


def a(kind, **config):
    return {"type": kind, "with": config}


def volume(on="host", size_gb=4, **config):
    return a("volume", size_gb=size_gb, **({"instance": ref(f"{on}.id")} if on else {}), **config)


def every_type():
    return {
        "net": a("network"),
        "sub": a("subnet", network=ref("net.id"), cidr="10.0.1.0/24"),
        "rules": ssh_firewall(network=ref("net.id")),
        "host": instance("rules", subnet=ref("sub.id")),
        "ip": address("host"),
        "disk": volume(),
        "key": a("keypair", public_key=f"{KEY} me@home"),
    }


def setting(deployment, line):
    config = deployment.mortise.home / "config.toml"
    kept = [it for it in config.read_text().splitlines() if it.split()[0] != line.split()[0]]
    config.write_text("\n".join([*kept, line, ""]))


def drifted(deployment):
    return {
        each["resource"]: "gone" if each["gone"] else [p["property"] for p in each["properties"]]
        for each in deployment.ask("drift")["resources"]
    }


def findings(deployment, status=1):
    found = deployment.plan(status=status)["diagnostics"]
    return sorted((each["code"], each["message"]) for each in found)


def default_routes(cloud, vpc):
    [table] = cloud.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])[
        "RouteTables"
    ]
    routes = [it for it in table["Routes"] if it["DestinationCidrBlock"] == "0.0.0.0/0"]
    return table["RouteTableId"], [it["GatewayId"] for it in routes]


def root_of(cloud, host):
    return cloud.ec2.describe_volumes(VolumeIds=[root_volume(host)])["Volumes"][0]


def holders(cloud):
    return {
        each["VolumeId"]: [(it["InstanceId"], it["Device"]) for it in each["Attachments"]]
        for each in cloud.census().volumes
    }


def test_every_type_comes_up_together_through_lag_paging_and_lost_replies(aws_shop, cloud):
    cloud.behaviour.lag = 0.25
    cloud.behaviour.page_size, cloud.behaviour.empty_first_page = 1, True
    for action in ("Vpc", "InternetGateway", "Route", "Subnet", "Volume"):
        cloud.lose_reply(f"Create{action}")
    for action in ("ImportKeyPair", "ImportKeyPair", "AttachVolume", "DetachVolume", "DeleteVpc"):
        cloud.lose_reply(action)
    aws_shop.resources = every_type()
    aws_shop.up()

    census, made = cloud.census(), aws_shop.made()
    assert census.kinds == WHOLE
    [host], net = census.instances, made["net"]["id"]
    assert host["SubnetId"] == made["sub"]["id"]
    assert [each["GroupId"] for each in host["SecurityGroups"]] == [made["rules"]["id"]]
    assert default_routes(cloud, net)[1] == [census.gateways[0]["InternetGatewayId"]]
    names = cloud.ec2.describe_vpc_attribute(VpcId=net, Attribute="enableDnsHostnames")
    assert names["EnableDnsHostnames"]["Value"]
    assert holders(cloud) == {made["disk"]["id"]: [(host["InstanceId"], made["disk"]["device"])]}
    assert {each["KeyName"] for each in census.key_pairs} == {host["KeyName"], made["key"]["name"]}
    aws_shop.down()
    assert cloud.census().kinds == {}


def test_drift_and_default_tags_are_repaired_in_place_on_everything(aws_shop, cloud):
    def labels():
        census = cloud.census()
        everything = [each for found in vars(census).values() for each in found]
        everything.append(root_of(cloud, census.instances[0]))
        return [{k: v for k, v in tags(it).items() if k in ("team", "site")} for it in everything]

    setting(aws_shop, 'default_tags = { team = "a" }')
    aws_shop.resources = every_type()
    aws_shop.up()
    before, made = cloud.census().ids, aws_shop.made()
    assert labels() == [{"team": "a"}] * 10

    table, _ = default_routes(cloud, made["net"]["id"])
    cloud.ec2.delete_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0")
    cloud.ec2.detach_volume(VolumeId=made["disk"]["id"])
    wait_for(lambda: holders(cloud) == {made["disk"]["id"]: []}, "the volume to detach")
    assert drifted(aws_shop) == {"net": ["internet"], "disk": ["instance"]}

    setting(aws_shop, 'default_tags = { site = "b" }')
    assert aws_shop.up().planned == dict.fromkeys(made, "update")
    assert labels() == [{"site": "b"}] * 10
    assert len(default_routes(cloud, made["net"]["id"])[1]) == 1
    assert (cloud.census().ids, aws_shop.made()["disk"]) == (before, made["disk"])


def test_what_was_made_by_hand_is_imported_and_then_deleted_whole(aws_shop, cloud):
    ec2 = cloud.ec2
    net = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=net)
    zone = {"AvailabilityZone": "us-east-1b"}
    sub = ec2.create_subnet(VpcId=net, CidrBlock="10.0.1.0/24", **zone)["Subnet"]["SubnetId"]
    disk = ec2.create_volume(Size=2, **zone)["VolumeId"]
    ec2.import_key_pair(KeyName="old", PublicKeyMaterial=KEY)

    aws_shop.resources = every_type() | {"net": a("network", cidr="10.0.0.0/17")}
    refused = aws_shop.mortise("import", *aws_shop.source, f"net={net}", "--yes", status=1)
    assert "would be replaced" in refused.stderr
    aws_shop.resources = every_type()
    aws_shop.adopt(net=net, sub=sub, disk=disk, key="old").check_against_plan()
    assert aws_shop.plan()["changes"] == []
    census = cloud.census()
    assert census.kinds == WHOLE
    assert default_routes(cloud, net)[1] == [gateway]
    assert [(it["VolumeId"], it["Size"], it["State"]) for it in census.volumes] == [
        (disk, 4, "in-use")
    ]
    aws_shop.down()
    assert cloud.census().kinds == {}


def test_what_was_deleted_by_hand_is_made_again_and_its_parts_are_not_left(aws_shop, cloud):
    aws_shop.resources = {"net": a("network"), "host": instance(), "key": a("keypair")}
    aws_shop.resources["disk"] = volume(on=None)
    aws_shop.up()
    made, [gateway] = aws_shop.made(), cloud.census().gateways
    net = {"VpcId": made["net"]["id"]}
    cloud.ec2.detach_internet_gateway(InternetGatewayId=gateway["InternetGatewayId"], **net)
    cloud.ec2.delete_vpc(**net)
    cloud.ec2.terminate_instances(InstanceIds=[made["host"]["id"]])
    cloud.ec2.delete_key_pair(KeyName=made["key"]["name"])
    cloud.ec2.delete_volume(VolumeId=made["disk"]["id"])
    assert drifted(aws_shop) == dict.fromkeys(made, "gone")
    aws_shop.up()
    once = dict.fromkeys(["networks", "gateways", "instances", "volumes"], 1)
    assert cloud.census().kinds == once | {"key_pairs": 2}


def test_volumes_share_an_instance_change_in_place_and_follow_it_only_in_its_zone(aws_shop, cloud):
    host = instance(zone="us-east-1c")
    aws_shop.resources = {"host": host, "one": volume(), "two": volume(aws={"encrypted": True})}
    aws_shop.up()
    made = aws_shop.made()
    assert {made["one"]["device"], made["two"]["device"]} == {"/dev/sdf", "/dev/sdg"}
    assert made["one"]["zone"] == "us-east-1c"

    host["with"]["image"] = "ubuntu-24.04"
    aws_shop.resources["one"] = volume(size_gb=8, aws={"type": "io2", "iops": 200})
    assert aws_shop.up().planned == {"host": "replace", "one": "update", "two": "update"}
    assert cloud.calls["ModifyVolume"] == 1
    assert {
        it["VolumeId"]: (it["Size"], it["VolumeType"], it["Encrypted"])
        for it in cloud.census().volumes
    } == {made["one"]["id"]: (8, "io2", False), made["two"]["id"]: (4, "gp3", True)}
    moved = holders(cloud)
    assert {held[0][0] for held in moved.values()} == {aws_shop.made()["host"]["id"]}

    host["with"]["zone"] = "us-east-1d"
    error = aws_shop.failing_up().errors[0]["message"]
    assert "us-east-1c" in error and "us-east-1d" in error
    assert holders(cloud) == moved


@pytest.mark.full
def test_only_a_delete_forces_a_mounted_volume_off_its_instance(aws_shop, cloud):
    aws_shop.resources = {"host": instance(), "disk": volume()}
    aws_shop.up()
    cloud.behaviour.mounted.add(aws_shop.made()["disk"]["id"])
    aws_shop.resources["disk"] = volume(on=None) | {"timeout": "20s"}
    assert "mounted" in str(aws_shop.failing_up().errors)
    assert not any("Force" in call.params for call in cloud.log)
    aws_shop.down()
    assert cloud.census().kinds == {}


def test_an_instance_gets_the_image_disk_address_and_user_that_suit_it(aws_shop, cloud):
    cloud.behaviour.instance_profiles.add("web")
    profile = "arn:aws:iam::123456789012:instance-profile/team/web"
    search = {"owner": "136693071363", "name": "debian-12-*"}
    root = {"type": "gp3", "encrypted": True}
    setting(aws_shop, 'partition = "aws-us-gov"')
    aws_shop.resources = {
        "net": a("network", internet=False),
        "sub": a("subnet", network=ref("net.id"), cidr="10.0.1.0/24"),
        "gov": instance(image="ubuntu-24.04", disk_gb=20, aws={"root": root}, public=False),
        "arm": instance(size="t4g.small", aws={"image": search}, subnet=ref("sub.id")),
        "pinned": instance(image=images.UBUNTU, aws={"instance_profile": profile}),
    }
    aws_shop.up()
    made = aws_shop.made()
    hosts = {tags(each)["mortise:name"]: each for each in cloud.census().instances}
    assert {
        name: (it["ImageId"], made[name]["login"]["user"], "PublicIpAddress" in it)
        for name, it in hosts.items()
    } == {
        "gov": (images.GOVCLOUD_UBUNTU, "ubuntu", False),
        "arm": (images.ARM_DEBIAN, "admin", True),
        "pinned": (images.UBUNTU, "ubuntu", True),
    }
    disk = root_of(cloud, hosts["gov"])
    assert (disk["Size"], disk["VolumeType"], disk["Encrypted"]) == (20, "gp3", True)
    assert hosts["pinned"]["IamInstanceProfile"]["Arn"] == profile
    assert cloud.census().kinds == {"networks": 1, "subnets": 1, "instances": 3, "key_pairs": 3}

    cloud.behaviour.denied.add("DescribeImages")
    aws_shop.resources["pinned"]["with"]["aws"] |= {"imds_v1": True, "imds_hops": 2}
    assert aws_shop.up().planned == {"pinned": "update"}
    [host] = [it for it in cloud.census().instances if it["ImageId"] == images.UBUNTU]
    metadata = host["MetadataOptions"]
    assert (metadata["HttpTokens"], metadata["HttpPutResponseHopLimit"]) == ("optional", 2)
    assert aws_shop.made() == made


def test_a_new_profile_is_waited_for_longer_than_ec2s_own_lag(aws_shop, cloud):
    setting(aws_shop, "lag_seconds = 0.2")
    aws_shop.resources = {"host": instance(aws={"instance_profile": "new"})}
    up = aws_shop.start_up()
    # The first five tries span `lag_seconds`.
    wait_for(lambda: cloud.calls["RunInstances"] > 5, "the launch to be tried again")
    cloud.behaviour.instance_profiles.add("new")
    up.wait().expect(0)
    assert cloud.census().kinds == {"instances": 1, "key_pairs": 1}


def test_a_launch_that_fails_leaves_no_key_pair(aws_shop, cloud):
    setting(aws_shop, "lag_seconds = 0.1")
    cloud.fail("RunInstances", "VcpuLimitExceeded")
    aws_shop.resources = {"host": instance()}
    aws_shop.failing_up("--rollback")
    assert (cloud.calls["ImportKeyPair"], cloud.census().kinds) == (1, {})


def test_a_plan_names_each_permission_that_is_missing(aws_shop, cloud):
    actions = ["AllocateAddress", "CreateInternetGateway", "CreateSecurityGroup", "CreateSubnet"]
    actions += ["CreateVolume", "CreateVpc", "ImportKeyPair", "RunInstances"]
    aws_shop.resources = every_type()
    assert findings(aws_shop, status=0) == []
    cloud.behaviour.denied.update(actions)
    found = findings(aws_shop)
    assert {code for code, _ in found} == {"not-allowed"}
    assert [each for each in actions if f"refused {each}:" in str(found)] == actions
    assert (cloud.changes, cloud.census().kinds) == ({}, {})


def test_a_plan_finds_what_the_region_lacks_and_what_does_not_fit(aws_shop, cloud):
    aws_shop.resources = {
        "elsewhere": instance(image="ami-0123"),
        "arm": instance(image=images.DEBIAN, size="c7g.large"),
        "tiny": instance(disk_gb=4),
        "keyless": instance(key="nobody"),
        "disk": volume(on=None, zone="eu-west-1a"),
    }
    found = findings(aws_shop)
    assert len(found) == 5
    for part in ("`ami-0123`", "the size is arm64", "needs 8 GiB", "`nobody`", "no zone"):
        assert part in str(found)

    for subnet in cloud.ec2.describe_subnets()["Subnets"]:
        cloud.ec2.delete_subnet(SubnetId=subnet["SubnetId"])
    cloud.ec2.delete_vpc(VpcId=subnet["VpcId"])
    aws_shop.resources = {"host": instance(), "rules": firewall()}
    assert ["default VPC" in message for _, message in findings(aws_shop)] == [True, True]
    aws_shop.resources = every_type()
    assert findings(aws_shop, status=0) == []


def test_a_machine_with_no_key_is_reached_with_the_deployments_own(aws_shop, cloud, aws_machines):
    aws_shop.resources = every_type()
    aws_shop.resources["app"] = a("script", create={"inline": "touch /tmp/reached"})
    aws_shop.resources["app"] |= {"on": "host", "after": ["ip"]}
    aws_shop.up()
    host = aws_shop.made()["host"]["id"]
    aws_machines[host].run("test -e /tmp/reached")

    cloud.ec2.delete_key_pair(KeyName=cloud.census().instances[0]["KeyName"])
    aws_shop.resources["host"]["with"]["size"] = "medium"
    aws_shop.resources["app"]["with"]["create"] = {"inline": "touch /tmp/again"}
    aws_shop.up()
    aws_machines[host].run("test -e /tmp/again")
