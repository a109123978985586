"""Templates with the parts of a VPC that only AWS has."""

import pytest

from testbed.ec2 import images
from testbed.stacks import attribute, changed, drifted, ec2, ids, ref, write

ANYWHERE = "0.0.0.0/0"


def machine(**properties):
    return ec2("Instance", ImageId=images.DEBIAN, InstanceType="t3.micro", **properties)


def route(table, destination=ANYWHERE, **via):
    return ec2("Route", RouteTableId=table, DestinationCidrBlock=destination, **via)


def public():
    return {
        "Vpc": ec2("VPC", CidrBlock="10.0.0.0/16"),
        "Gateway": ec2("InternetGateway"),
        "Attached": ec2("VPCGatewayAttachment", VpcId=ref("Vpc"), InternetGatewayId=ref("Gateway")),
        "Front": ec2("Subnet", VpcId=ref("Vpc"), CidrBlock="10.0.1.0/24", MapPublicIpOnLaunch=True),
        "Open": ec2("RouteTable", VpcId=ref("Vpc")),
        "Out": route(ref("Open"), GatewayId=ref("Gateway")) | {"DependsOn": "Attached"},
        "FrontUses": ec2(
            "SubnetRouteTableAssociation", SubnetId=ref("Front"), RouteTableId=ref("Open")
        ),
    }


def two_tiers():
    return public() | {
        "Back": ec2("Subnet", VpcId=ref("Vpc"), CidrBlock="10.0.2.0/24"),
        "Ip": ec2("EIP", Domain="vpc") | {"DependsOn": "Attached"},
        "Nat": ec2(
            "NatGateway", SubnetId=ref("Front"), AllocationId=attribute("AllocationId", "Ip")
        ),
        "Shut": ec2("RouteTable", VpcId=ref("Vpc")),
        "Through": route(ref("Shut"), NatGatewayId=ref("Nat")),
        "BackUses": ec2(
            "SubnetRouteTableAssociation", SubnetId=ref("Back"), RouteTableId=ref("Shut")
        ),
    }


def with_interfaces():
    """The gateway waits for something outside the network, so it is not folded either."""
    resources = two_tiers()
    resources["Gateway"]["DependsOn"] = "Spare"
    second = {"Fn::Select": [1, attribute("SecondaryPrivateIpAddresses", "First")]}
    return resources | {
        "Spare": ec2("EIP"),
        "Guard": ec2("SecurityGroup", GroupDescription="guard", VpcId=ref("Vpc")),
        "First": ec2(
            "NetworkInterface",
            SubnetId=ref("Front"),
            GroupSet=[ref("Guard")],
            SecondaryPrivateIpAddressCount="2",
        ),
        "Second": ec2("NetworkInterface", SubnetId=ref("Back"), SourceDestCheck="false"),
        "Host": machine(NetworkInterfaces=[{"DeviceIndex": 0, "NetworkInterfaceId": ref("First")}]),
        "Plugged": ec2(
            "NetworkInterfaceAttachment",
            InstanceId=ref("Host"),
            NetworkInterfaceId=ref("Second"),
            DeviceIndex="1",
        ),
        "Leads": ec2(
            "EIPAssociation",
            AllocationId=attribute("AllocationId", "Spare"),
            NetworkInterfaceId=ref("First"),
            PrivateIpAddress=second,
        )
        | {"DependsOn": "Attached"},
    }


def way_out(cloud, subnet):
    """Where the subnet's traffic to the internet goes, by its own table or the main one."""
    [vpc] = [it["VpcId"] for it in cloud.ec2.describe_subnets(SubnetIds=[subnet])["Subnets"]]
    tables = cloud.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])
    users = {
        link.get("SubnetId"): table
        for table in tables["RouteTables"]
        for link in table["Associations"]
    }
    return hop(users.get(subnet, users[None]), ANYWHERE)


def hop(table, destination):
    keys = ("GatewayId", "NatGatewayId", "NetworkInterfaceId")
    routes = [it for it in table["Routes"] if it["DestinationCidrBlock"] == destination]
    return next((it[key] for it in routes for key in keys if key in it), None)


def test_a_private_subnet_reaches_out_through_a_nat_gateway(aws_shop, cloud):
    lone = {"Lone": ec2("Subnet", VpcId=ref("Vpc"), CidrBlock="10.0.3.0/24")}
    cloud.lose_reply("CreateNatGateway")
    write(aws_shop, two_tiers() | lone, Gateway=ref("Gateway")).up()

    made, census = ids(aws_shop), cloud.census()
    [gateway], [nat] = census.gateways, census.nat_gateways
    assert aws_shop.ask("outputs") == {"Gateway": gateway["InternetGatewayId"]}
    ways = [way_out(cloud, made[subnet]) for subnet in ("Front", "Back", "Lone")]
    assert ways == [gateway["InternetGatewayId"], nat["NatGatewayId"], None]
    assert (nat["State"], nat["NatGatewayAddresses"][0]["AllocationId"]) == (
        "available",
        made["Ip"],
    )
    aws_shop.down()
    assert cloud.census().kinds == {}


def test_another_target_refuses_each_at_its_line_and_takes_a_public_layout(shop):
    found = write(shop, two_tiers()).plan(status=1)["diagnostics"]
    lines = shop.file.read_text().splitlines()
    errors = [it for it in found if it["severity"] == "error"]
    assert {it["code"] for it in errors} == {"unsupported"}
    named = {lines[it["line"] - 1].split('"')[1] for it in errors if "only on AWS" in it["message"]}
    assert named >= {"Open", "FrontUses", "Nat", "Shut", "Through", "BackUses"}
    assert write(shop, public()).plan()["changes"]


@pytest.mark.full
def test_a_public_network_gains_and_loses_a_tier_under_a_running_machine(aws_shop, cloud):
    web = {"Web": machine(SubnetId=ref("Front"))}
    write(aws_shop, public() | web).up()
    before, kinds = ids(aws_shop), cloud.census().kinds
    gateway = way_out(cloud, before["Front"])

    write(aws_shop, two_tiers() | web).up(exactly=False)
    made = ids(aws_shop)
    assert before.items() <= made.items()
    assert [way_out(cloud, made[it]) for it in ("Front", "Back")] == [gateway, made["Nat"]]
    [main] = cloud.ec2.describe_route_tables(
        Filters=[
            {"Name": "vpc-id", "Values": [made["Vpc"]]},
            {"Name": "association.main", "Values": ["true"]},
        ]
    )["RouteTables"]
    assert hop(main, ANYWHERE) is None

    write(aws_shop, public() | web).up(exactly=False)
    assert (way_out(cloud, made["Front"]), cloud.census().kinds) == (gateway, kinds)


@pytest.mark.full
def test_every_part_comes_and_goes_through_lag_paging_and_lost_replies(aws_shop, cloud):
    cloud.behaviour.lag = 0.25
    cloud.behaviour.page_size, cloud.behaviour.empty_first_page = 1, True
    for part in ("InternetGateway", "RouteTable", "Route", "NatGateway", "NetworkInterface"):
        cloud.lose_reply(f"Create{part}")
        cloud.lose_reply(f"Delete{part}")
    for part in ("InternetGateway", "NetworkInterface"):
        cloud.lose_reply(f"Attach{part}")
        cloud.lose_reply(f"Detach{part}")
    for part in ("RouteTable", "Address"):
        cloud.lose_reply(f"Associate{part}")
        cloud.lose_reply(f"Disassociate{part}")
    cloud.lose_reply("AssignPrivateIpAddresses")
    write(aws_shop, with_interfaces()).up()

    made, census = aws_shop.made(), cloud.census()
    assert census.duplicates("mortise:id") == []
    [host] = census.instances
    places = {
        it["Attachment"]["DeviceIndex"]: it["NetworkInterfaceId"]
        for it in host["NetworkInterfaces"]
    }
    assert places == {0: made["First"]["id"], 1: made["Second"]["id"]}
    [spare] = [it for it in census.addresses if it["AllocationId"] == made["Spare"]["id"]]
    [_, second] = made["First"]["secondary_ips"]
    assert (spare["NetworkInterfaceId"], spare["PrivateIpAddress"]) == (places[0], second)
    assert way_out(cloud, made["Front"]["id"]) == made["Gateway"]["id"]
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
@pytest.mark.parametrize("then", ["resume", "down"])
@pytest.mark.parametrize(
    "action",
    [
        "CreateInternetGateway",
        "AttachInternetGateway",
        "CreateRouteTable",
        "CreateRoute",
        "AssociateRouteTable",
        "CreateNatGateway",
        "CreateNetworkInterface",
        "AttachNetworkInterface",
        "AssociateAddress",
    ],
)
def test_a_kill_before_a_reply_leaves_no_orphan(aws_shop, cloud, action, then):
    cloud.behaviour.lag = 0.2
    write(aws_shop, with_interfaces())
    with cloud.hold(action) as held:
        run = aws_shop.start_up()
        held.wait()
        run.kill()
    if then == "resume":
        aws_shop.run("resume")
        assert aws_shop.plan()["changes"] == []
        assert cloud.census().duplicates("mortise:id") == []
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
def test_changes_are_made_in_place_where_ec2_can(aws_shop, cloud):
    resources = with_interfaces()
    write(aws_shop, resources).up()
    resources["Through"] = route(ref("Shut"), NetworkInterfaceId=ref("Second"))
    resources["FrontUses"]["Properties"]["RouteTableId"] = ref("Shut")
    resources["Second"]["Properties"] |= {
        "GroupSet": [ref("Guard")],
        "Description": "router",
        "PrivateIpAddresses": [{"PrivateIpAddress": "10.0.2.9", "Primary": "false"}],
    }
    resources["Nat"]["Properties"]["SubnetId"] = ref("Back")
    resources["Plugged"]["Properties"]["DeviceIndex"] = 2
    assert write(aws_shop, resources).up().planned == {
        "Through": "update",
        "FrontUses": "update",
        "Second": "update",
        "Nat": "replace",
        "Plugged": "replace",
    }
    made, census = ids(aws_shop), cloud.census()
    assert way_out(cloud, made["Front"]) == made["Second"]
    assert [it["SubnetId"] for it in census.nat_gateways] == [made["Back"]]
    [second] = [it for it in census.interfaces if it["NetworkInterfaceId"] == made["Second"]]
    assert [it["GroupId"] for it in second["Groups"]] == [made["Guard"]]
    assert (second["Description"], second["Attachment"]["DeviceIndex"]) == ("router", 2)
    assert aws_shop.made()["Second"]["secondary_ips"] == ["10.0.2.9"]

    resources["Host"]["Properties"]["ImageId"] = images.UBUNTU
    assert "which it holds" in str(write(aws_shop, resources).plan(status=1)["diagnostics"])


@pytest.mark.full
def test_an_instance_with_two_interfaces_of_its_own_changes_its_groups(aws_shop, cloud):
    first, second = ({"DeviceIndex": n, "SubnetId": ref("Front")} for n in "01")
    resources = public() | {
        "Guard": ec2("SecurityGroup", GroupDescription="guard", VpcId=ref("Vpc")),
        "Host": machine(NetworkInterfaces=[second, first]),
    }
    write(aws_shop, resources).up()
    first["GroupSet"] = [ref("Guard")]
    assert write(aws_shop, resources).up().planned == {"Host": "update"}
    [host] = cloud.census().instances
    assert len(host["NetworkInterfaces"]) == 2
    assert [it["GroupId"] for it in host["SecurityGroups"]] == [ids(aws_shop)["Guard"]]
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
def test_drift_is_seen_and_repaired(aws_shop, cloud):
    cloud.behaviour.nat_change = 0
    write(aws_shop, with_interfaces()).up()
    made = ids(aws_shop)
    cloud.ec2.delete_route(RouteTableId=made["Open"], DestinationCidrBlock=ANYWHERE)
    cloud.ec2.delete_nat_gateway(NatGatewayId=made["Nat"])
    cloud.ec2.replace_route_table_association(
        AssociationId=made["BackUses"], RouteTableId=made["Open"]
    )
    cloud.ec2.detach_network_interface(AttachmentId=made["Plugged"])
    cloud.ec2.disassociate_address(AssociationId=made["Leads"])
    cloud.ec2.modify_network_interface_attribute(
        NetworkInterfaceId=made["Second"], SourceDestCheck={"Value": True}
    )
    cloud.ec2.create_tags(Resources=[made["Shut"]], Tags=[{"Key": "stray", "Value": ""}])
    gone = dict.fromkeys(["Out", "Nat", "Plugged", "Leads"], "gone")
    altered = {"BackUses": ["table"], "Second": ["forwards"], "Shut": ["tags"]}
    assert drifted(aws_shop) == gone | altered

    assert changed(aws_shop.up())["Through"] == "update"
    made = ids(aws_shop)
    assert [way_out(cloud, made[it]) for it in ("Front", "Back")] == [made["Gateway"], made["Nat"]]
    assert drifted(aws_shop) == {}


@pytest.mark.full
def test_a_nat_gateway_that_fails_says_why_and_is_made_again(aws_shop, cloud):
    resources = two_tiers()
    mended = {name: resources.pop(name) for name in ("Gateway", "Attached", "Out")}
    del resources["Ip"]["DependsOn"]
    [error] = write(aws_shop, resources).failing_up().errors
    assert "has no Internet gateway attached" in error["message"]
    write(aws_shop, resources | mended).up(exactly=False)
    assert [it["State"] for it in cloud.census().nat_gateways] == ["available"]
    aws_shop.down()
    assert cloud.census().kinds == {}


@pytest.mark.full
def test_what_was_in_an_existing_table_or_group_is_neither_taken_nor_deleted(aws_shop, cloud):
    vpc = cloud.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    gateway = cloud.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    cloud.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = cloud.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    cloud.ec2.create_route(RouteTableId=table, DestinationCidrBlock=ANYWHERE, GatewayId=gateway)
    group = cloud.ec2.create_security_group(GroupName="g", Description="g", VpcId=vpc)["GroupId"]
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": ANYWHERE}
    cloud.ec2.authorize_security_group_ingress(GroupId=group, **ssh)
    before = cloud.census()

    resources = {
        "Ours": route(table, "192.0.2.7/24", GatewayId=gateway),
        "Web": ec2("SecurityGroupIngress", GroupId=group, **ssh | {"FromPort": 1}),
    }
    write(aws_shop, resources).up()
    census = cloud.census()
    assert hop(census.route_tables[0], "192.0.2.0/24") == gateway
    assert sorted(it["FromPort"] for it in census.groups[0]["IpPermissions"]) == [1, 22]

    resources["Theirs"] = route(table, GatewayId=gateway)
    resources["Ssh"] = ec2("SecurityGroupIngress", GroupId=group, **ssh)
    errors = write(aws_shop, resources).failing_up().errors
    assert ["already has" in it["message"] for it in errors] == [True, True]
    aws_shop.down()
    assert cloud.census() == before


@pytest.mark.full
def test_a_plan_names_a_permission_that_seems_to_be_missing(aws_shop, cloud):
    cloud.behaviour.denied = {"CreateNatGateway", "AssociateRouteTable"}
    found = write(aws_shop, two_tiers()).plan()["diagnostics"]
    refused = {it["help"].split("`")[1] for it in found if it["code"] == "not-allowed"}
    assert refused == {"ec2:CreateNatGateway", "ec2:AssociateRouteTable"}
    assert cloud.changes == {}
