"""`ClientToken` on RunInstances: one launch for a token, however often it is sent."""

from collections.abc import Callable
from dataclasses import replace

from testbed.ec2.query import Call, Ec2Error, Reply

MAX_LENGTH = 64


class ClientTokens:
    def __init__(self) -> None:
        self._launches: dict[tuple[str, str], tuple[Call, list[str]]] = {}

    def launch(self, call: Call, send: Callable[[Call], Reply]) -> Reply:
        token = call.params["ClientToken"]
        if len(token) > MAX_LENGTH:
            raise Ec2Error(
                "InvalidParameterValue", f"A client token has at most {MAX_LENGTH} bytes"
            )
        if (call.region, token) not in self._launches:
            reply = send(call)
            if reply.ok:
                found = reply.tree().iterfind("instancesSet/item/instanceId")
                self._launches[call.region, token] = call, [each.text or "" for each in found]
            return reply
        first, instances = self._launches[call.region, token]
        if first.params != call.params:
            raise Ec2Error(
                "IdempotentParameterMismatch",
                "Arguments on this idempotent request are inconsistent with arguments used in "
                "previous request(s).",
            )
        return _reservation_now(call, instances, send)


def _reservation_now(call: Call, instances: list[str], send: Callable[[Call], Reply]) -> Reply:
    """A repeat shows the instances as they are now, even if they have been terminated."""
    params = {f"InstanceId.{n}": each for n, each in enumerate(instances, 1)}
    described = send(replace(call, params={"Action": "DescribeInstances", **params}))
    [reservation] = described.tree().findall("reservationSet/item")
    reservation.tag = "RunInstancesResponse"
    return Reply.of(reservation)
