"""Glance v2. An image has properties and no content."""

from urllib.parse import urlsplit

from testbed.openstack import backend
from testbed.openstack.stand_in.service import (
    Ask,
    Refusal,
    Service,
    Token,
    World,
    new_id,
    route,
    timestamp,
)
from testbed.openstack.wire import Json

NOT_FILTERS = ("limit", "marker", "sort", "sort_key", "sort_dir", "member_status")


class Glance(Service):
    type = "image"
    root = "/v2"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._images: dict[str, Json] = {}
        for name, (distro, version) in backend.IMAGES.items():
            self._add(
                {"name": name, "os_distro": distro, "os_version": version, "size": 1024}
                | {"visibility": "public", "status": "active", "owner": ""}
            )

    def find(self, token: Token, id: str) -> Json | None:
        image = self._images.get(id)
        visible = image and (image["visibility"] == "public" or token.sees(image["owner"]))
        return image if visible else None

    @route("GET /images")
    def index(self, ask: Ask) -> Json:
        found = [
            each for each in reversed(self._images.values()) if self.find(ask.token, each["id"])
        ]
        for name in ask.query.keys() - NOT_FILTERS:
            wanted = ask.get(name)
            values = wanted[3:].split(",") if wanted.startswith("in:") else [wanted]
            if name == "tag":
                found = [each for each in found if wanted in each["tags"]]
            elif name == "os_hidden":
                found = [each for each in found if str(each[name]).lower() == wanted.lower()]
            elif (name, wanted) != ("visibility", "all"):
                found = [each for each in found if str(each.get(name)) in values]
        images, following = ask.page(found)
        more = {"next": f"/v2/images?{urlsplit(following).query}"} if following else {}
        return {"images": images, "first": "/v2/images", "schema": "/v2/schemas/images", **more}

    @route("GET /images/*")
    def show(self, ask: Ask, id: str) -> Json:
        if image := self.find(ask.token, id):
            return image
        raise Refusal(404, f"No image found with ID {id}")

    @route("POST /images", 201)
    def create(self, ask: Ask) -> Json:
        if ask.body.get("visibility") == "public":
            ask.require_admin()
        return self._add(ask.body | {"status": "queued", "owner": ask.token.project_id})

    @route("DELETE /images/*", 204)
    def delete(self, ask: Ask, id: str) -> None:
        if not ask.token.sees(self.show(ask, id)["owner"]):
            raise Refusal(403, "You are not authorized to complete delete_image action.")
        del self._images[id]

    def _add(self, fields: Json) -> Json:
        image: Json = {
            "id": new_id(),
            "name": None,
            "visibility": "shared",
            "disk_format": "raw",
            "container_format": "bare",
            "min_disk": 0,
            "min_ram": 0,
            "size": None,
            "tags": [],
            "protected": False,
            "os_hidden": False,
            "created_at": timestamp(),
            "updated_at": timestamp(),
        } | fields
        self._images[image["id"]] = image
        return image
