"""Routes and network interfaces: what EC2 refuses of them, and what moto forgets."""

from typing import Any

from testbed.ec2.query import Call, Ec2Error


def check(call: Call, backend: Any) -> None:
    checks = {
        "AssociateRouteTable": _check_subnet_has_no_table,
        "AttachNetworkInterface": _check_interfaces_are_free,
        "CreateRoute": _check_gateway_is_in_network,
        "DeleteNetworkInterface": _check_interfaces_are_free,
        "DeleteSubnet": _check_subnet_is_empty,
        "DetachInternetGateway": _check_nothing_is_mapped,
        "DisassociateAddress": _check_address_is_not_a_gateways,
        "ModifyInstanceAttribute": _check_groups_have_one_interface,
        "ReplaceRoute": _check_gateway_is_in_network,
        "RunInstances": _check_launch,
    }
    if call.action in checks:
        checks[call.action](call, backend)


def mend(call: Call, backend: Any) -> None:
    """After a call that succeeded."""
    interface = backend.enis.get(call.params.get("NetworkInterfaceId"))
    if call.action == "ModifyNetworkInterfaceAttribute":
        interface.description = call.params.get("Description.Value", interface.description)
        if interface.instance and interface.device_index == 0:
            interface.instance.security_groups = list(interface._group_set)
    if call.action == "AssociateAddress":
        for address in backend.addresses:
            if address.allocation_id == call.params.get("AllocationId"):
                address.leads_to = call.params.get("PrivateIpAddress")


def release_interfaces(instance: Any) -> None:
    """An instance that has ended lets go of those that were not made with it."""
    for interface in instance.nics.values():
        if interface.instance is instance and interface.get_tags():
            interface.instance = interface.attachment_id = None
            interface.status = "available"


def _live_nat_gateways(backend: Any) -> list[Any]:
    return [it for it in backend.nat_gateways.values() if it.state not in ("deleted", "failed")]


def _check_subnet_has_no_table(call: Call, backend: Any) -> None:
    subnet = call.params.get("SubnetId")
    if any(subnet in table._associations.values() for table in backend.route_tables.values()):
        message = f"the specified association for {subnet} conflicts with an existing association"
        raise Ec2Error("Resource.AlreadyAssociated", message)


def _check_gateway_is_in_network(call: Call, backend: Any) -> None:
    table = backend.route_tables.get(call.params.get("RouteTableId"))
    gateway = backend.internet_gateways.get(call.params.get("GatewayId"))
    if table and gateway and (not gateway.vpc or gateway.vpc.id != table.vpc_id):
        message = f"route table {table.id} and gateway {gateway.id} belong to different networks"
        raise Ec2Error("InvalidParameterValue", message)


def _check_interfaces_are_free(call: Call, backend: Any) -> None:
    for key, name in call.params.items():
        interface = backend.enis.get(name) if key.endswith("NetworkInterfaceId") else None
        if interface and interface.attachment_id:
            raise Ec2Error("InvalidNetworkInterface.InUse", f"Interface: [{name}] in use.")


def _check_launch(call: Call, backend: Any) -> None:
    _check_interfaces_are_free(call, backend)
    asks = any(key.endswith(".AssociatePublicIpAddress") for key in call.params)
    if asks and "NetworkInterface.2.DeviceIndex" in call.params:
        message = "associatePublicIPAddress cannot be specified with multiple network interfaces"
        raise Ec2Error("InvalidParameterCombination", message)


def _check_groups_have_one_interface(call: Call, backend: Any) -> None:
    named = [it for it in backend.all_instances() if it.id == call.params.get("InstanceId")]
    if call.members("GroupId") and any(len(instance.nics) > 1 for instance in named):
        raise Ec2Error("InvalidInstanceID", "There are multiple interfaces attached to instance")


def _check_subnet_is_empty(call: Call, backend: Any) -> None:
    subnet = call.params.get("SubnetId")
    # moto keeps an instance's own interface for ever, and that one has no tags.
    held = [*_live_nat_gateways(backend), *(it for it in backend.enis.values() if it.get_tags())]
    if any(it.subnet_id == subnet for it in held):
        message = f"The subnet '{subnet}' has dependencies and cannot be deleted."
        raise Ec2Error("DependencyViolation", message)


def _check_nothing_is_mapped(call: Call, backend: Any) -> None:
    vpc = call.params.get("VpcId")
    if any(address.eni and address.eni.vpc_id == vpc for address in backend.addresses):
        raise Ec2Error("DependencyViolation", f"Network {vpc} has some mapped public address(es).")


def _check_address_is_not_a_gateways(call: Call, backend: Any) -> None:
    held = [gateway._eni for gateway in _live_nat_gateways(backend)]
    for address in backend.addresses:
        if address.eni in held and address.association_id == call.params.get("AssociationId"):
            raise Ec2Error("AuthFailure", "You do not have permission to access the resource.")
