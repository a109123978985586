"""What exists in the cloud, counted through the API with boto3."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from testbed.census import BaseCensus, Entry, Resource

LIVE_STATES = ["pending", "running", "stopping", "stopped"]
ID_FIELDS = {
    "instances": "InstanceId",
    "groups": "GroupId",
    "addresses": "AllocationId",
    "networks": "VpcId",
    "subnets": "SubnetId",
    "gateways": "InternetGatewayId",
    "volumes": "VolumeId",
    "key_pairs": "KeyPairId",
    "route_tables": "RouteTableId",
    "nat_gateways": "NatGatewayId",
    "interfaces": "NetworkInterfaceId",
    "roles": "RoleId",
    "profiles": "InstanceProfileId",
}


@dataclass(frozen=True)
class Census(BaseCensus):
    """What a new account does not have: no default group, VPC or subnet is in it."""

    networks: list[Resource]
    subnets: list[Resource]
    gateways: list[Resource]
    # Not the root volumes of instances.
    volumes: list[Resource]
    # Only those with tags, since tests give the account key pairs of their own.
    key_pairs: list[Resource]
    # Not the main ones.
    route_tables: list[Resource]
    nat_gateways: list[Resource]
    # Only those with tags, which leaves out the ones of instances and NAT gateways.
    interfaces: list[Resource]
    roles: list[Resource]
    profiles: list[Resource]

    @staticmethod
    def take(ec2: Any, iam: Any = None) -> "Census":
        def listed(action: str, path: str, **params: Any) -> list[Resource]:
            return list(ec2.get_paginator(action).paginate(**params).search(path))

        live = [{"Name": "instance-state-name", "Values": LIVE_STATES}]
        instances = listed("describe_instances", "Reservations[].Instances[]", Filters=live)
        roots = {root_volume(each) for each in instances}
        role_names = [role["RoleName"] for role in iam.list_roles()["Roles"]] if iam else []
        return Census(
            instances,
            listed("describe_security_groups", "SecurityGroups[?GroupName != 'default']"),
            ec2.describe_addresses()["Addresses"],
            listed("describe_vpcs", "Vpcs[?!IsDefault]"),
            listed("describe_subnets", "Subnets[?!DefaultForAz]"),
            listed("describe_internet_gateways", "InternetGateways[]"),
            [it for it in listed("describe_volumes", "Volumes[]") if it["VolumeId"] not in roots],
            [it for it in ec2.describe_key_pairs(IncludePublicKey=True)["KeyPairs"] if tags(it)],
            listed("describe_route_tables", "RouteTables[?!(Associations[?Main])]"),
            listed(
                "describe_nat_gateways", "NatGateways[?State != 'deleted' && State != 'failed']"
            ),
            listed("describe_network_interfaces", "NetworkInterfaces[?TagSet]"),
            [iam.get_role(RoleName=name)["Role"] for name in role_names],
            iam.list_instance_profiles()["InstanceProfiles"] if iam else [],
        )

    def entries(self) -> Iterator[Entry]:
        parts = self._parts()
        for kind, field in ID_FIELDS.items():
            for each in getattr(self, kind):
                name = each["KeyName"] if kind == "key_pairs" else None
                yield Entry(kind, each[field], tags(each), each[field] in parts, name)

    def _parts(self) -> set[str]:
        """Gateways that are attached, and the key pairs that live instances made for themselves."""
        owners = {(each.get("KeyName"), tags(each).get("mortise:name")) for each in self.instances}
        return {each["InternetGatewayId"] for each in self.gateways if each["Attachments"]} | {
            each["KeyPairId"]
            for each in self.key_pairs
            if (each["KeyName"], tags(each).get("mortise:name")) in owners
        }


def tags(resource: Resource) -> dict[str, str]:
    listed = resource.get("Tags") or resource.get("TagSet") or []
    return {tag["Key"]: tag["Value"] for tag in listed}


def root_volume(instance: Resource) -> str | None:
    for disk in instance["BlockDeviceMappings"]:
        if disk["DeviceName"] == instance["RootDeviceName"]:
            return str(disk["Ebs"]["VolumeId"])
    return None
