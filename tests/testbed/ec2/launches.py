"""Launches that EC2 refuses and moto accepts."""

import base64
from typing import Any

from testbed.ec2 import images
from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error

MAX_USER_DATA = 16384
INTERFACE = "NetworkInterface.1"


def check(call: Call, backend: Any, behaviour: Behaviour) -> None:
    _check_image(call, backend)
    _check_network(call, backend)
    _check_user_data(call)
    key = call.params.get("KeyName")
    if key and key not in backend.key_pairs:
        raise Ec2Error("InvalidKeyPair.NotFound", f"The key pair '{key}' does not exist")
    for form in ("Name", "Arn"):
        profile = call.params.get(f"IamInstanceProfile.{form}")
        name = profile.rpartition("/")[2] if profile and form == "Arn" else profile
        if profile and name not in behaviour.instance_profiles:
            raise Ec2Error(
                "InvalidParameterValue",
                f"Value ({profile}) for parameter iamInstanceProfile.{form.lower()} is invalid.",
            )


def require_default_vpc(backend: Any) -> Any:
    if vpc := backend.get_default_vpc():
        return vpc
    raise Ec2Error("VPCIdNotSpecified", "No default VPC for this user.")


def _check_image(call: Call, backend: Any) -> None:
    from moto.ec2.models.instance_types import INSTANCE_TYPES

    name, size = call.params.get("ImageId"), call.params.get("InstanceType", "m1.small")
    if not name:
        return
    if name not in backend.amis:
        raise Ec2Error("InvalidAMIID.NotFound", f"The image id '[{name}]' does not exist")
    if size not in INSTANCE_TYPES:
        raise Ec2Error("InvalidParameterValue", f"Invalid value '{size}' for InstanceType.")
    architecture = backend.amis[name].architecture
    if architecture not in INSTANCE_TYPES[size]["ProcessorInfo"]["SupportedArchitectures"]:
        raise Ec2Error(
            "InvalidParameterValue",
            f"The architecture of the specified instance type does not match the architecture "
            f"'{architecture}' of the specified AMI.",
        )
    device = call.params.get("BlockDeviceMapping.1.DeviceName")
    disk = int(call.params.get("BlockDeviceMapping.1.Ebs.VolumeSize", images.ROOT_GB))
    if device == backend.amis[name].root_device_name and disk < images.ROOT_GB:
        raise Ec2Error(
            "InvalidBlockDeviceMapping",
            f"Volume of size {disk}GB is smaller than snapshot, expect size >= {images.ROOT_GB}GB",
        )


def _check_network(call: Call, backend: Any) -> None:
    on_interface = f"{INTERFACE}.DeviceIndex" in call.params
    if on_interface and call.members("SecurityGroupId"):
        raise Ec2Error(
            "InvalidParameterCombination",
            "Network interfaces and an instance-level security groups may not be specified on "
            "the same request",
        )
    prefix = f"{INTERFACE}." if on_interface else ""
    name, zone = call.params.get(f"{prefix}SubnetId"), call.params.get("Placement.AvailabilityZone")
    subnets = {each.id: each for each in backend.describe_subnets()}
    if name and name not in subnets:
        raise Ec2Error("InvalidSubnetID.NotFound", f"The subnet ID '{name}' does not exist")
    if name and zone and zone != subnets[name].availability_zone:
        raise Ec2Error(
            "InvalidParameterValue",
            f"Value ({zone}) for parameter availabilityZone is invalid. Subnet '{name}' is in "
            f"the availability zone {subnets[name].availability_zone}",
        )
    vpc = subnets[name].vpc_id if name else require_default_vpc(backend).id
    for each in call.members(f"{prefix}SecurityGroupId"):
        group = backend.get_security_group_from_id(each)
        if not group:
            raise Ec2Error("InvalidGroup.NotFound", f"The security group '{each}' does not exist")
        if group.vpc_id != vpc:
            message = f"Security group {each} and subnet {name} belong to different networks."
            raise Ec2Error("InvalidParameter", message)


def _check_user_data(call: Call) -> None:
    try:
        user_data = base64.b64decode(call.params.get("UserData", ""), validate=True)
    except ValueError:
        raise Ec2Error("InvalidParameterValue", "Invalid BASE64 encoding of user data.") from None
    if len(user_data) > MAX_USER_DATA:
        raise Ec2Error("InvalidParameterValue", f"User data is limited to {MAX_USER_DATA} bytes")
