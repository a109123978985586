"""`ClientToken`: one instance or volume for a token, however often it is sent."""

from collections.abc import Callable
from dataclasses import replace

from testbed.ec2.query import Call, Ec2Error, Reply

MAX_LENGTH = 64

# For each create: where its reply has the new IDs, and the action, parameter and path of its list.
GUARDED = {
    "CreateVolume": ("volumeId", "DescribeVolumes", "VolumeId", "volumeSet/item"),
    "RunInstances": (
        "instancesSet/item/instanceId",
        "DescribeInstances",
        "InstanceId",
        "reservationSet/item",
    ),
}


class ClientTokens:
    def __init__(self) -> None:
        self._made: dict[tuple[str, str, str], tuple[Call, list[str]]] = {}

    def send(self, call: Call, send: Callable[[Call], Reply]) -> Reply:
        token = call.params.get("ClientToken")
        if call.action not in GUARDED or token is None:
            return send(call)
        if len(token) > MAX_LENGTH:
            raise Ec2Error(
                "InvalidParameterValue", f"A client token has at most {MAX_LENGTH} bytes"
            )
        key = call.region, call.action, token
        if key not in self._made:
            reply = send(call)
            if reply.ok:
                found = reply.tree().iterfind(GUARDED[call.action][0])
                self._made[key] = call, [each.text or "" for each in found]
            return reply
        first, ids = self._made[key]
        if first.params != call.params:
            raise Ec2Error(
                "IdempotentParameterMismatch",
                "Arguments on this idempotent request are inconsistent with arguments used in "
                "previous request(s).",
            )
        return _as_they_are_now(call, ids, send)


def _as_they_are_now(call: Call, ids: list[str], send: Callable[[Call], Reply]) -> Reply:
    """A repeat shows what the first call made, even an instance that has been terminated."""
    _, action, parameter, path = GUARDED[call.action]
    params = {f"{parameter}.{n}": each for n, each in enumerate(ids, 1)}
    described = send(replace(call, params={"Action": action, **params}))
    if not described.ok:
        return described
    [made] = described.tree().findall(path)
    made.tag = f"{call.action}Response"
    return Reply.of(made)
