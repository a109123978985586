"""Volumes on servers. Nova lists an attachment before Cinder does."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

from testbed.openstack.stand_in.neutron.collection import BOOLEAN, UUID
from testbed.openstack.stand_in.nova.server import Server
from testbed.openstack.stand_in.service import Ask, Refusal, closed, new_id, route, text
from testbed.openstack.wire import Json

if TYPE_CHECKING:
    from testbed.openstack.stand_in.nova import Nova

ROOT_DEVICE = "/dev/sda"


class Attachments:
    def __init__(self, nova: "Nova") -> None:
        self._nova = nova

    def reserve(self, server: Server, volume: Json, delete_on_termination: bool) -> Json:
        taken = [each["device"] for each in server.attachments.values()]
        taken += [ROOT_DEVICE] if server.image_id else []
        devices = (ROOT_DEVICE[:-1] + letter for letter in ascii_lowercase)
        volume["status"] = "reserved"
        server.attachments[volume["id"]] = {
            "id": volume["id"],
            "volumeId": volume["id"],
            "serverId": server.id,
            "device": next(each for each in devices if each not in taken),
            "delete_on_termination": delete_on_termination,
        }
        return server.attachments[volume["id"]]

    def complete(self, server: Server, volume: Json) -> None:
        if attachment := server.attachments.get(volume["id"]):
            ids = {"id": volume["id"], "volume_id": volume["id"], "attachment_id": new_id()}
            place = {"server_id": server.id, "device": attachment["device"]}
            volume.update(status="in-use", attachments=[ids | place])

    def release(self, server: Server, volume_id: str) -> None:
        if server.attachments.pop(volume_id, None):
            self._nova.cinder.volumes[volume_id].update(status="available", attachments=[])

    @route("GET /servers/*/os-volume_attachments")
    def index(self, ask: Ask, id: str) -> Json:
        return {"volumeAttachments": list(self._nova.servers.find(ask, id).attachments.values())}

    @route("GET /servers/*/os-volume_attachments/*")
    def show(self, ask: Ask, id: str, volume_id: str) -> Json:
        if not (attachment := self._nova.servers.find(ask, id).attachments.get(volume_id)):
            raise Refusal(404, f"Instance {id} is not attached to volume {volume_id}")
        return {"volumeAttachment": attachment}

    @route("POST /servers/*/os-volume_attachments")
    def attach(self, ask: Ask, id: str) -> Json:
        later = {"delete_on_termination": BOOLEAN} if ask.minor >= 79 else {}
        fields = closed("volumeId", volumeId=UUID, device=text(nullable=True), **later)
        ask.check(closed("volumeAttachment", volumeAttachment=fields))
        given, server = ask.body["volumeAttachment"], self._nova.servers.find(ask, id)
        server.require("attach_volume", "active", "stopped", "resized")
        volume = self._nova.cinder.find(ask.token, given["volumeId"])
        if volume["id"] in server.attachments:
            raise Refusal(400, f"Invalid volume: volume {volume['id']} already attached")
        if volume["status"] != "available":
            raise Refusal(
                400,
                f"Invalid volume: Volume {volume['id']} status must be available or downloading "
                f"to reserve, but the current status is {volume['status']}.",
            )
        self._nova.world.later(lambda: self.complete(server, volume))
        attachment = self.reserve(server, volume, given.get("delete_on_termination", False))
        return {"volumeAttachment": attachment}

    @route("DELETE /servers/*/os-volume_attachments/*", 202)
    def detach(self, ask: Ask, id: str, volume_id: str) -> None:
        server, volume = (
            self._nova.servers.find(ask, id),
            self._nova.cinder.find(ask.token, volume_id),
        )
        if self.show(ask, id, volume_id)["volumeAttachment"]["device"] == ROOT_DEVICE:
            raise Refusal(400, "Cannot detach a root device volume")
        server.require("detach_volume", "active", "stopped", "resized")
        if volume["status"] != "in-use":
            raise Refusal(
                400,
                "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and "
                "attach_status must be 'attached' to detach.",
            )
        volume["status"] = "detaching"
        self._nova.world.later(lambda: self.release(server, volume_id))
