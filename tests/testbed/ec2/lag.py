"""Eventual consistency: for a while, the API denies what it has just created."""

import time

from testbed.ec2.query import Call, Ec2Error, Reply

# For each create: where its reply has the new ID, and the error for naming that ID too soon.
CREATES = {
    "AllocateAddress": ("allocationId", "InvalidAllocationID.NotFound"),
    "AssociateRouteTable": ("associationId", "InvalidAssociationID.NotFound"),
    "CreateInternetGateway": (
        "internetGateway/internetGatewayId",
        "InvalidInternetGatewayID.NotFound",
    ),
    "CreateNatGateway": ("natGateway/natGatewayId", "NatGatewayNotFound"),
    "CreateNetworkInterface": (
        "networkInterface/networkInterfaceId",
        "InvalidNetworkInterfaceID.NotFound",
    ),
    "CreateRouteTable": ("routeTable/routeTableId", "InvalidRouteTableID.NotFound"),
    "CreateSecurityGroup": ("groupId", "InvalidGroup.NotFound"),
    "CreateSubnet": ("subnet/subnetId", "InvalidSubnetID.NotFound"),
    "CreateVolume": ("volumeId", "InvalidVolume.NotFound"),
    "CreateVpc": ("vpc/vpcId", "InvalidVpcID.NotFound"),
    "ImportKeyPair": ("keyName", "InvalidKeyPair.NotFound"),
    "RunInstances": ("instancesSet/item/instanceId", "InvalidInstanceID.NotFound"),
}


class Lag:
    def __init__(self) -> None:
        self._created: dict[str, tuple[float, str]] = {}

    def note(self, call: Call, reply: Reply, seconds: float) -> None:
        if seconds and reply.ok and call.action in CREATES:
            path, code = CREATES[call.action]
            for element in reply.tree().iterfind(path):
                self._created.setdefault(element.text or "", (time.monotonic() + seconds, code))

    def check(self, call: Call) -> None:
        # These name a key pair that need not exist.
        if call.action in ("ImportKeyPair", "DeleteKeyPair"):
            return
        hidden = self._hidden()
        for name, value in call.params.items():
            # A filter that matches nothing is no error.
            if value in hidden and not name.startswith("Filter."):
                raise Ec2Error(hidden[value], f"The ID '{value}' does not exist")

    def conceal(self, call: Call, reply: Reply) -> Reply:
        """Takes out of a list each item that mentions a hidden resource."""
        hidden = self._hidden()
        if not hidden or call.mutates or not reply.ok:
            return reply
        root = reply.tree()
        for listing in root:
            listing[:] = [item for item in listing if hidden.keys().isdisjoint(item.itertext())]
        return Reply.of(root)

    def _hidden(self) -> dict[str, str]:
        now = time.monotonic()
        return {name: code for name, (until, code) in self._created.items() if until > now}
