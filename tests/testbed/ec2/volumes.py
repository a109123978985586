"""The states that a volume passes through, and the calls about one that EC2 refuses."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Ec2Error, Reply
from testbed.ec2.simulator import Simulator

MODIFICATIONS_A_DAY = 4

STATES = {
    "AttachVolume": "attaching",
    "CreateVolume": "creating",
    "DetachVolume": "detaching",
    "ModifyVolume": "modifying",
}


@dataclass(frozen=True)
class Change:
    call: Call
    ends: float
    # What a list shows until then.
    size: int

    @property
    def state(self) -> str:
        return STATES[self.call.action]


class Volumes:
    def __init__(self, simulator: Simulator, behaviour: Behaviour) -> None:
        self._simulator = simulator
        self._behaviour = behaviour
        self._under_way: dict[str, Change] = {}
        self._modified: Counter[str] = Counter()

    def send(self, call: Call, send: Callable[[Call], Reply]) -> Reply:
        if "Volume" not in call.action:
            return send(call)
        backend = self._simulator.region(call.region)
        volume = backend.volumes.get(call.params.get("VolumeId"))
        if volume:
            self._check(call, volume, backend)
        size = volume.size if volume else 0
        # moto would detach at once, so it hears of that when the time is up.
        if volume and call.action == "DetachVolume":
            reply = Reply.of(Element("DetachVolumeResponse"))
        else:
            reply = send(call)
        if reply.ok and call.action in STATES:
            name = volume.id if volume else reply.tree().findtext("volumeId", "")
            ends = time.monotonic() + self._behaviour.volume_change
            self._under_way[name] = Change(call, ends, size)
            self._modified[name] += call.action == "ModifyVolume"
        if reply.ok and call.action in ("DescribeVolumes", "DescribeVolumesModifications"):
            return self._show(reply)
        return reply

    def settle(self) -> None:
        for name, change in list(self._under_way.items()):
            if change.ends > time.monotonic():
                continue
            if change.state == "detaching":
                backend = self._simulator.region(change.call.region)
                if held := backend.volumes[name].attachment:
                    forced = change.call.params.get("Force") == "true"
                    if name in self._behaviour.mounted and not forced:
                        continue
                    backend.detach_volume(name, held.instance.id, held.device)
            del self._under_way[name]

    def _check(self, call: Call, volume: Any, backend: Any) -> None:
        change = self._under_way.get(volume.id)
        state = change.state if change else volume.status
        if call.action == "ModifyVolume":
            self._check_modification(call, volume, state)
        if call.action in ("AttachVolume", "DeleteVolume") and state == "creating":
            raise Ec2Error("IncorrectState", f"{volume.id} is not 'available'.")
        if call.action == "DetachVolume" and not volume.attachment:
            raise Ec2Error("IncorrectState", f"Volume '{volume.id}' is in the 'available' state.")
        if call.action == "AttachVolume":
            _check_attachment(call, volume, backend)

    def _check_modification(self, call: Call, volume: Any, state: str) -> None:
        if state == "modifying":
            message = f"Volume '{volume.id}' cannot be modified in modification state MODIFYING"
            raise Ec2Error("IncorrectModificationState", message)
        if int(call.params.get("Size", volume.size)) < volume.size:
            message = "New size cannot be smaller than existing size"
            raise Ec2Error("InvalidParameterValue", message)
        if self._modified[volume.id] >= MODIFICATIONS_A_DAY:
            message = "You've reached the maximum modification rate per volume limit."
            raise Ec2Error("VolumeModificationRateExceeded", message)

    def _show(self, reply: Reply) -> Reply:
        root = reply.tree()
        for item in root.iterfind("*/item"):
            change = self._under_way.get(item.findtext("volumeId", ""))
            if not change:
                continue
            shown = {
                "creating": {"status": "creating"},
                "modifying": {"size": str(change.size), "modificationState": "modifying"},
            }.get(change.state, {"attachmentSet/item/status": change.state})
            for path, text in shown.items():
                for element in item.iterfind(path):
                    element.text = text
        return Reply.of(root)


def _check_attachment(call: Call, volume: Any, backend: Any) -> None:
    if volume.attachment:
        raise Ec2Error("VolumeInUse", f"{volume.id} is already attached to an instance")
    device = call.params.get("Device", "")
    for instance in backend.all_instances():
        if instance.id != call.params.get("InstanceId"):
            continue
        if instance.availability_zone != volume.availability_zone:
            raise Ec2Error(
                "InvalidVolume.ZoneMismatch",
                f"The volume '{volume.id}' is not in the same availability zone as instance "
                f"'{instance.id}'",
            )
        taken = {name.replace("/xvd", "/sd") for name in instance.block_device_mapping}
        if device.replace("/xvd", "/sd") in taken:
            raise Ec2Error(
                "InvalidParameterValue",
                f"Invalid value '{device}' for unixDevice. Attachment point {device} is already "
                "in use",
            )
