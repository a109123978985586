"""Calls that EC2 refuses and moto accepts."""

from typing import Any

from testbed.ec2 import launches, routing
from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error

ALLOWED_STATES = {
    "AssociateAddress": ("running", "stopping", "stopped"),
    "AttachVolume": ("running", "stopped"),
    "ModifyInstanceMetadataOptions": ("running", "stopped"),
    "RebootInstances": ("running",),
    "StartInstances": ("pending", "running", "stopped"),
    "StopInstances": ("running", "stopping", "stopped"),
}


def check(call: Call, backend: Any, behaviour: Behaviour) -> None:
    in_use = {
        "DeleteSecurityGroup": _check_group_is_free,
        "DeleteSubnet": _check_subnet_is_free,
        "DeleteVpc": _check_network_is_free,
        "DetachInternetGateway": _check_gateway_is_free,
        "ReleaseAddress": _check_address_is_free,
    }
    if behaviour.refuse_in_use and call.action in in_use:
        in_use[call.action](call, backend)
    if behaviour.refuse_in_use:
        routing.check(call, backend)
    if behaviour.refuse_bad_launch and call.action == "RunInstances":
        launches.check(call, backend, behaviour)
    if call.action == "AssociateAddress":
        _check_address_has_a_way_in(call, backend)
    if call.action == "CreateSecurityGroup" and "VpcId" not in call.params:
        launches.require_default_vpc(backend)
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


def _check_subnet_is_free(call: Call, backend: Any) -> None:
    subnet = call.params.get("SubnetId")
    if any(each.subnet_id == subnet for each in _unterminated(backend)):
        message = f"The subnet '{subnet}' has dependencies and cannot be deleted."
        raise Ec2Error("DependencyViolation", message)


def _check_network_is_free(call: Call, backend: Any) -> None:
    vpc = call.params.get("VpcId", "")
    groups = [each for each in backend.describe_security_groups() if each.vpc_id == vpc]
    if has_gateway(backend, vpc) or any(each.name != "default" for each in groups):
        message = f"The vpc '{vpc}' has dependencies and cannot be deleted."
        raise Ec2Error("DependencyViolation", message)


def _check_gateway_is_free(call: Call, backend: Any) -> None:
    vpc = call.params.get("VpcId")
    if any(each.vpc_id == vpc and each.public_ip for each in _unterminated(backend)):
        raise Ec2Error(
            "DependencyViolation",
            f"Network {vpc} has some mapped public address(es). Please unmap those public "
            "address(es) before detaching the gateway.",
        )


def _check_address_has_a_way_in(call: Call, backend: Any) -> None:
    for instance in _unterminated(backend):
        if instance.id != call.params.get("InstanceId"):
            continue
        # moto gives the default VPC no gateway.
        vpc = backend.vpcs[instance.vpc_id]
        if vpc is not backend.get_default_vpc() and not has_gateway(backend, vpc.id):
            message = f"Network {vpc.id} is not attached to any internet gateway"
            raise Ec2Error("Gateway.NotAttached", message)


def has_gateway(backend: Any, vpc: str) -> bool:
    return any(each.vpc and each.vpc.id == vpc for each in backend.internet_gateways.values())


def _unterminated(backend: Any) -> list[Any]:
    return [each for each in backend.all_instances() if each.state != "terminated"]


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
                "IncorrectState" if call.action == "AttachVolume" else "IncorrectInstanceState",
                f"The instance '{instance.id}' is not in a valid state for this operation: "
                f"it is {instance.state}.",
            )


def _needs_a_stop(call: Call) -> bool:
    return (
        "InstanceType.Value" in call.params
        or "UserData.Value" in call.params
        or call.params.get("Attribute") in ("instanceType", "userData")
    )
