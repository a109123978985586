"""What the corpus's CloudFormation templates need from their user."""

import re
from collections.abc import Iterator
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from testbed.corpus.trial import Trial
from testbed.ec2 import images
from testbed.openstack.backend import FLAVORS, ZONE

FAULTS: dict[str, dict[str, str]] = {}
BLOCKED: dict[str, str] = {}

KEY_NAME = "corpus"
IMAGE = re.compile(r"ami-[0-9a-f]+|[FU]\d\d-.+|/aws/service/.+")
# What a parameter with no default is given, where any word would not do.
VALUES = {"Server1": "192.0.2.1:80", "DBIpaddress": "192.0.2.1", "PeerVPCCIDR": "10.9.0.0/16"}
VALUES |= {"NumberOfRouteTables": "2", "NumberOfSecurityGroups": "2"}


def targets(path: str) -> list[str]:
    """Heat's samples go to both clouds, and so do those of AWS's that ask only for machines."""
    is_portable = "/heat/" in path or ("/EC2/" in path and "ENI" not in path)
    return ["aws", "openstack"] if is_portable else ["aws"]


def prepare(trial: Trial) -> None:
    account = _on_aws(trial) if trial.target == "aws" else _on_openstack(trial)
    for name, parameter in (trial.document.get("Parameters") or {}).items():
        kind = re.sub(r"List<(.+)>", r"\1", parameter["Type"])
        if name in account or kind in account:
            trial.inputs[name] = account.get(name) or account[kind]
        elif "Default" not in parameter:
            trial.inputs[name] = VALUES.get(name, "example")


def _on_aws(trial: Trial) -> dict[str, str]:
    """Gives the values that the account offers, by a parameter's name or type."""
    ec2 = trial.cloud.ec2
    ec2.import_key_pair(KeyName=KEY_NAME, PublicKeyMaterial=public_key())
    subnet = ec2.describe_subnets()["Subnets"][0]
    # EC2 itself looks up the paths.
    named = (name for name in _images(trial.document) if not name.startswith("/"))
    trial.settings["images"] = dict.fromkeys(named, images.DEBIAN)
    trial.settings["sizes"] = {"m1.tiny": "t3.micro"}
    trial.cloud.behaviour.instance_profiles.add("CloudWatchAgentAdminRole")
    account = _common(subnet["VpcId"], subnet["SubnetId"], subnet["AvailabilityZone"])
    if "VPCPeeringConnectionId" in (trial.document.get("Parameters") or {}):
        account |= _peered(ec2, subnet["VpcId"])
    return account | {"AWS::EC2::Image::Id": images.DEBIAN}


def _peered(ec2: Any, vpc: str) -> dict[str, str]:
    other = ec2.create_vpc(CidrBlock=VALUES["PeerVPCCIDR"])["Vpc"]["VpcId"]
    link = ec2.create_vpc_peering_connection(VpcId=vpc, PeerVpcId=other)["VpcPeeringConnection"]
    ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=link["VpcPeeringConnectionId"])
    tables = [ec2.create_route_table(VpcId=vpc)["RouteTable"] for _ in range(2)]
    groups = [ec2.create_security_group(GroupName=it, Description=it, VpcId=vpc) for it in "ab"]
    return {
        "VPCPeeringConnectionId": link["VpcPeeringConnectionId"],
        "RouteTableIds": ",".join(table["RouteTableId"] for table in tables),
        "SecurityGroupIds": ",".join(group["GroupId"] for group in groups),
    }


def _on_openstack(trial: Trial) -> dict[str, str]:
    cloud = trial.cloud
    key_pair = {"name": KEY_NAME, "public_key": public_key()}
    cloud.api("compute", "POST", "/os-keypairs", {"keypair": key_pair})
    trial.settings["images"] = dict.fromkeys(_images(trial.document), "debian-12")
    size = (trial.document.get("Parameters") or {}).get("InstanceType", {}).get("Default")
    if size and size not in FLAVORS:
        trial.settings["sizes"] = {size: "m1.small"}
    return _common(cloud.network_id, cloud.subnet_id, ZONE) | {
        "AWS::EC2::Image::Id": "debian-12",
        "external_network": cloud.public_network_id,
        "internal_network": cloud.network_id,
        "internal_subnet": cloud.subnet_id,
    }


def _common(network: str, subnet: str, zone: str) -> dict[str, str]:
    return {
        "KeyName": KEY_NAME,
        "VpcId": network,
        "SubnetId": subnet,
        "AWS::EC2::Subnet::Id": subnet,
        "AvailabilityZone": zone,
        "AWS::EC2::AvailabilityZone::Name": zone,
    }


def _images(node: Any) -> Iterator[str]:
    """Every name of an image in the template."""
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _images(child)
    elif isinstance(node, str) and IMAGE.fullmatch(node):
        yield node


def public_key() -> str:
    key = Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
