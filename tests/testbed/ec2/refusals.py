"""Calls that EC2 refuses and moto accepts."""

import base64
from typing import Any

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error

MAX_USER_DATA = 16384

ALLOWED_STATES = {
    "AssociateAddress": ("running", "stopping", "stopped"),
    "RebootInstances": ("running",),
    "StartInstances": ("pending", "running", "stopped"),
    "StopInstances": ("running", "stopping", "stopped"),
}


def check(call: Call, backend: Any, behaviour: Behaviour) -> None:
    if behaviour.refuse_in_use and call.action == "DeleteSecurityGroup":
        _check_group_is_free(call, backend)
    if behaviour.refuse_in_use and call.action == "ReleaseAddress":
        _check_address_is_free(call, backend)
    if behaviour.refuse_bad_launch and call.action == "RunInstances":
        _check_launch(call, backend)
    if behaviour.refuse_wrong_state:
        _check_state(call, backend)


def _check_group_is_free(call: Call, backend: Any) -> None:
    name = call.params.get("GroupId") or call.params.get("GroupName", "")
    group = backend.get_security_group_by_name_or_id(name)
    if not group:
        return
    if group.name == "default":
        raise Ec2Error("CannotDelete", f'the specified group: "{group.id}" cannot be deleted')
    held_by_instance = any(
        instance.state != "terminated" and group in instance.security_groups
        for instance in backend.all_instances()
    )
    held_by_rule = any(
        rule.source_group.get("GroupId") == group.id
        for other in backend.describe_security_groups()
        if other.id != group.id
        for rule in other.ingress_rules + other.egress_rules
    )
    if held_by_instance or held_by_rule:
        raise Ec2Error("DependencyViolation", f"resource {group.id} has a dependent object")


def _check_address_is_free(call: Call, backend: Any) -> None:
    # A default VPC forgives this and any other does not, so a client has to cope with it.
    for address in backend.addresses:
        if address.association_id and address.allocation_id == call.params.get("AllocationId"):
            raise Ec2Error("InvalidIPAddress.InUse", f"Address {address.public_ip} is in use.")


def _check_launch(call: Call, backend: Any) -> None:
    image, key = call.params.get("ImageId"), call.params.get("KeyName")
    if image and image not in backend.amis:
        raise Ec2Error("InvalidAMIID.NotFound", f"The image id '[{image}]' does not exist")
    if key and key not in backend.key_pairs:
        raise Ec2Error("InvalidKeyPair.NotFound", f"The key pair '{key}' does not exist")
    try:
        user_data = base64.b64decode(call.params.get("UserData", ""), validate=True)
    except ValueError:
        raise Ec2Error("InvalidParameterValue", "Invalid BASE64 encoding of user data.") from None
    if len(user_data) > MAX_USER_DATA:
        raise Ec2Error("InvalidParameterValue", f"User data is limited to {MAX_USER_DATA} bytes")


def _check_state(call: Call, backend: Any) -> None:
    allowed = ALLOWED_STATES.get(call.action)
    if call.action == "ModifyInstanceAttribute" and _needs_a_stop(call):
        allowed = ("stopped",)
    if not allowed:
        return
    named = [call.params.get("InstanceId"), *call.members("InstanceId")]
    for instance in backend.all_instances():
        if instance.id in named and instance.state not in allowed:
            raise Ec2Error(
                "IncorrectInstanceState",
                f"The instance '{instance.id}' is not in a valid state for this operation: "
                f"it is {instance.state}.",
            )


def _needs_a_stop(call: Call) -> bool:
    return (
        "InstanceType.Value" in call.params
        or "UserData.Value" in call.params
        or call.params.get("Attribute") in ("instanceType", "userData")
    )
