"""The states that a NAT gateway passes through, and the ways in which it fails."""

import time
from collections.abc import Callable
from typing import Any

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error, Reply
from testbed.ec2.refusals import has_gateway
from testbed.ec2.simulator import Simulator


class NatGateways:
    def __init__(self, simulator: Simulator, behaviour: Behaviour) -> None:
        self._simulator = simulator
        self._behaviour = behaviour
        # By ID: the gateway, the state that it is bound for, and when it gets there.
        self._under_way: dict[str, tuple[Any, str, float]] = {}

    def send(self, call: Call, send: Callable[[Call], Reply]) -> Reply:
        if call.action == "CreateNatGateway":
            return self._create(call, send)
        if call.action != "DeleteNatGateway":
            return send(call)
        name = call.params.get("NatGatewayId")
        gateway = self._simulator.region(call.region).nat_gateways.get(name)
        if not gateway:
            raise Ec2Error("NatGatewayNotFound", f"The Nat Gateway {name} was not found")
        is_live = gateway.state in ("pending", "available", "deleting")
        reply = send(call)
        if is_live:
            self._begin(gateway, "deleting", "deleted")
        return reply

    def settle(self) -> None:
        for name, (gateway, final, ends) in list(self._under_way.items()):
            if ends > time.monotonic():
                continue
            del self._under_way[name]
            gateway.state = final
            if final != "available":
                _let_go(gateway)

    def _create(self, call: Call, send: Callable[[Call], Reply]) -> Reply:
        """EC2 accepts the call, and only the gateway's state tells what was wrong with it."""
        backend, wanted = self._simulator.region(call.region), call.params.get("AllocationId")
        is_taken = any(it.allocation_id == wanted and it.association_id for it in backend.addresses)
        reply = send(call.without("AllocationId") if is_taken else call)
        if not reply.ok:
            return reply
        gateway = backend.nat_gateways[reply.tree().findtext("natGateway/natGatewayId")]
        gateway.failure_message = None
        if is_taken:
            gateway.failure_message = f"Elastic IP address [{wanted}] is already associated"
        elif wanted and not has_gateway(backend, gateway.vpc_id):
            gateway.failure_message = f"Network {gateway.vpc_id} has no Internet gateway attached"
        self._begin(gateway, "pending", "failed" if gateway.failure_message else "available")
        return reply

    def _begin(self, gateway: Any, passing: str, final: str) -> None:
        gateway.state = passing
        ends = time.monotonic() + self._behaviour.nat_change
        self._under_way[gateway.id] = gateway, final, ends


def _let_go(gateway: Any) -> None:
    backend = gateway.ec2_backend
    for address in backend.addresses:
        if address.eni is gateway._eni:
            backend.disassociate_address(address=address.public_ip)
    backend.enis.pop(gateway._eni.id, None)
