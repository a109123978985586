"""Cinder v3."""

import ast
from typing import Any

from testbed.openstack import backend
from testbed.openstack.stand_in.glance import Glance
from testbed.openstack.stand_in.quotas import Quotas
from testbed.openstack.stand_in.service import (
    Ask,
    Refusal,
    Service,
    Token,
    World,
    closed,
    new_id,
    route,
    text,
    timestamp,
)
from testbed.openstack.wire import Json

SIZE = {"type": "integer", "minimum": 1}
METADATA = closed() | {"patternProperties": {"^[a-zA-Z0-9-_:. /]{1,255}$": text()}}
LABELS = {"name": text(nullable=True), "description": text(nullable=True), "metadata": METADATA}
OPTIONS = {name: text(nullable=True) for name in ("availability_zone", "volume_type", "imageRef")}
TENANT = "os-vol-tenant-attr:tenant_id"
DEFAULT_TYPE = {"id": new_id(), "name": "__DEFAULT__"}


class Cinder(Service):
    type = "block-storage"
    root = "/v3(?:/[0-9a-f]{32})?"
    microversions = ("volume", 3, 70)

    def __init__(self, world: World, glance: Glance) -> None:
        super().__init__(world)
        self.volumes: dict[str, Json] = {}
        self._snapshots: dict[str, Json] = {}
        self._glance = glance
        self._quotas = Quotas({"volumes": 10, "gigabytes": 1000, "snapshots": 10}, self._used)

    def find(self, token: Token, id: str) -> Json:
        if id not in self.volumes or not token.sees(self.volumes[id][TENANT]):
            raise Refusal(404, f"Volume {id} could not be found.")
        return self.volumes[id]

    def add(self, token: Token, size: int, image: Json | None = None, **fields: Any) -> Json:
        self._reserve(token.project_id, volumes=1, gigabytes=size)
        volume: Json = {
            "id": new_id(),
            "name": None,
            "description": None,
            "metadata": {},
            "size": size,
            "status": "creating",
            "availability_zone": backend.ZONE,
            "volume_type": DEFAULT_TYPE["name"],
            "bootable": "true" if image else "false",
            "attachments": [],
            "multiattach": False,
            "encrypted": False,
            "created_at": timestamp().replace("Z", ".000000"),
            "user_id": token.user_id,
            TENANT: token.project_id,
        } | fields
        if image:
            known = {key: value for key, value in image.items() if key.startswith("os_")}
            origin = {"image_id": image["id"], "image_name": image["name"]}
            volume["volume_image_metadata"] = known | origin
        self.volumes[volume["id"]] = volume
        return volume

    def remove(self, volume: Json) -> None:
        volume["status"] = "deleting"
        self.world.later(lambda: self.volumes.pop(volume["id"]))

    @route("POST /volumes", 202)
    def create(self, ask: Ask) -> Json:
        ask.check(closed("volume", volume=closed("size", size=SIZE, **LABELS, **OPTIONS)))
        given = {key: value for key, value in ask.body["volume"].items() if value is not None}
        if (zone := given.get("availability_zone", backend.ZONE)) != backend.ZONE:
            raise Refusal(400, f"Availability zone '{zone}' is invalid.")
        if (kind := given.pop("volume_type", None)) not in (None, *DEFAULT_TYPE.values()):
            raise Refusal(404, f"Volume type with name {kind} could not be found.")
        image = None
        if "imageRef" in given and not (
            image := self._glance.find(ask.token, given.pop("imageRef"))
        ):
            raise Refusal(400, "Invalid image identifier or unable to access requested image.")
        volume = self.add(ask.token, image=image, **given)
        self.world.later(lambda: volume.update(status="available"))
        return {"volume": volume}

    @route("GET /volumes(/detail|)")
    def index(self, ask: Ask, detail: str) -> Json:
        found = [v for v in reversed(self.volumes.values()) if v[TENANT] == ask.token.project_id]
        for name in ask.query.keys() & {"name", "status", "availability_zone", "bootable"}:
            found = [each for each in found if each[name] == ask.get(name)]
        wanted = ast.literal_eval(ask.get("metadata", "{}"))
        found = [each for each in found if wanted.items() <= each["metadata"].items()]
        brief = ("id", "name")
        return ask.listing("volumes", found, lambda v: v if detail else {k: v[k] for k in brief})

    @route("GET /volumes/*")
    def show(self, ask: Ask, id: str) -> Json:
        return {"volume": self.find(ask.token, id)}

    @route("PUT /volumes/*")
    def update(self, ask: Ask, id: str) -> Json:
        ask.check(closed("volume", volume=closed(**LABELS)))
        self.find(ask.token, id).update(ask.body["volume"])
        return self.show(ask, id)

    @route("DELETE /volumes/*", 202)
    def delete(self, ask: Ask, id: str) -> None:
        volume = self.find(ask.token, id)
        held = any(each["volume_id"] == id for each in self._snapshots.values())
        if held or volume["status"] not in ("available", "error", "error_extending"):
            raise Refusal(
                400,
                "Invalid volume: Volume status must be available or error or error_restoring or "
                "error_extending or error_managing and must not be migrating, attached, belong to "
                "a group, have snapshots or be disassociated from snapshots after volume transfer.",
            )
        self.remove(volume)

    @route("(GET|PUT|POST) /volumes/*/metadata")
    def metadata(self, ask: Ask, method: str, id: str) -> Json:
        volume = self.find(ask.token, id)
        if method != "GET":
            ask.check(closed("metadata", metadata=METADATA))
            kept = volume["metadata"] if method == "POST" else {}
            volume["metadata"] = kept | ask.body["metadata"]
        return {"metadata": volume["metadata"]}

    @route("DELETE /volumes/*/metadata/*")
    def delete_metadata(self, ask: Ask, id: str, key: str) -> None:
        if self.find(ask.token, id)["metadata"].pop(key, None) is None:
            raise Refusal(404, f"Volume {id} has no metadata with key {key}.")

    @route("POST /volumes/*/action", 202)
    def act(self, ask: Ask, id: str) -> None:
        volume = self.find(ask.token, id)
        if "os-reset_status" in ask.body:
            ask.require_admin()
            volume["status"] = ask.body["os-reset_status"]["status"]
        else:
            self._extend(ask, id, volume)

    def _extend(self, ask: Ask, id: str, volume: Json) -> None:
        ask.check(closed("os-extend", **{"os-extend": closed("new_size", new_size=SIZE)}))
        size, status = ask.body["os-extend"]["new_size"], volume["status"]
        if status != "available" and (status != "in-use" or ask.minor < 42):
            raise Refusal(
                400,
                f"Invalid volume: Volume {id} status must be '{{'status': 'available'}}' to "
                f"extend, currently {status}.",
            )
        if size <= volume["size"]:
            raise Refusal(
                400,
                "Invalid input received: New size for extend must be greater than current size. "
                f"(current: {volume['size']}, extended: {size}).",
            )
        self._reserve(volume[TENANT], gigabytes=size - volume["size"])
        volume["status"] = "extending"
        self.world.later(lambda: volume.update(size=size, status=status))

    @route("POST /snapshots", 202)
    def create_snapshot(self, ask: Ask) -> Json:
        volume, id = self.find(ask.token, ask.body["snapshot"]["volume_id"]), new_id()
        self._snapshots[id] = {"id": id, "volume_id": volume["id"], "status": "available"}
        return self.snapshot(ask, id)

    @route("GET /snapshots")
    def snapshots(self, ask: Ask) -> Json:
        found = [
            s for s in self._snapshots.values() if ask.get("volume_id") in ("", s["volume_id"])
        ]
        return ask.listing("snapshots", found)

    @route("GET /snapshots/*")
    def snapshot(self, ask: Ask, id: str) -> Json:
        if id not in self._snapshots:
            raise Refusal(404, f"Snapshot {id} could not be found.")
        return {"snapshot": self._snapshots[id]}

    @route("DELETE /snapshots/*", 202)
    def delete_snapshot(self, ask: Ask, id: str) -> None:
        del self._snapshots[self.snapshot(ask, id)["snapshot"]["id"]]

    @route("GET /types")
    def types(self, ask: Ask) -> Json:
        return {"volume_types": [DEFAULT_TYPE]}

    @route("GET /limits")
    def limits(self, ask: Ask) -> Json:
        project = ask.token.project_id
        limits, used = self._quotas.limits[project], self._used(project)
        absolute = {
            "maxTotalVolumes": limits["volumes"],
            "maxTotalVolumeGigabytes": limits["gigabytes"],
            "totalVolumesUsed": used["volumes"],
            "totalGigabytesUsed": used["gigabytes"],
        }
        return {"limits": {"rate": [], "absolute": absolute}}

    @route("GET /os-quota-sets/*")
    def quota(self, ask: Ask, project: str) -> Json:
        used_as = "in_use" if ask.get("usage").lower() == "true" else ""
        return {"quota_set": {"id": project} | self._quotas.show(ask, project, used_as)}

    @route("PUT /os-quota-sets/*")
    def set_quota(self, ask: Ask, project: str) -> Json:
        return self._quotas.update(ask, project, "quota_set")

    @route("GET /os-availability-zone")
    def zones(self, ask: Ask) -> Json:
        zone = {"zoneName": backend.ZONE, "zoneState": {"available": True}}
        return {"availabilityZoneInfo": [zone]}

    def _reserve(self, project: str, **wanted: int) -> None:
        over, limits = self._quotas.exceeded(project, **wanted), self._quotas.limits[project]
        if "gigabytes" in over:
            raise Refusal(
                413,
                "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed "
                f"gigabytes quota. Requested {wanted['gigabytes']}G, quota is "
                f"{limits['gigabytes']}G and {self._used(project)['gigabytes']}G has been "
                "consumed.",
            )
        if over:
            raise Refusal(
                413,
                f"VolumeLimitExceeded: Maximum number of volumes allowed ({limits['volumes']}) "
                "exceeded for quota 'volumes'.",
            )

    def _used(self, project: str) -> dict[str, int]:
        sizes = [each["size"] for each in self.volumes.values() if each[TENANT] == project]
        return {"volumes": len(sizes), "gigabytes": sum(sizes)}
