"""Reading, labelling and deleting servers."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from testbed.openstack import backend
from testbed.openstack.stand_in.nova.server import METADATA, NAME, TAGS, Server
from testbed.openstack.stand_in.service import Ask, Refusal, closed, has_tags, route, text
from testbed.openstack.wire import Json

if TYPE_CHECKING:
    from testbed.openstack.stand_in.nova import Nova

FILTERS = {"name", "status", "limit", "marker", "tags", "tags-any", "not-tags", "not-tags-any"}
BUILT = ("active", "stopped", "resized", "paused", "suspended")
LABELLED = ("active", "stopped", "paused", "suspended")


class Servers:
    def __init__(self, nova: "Nova") -> None:
        self.items: dict[str, Server] = {}
        self._nova = nova

    def of(self, project: str) -> list[Server]:
        return [each for each in reversed(self.items.values()) if each.owner.project_id == project]

    def find(self, ask: Ask, id: str) -> Server:
        if id not in self.items or not ask.token.sees(self.items[id].owner.project_id):
            raise Refusal(404, f"Instance {id} could not be found.")
        return self.items[id]

    def ports(self, server: Server) -> list[Json]:
        return self._nova.neutron.ports.where(device_id=server.id)

    @route("GET /servers(/detail|)")
    def index(self, ask: Ask, detail: str) -> Json:
        if unknown := ask.query.keys() - FILTERS:
            raise Refusal(501, f"The stand-in cannot filter servers by {sorted(unknown)}")
        found = [
            self._view(ask, each) if detail else {"id": each.id, "name": each.name}
            for each in self.of(ask.token.project_id)
            if re.search(ask.get("name"), each.name)
            and ask.get("status").upper() in ("", each.status)
            # A filter from a later microversion is ignored.
            and (ask.minor < 26 or has_tags(each.tags, ask))
        ]
        return ask.listing("servers", found)

    @route("GET /servers/*")
    def show(self, ask: Ask, id: str) -> Json:
        return {"server": self._view(ask, self.find(ask, id))}

    @route("PUT /servers/*")
    def update(self, ask: Ask, id: str) -> Json:
        ask.check(closed("server", server=closed(name=NAME, description=text(nullable=True))))
        vars(self.find(ask, id)).update(ask.body["server"])
        return self.show(ask, id)

    @route("DELETE /servers/*", 204)
    def delete(self, ask: Ask, id: str) -> None:
        server = self.find(ask, id)
        server.require_unlocked()
        if server.task != "deleting":
            server.task = "deleting"
            self._nova.world.later(lambda: self._remove(server))

    @route("(GET|PUT|POST) /servers/*/metadata")
    def metadata(self, ask: Ask, method: str, id: str) -> Json:
        server = self.find(ask, id)
        if method != "GET":
            ask.check(closed("metadata", metadata=METADATA))
            server.require("update metadata", *LABELLED, idle=False)
            server.metadata = (server.metadata if method == "POST" else {}) | ask.body["metadata"]
        return {"metadata": server.metadata}

    @route("DELETE /servers/*/metadata/*", 204)
    def delete_metadata(self, ask: Ask, id: str, key: str) -> None:
        server = self.find(ask, id)
        if key not in server.metadata:
            raise Refusal(404, "Metadata item was not found")
        server.require("delete metadata", *LABELLED, idle=False)
        del server.metadata[key]

    @route("(GET|PUT) /servers/*/tags")
    def tags(self, ask: Ask, method: str, id: str) -> Json:
        if ask.minor < 26:
            raise Refusal(404, "The resource could not be found.")
        server = self.find(ask, id)
        if method == "PUT":
            ask.check(closed("tags", tags=TAGS))
            server.require("update tags", *LABELLED, idle=False)
            server.tags = sorted(set(ask.body["tags"]))
        return {"tags": server.tags}

    @route("PUT /servers/*/tags/*", 201)
    def add_tag(self, ask: Ask, id: str, tag: str) -> None:
        ask.body = {"tags": [*self.find(ask, id).tags, tag]}
        self.tags(ask, "PUT", id)

    @route("DELETE /servers/*/tags/*", 204)
    def delete_tag(self, ask: Ask, id: str, tag: str) -> None:
        if tag not in (tags := self.find(ask, id).tags):
            raise Refusal(404, f"Server {id} has no tag '{tag}'")
        ask.body = {"tags": [each for each in tags if each != tag]}
        self.tags(ask, "PUT", id)

    @route("GET /servers/*/os-interface")
    def interfaces(self, ask: Ask, id: str) -> Json:
        found = [
            {"port_id": port["id"], "net_id": port["network_id"], "fixed_ips": port["fixed_ips"]}
            | {"mac_addr": port["mac_address"], "port_state": port["status"]}
            for port in self.ports(self.find(ask, id))
        ]
        return {"interfaceAttachments": found}

    def _remove(self, server: Server) -> None:
        for port in self.ports(server):
            if port["id"] in server.own_ports:
                self._nova.neutron.ports.remove(server.owner, port)
            else:
                port.update(device_id="", device_owner="", status="DOWN")
        for volume_id, attachment in list(server.attachments.items()):
            self._nova.attachments.release(server, volume_id)
            if attachment["delete_on_termination"]:
                self._nova.cinder.remove(self._nova.cinder.volumes[volume_id])
        del self.items[server.id]

    def _view(self, ask: Ask, server: Server) -> Json:
        flavor = {"id": server.flavor["id"]}
        if ask.minor >= 47:
            flavor = {key: server.flavor[key] for key in ("vcpus", "ram", "disk", "swap")}
            flavor |= {"original_name": server.flavor["name"], "ephemeral": 0, "extra_specs": {}}
        view: Json = {
            "id": server.id,
            "name": server.name,
            "status": server.status,
            "tenant_id": server.owner.project_id,
            "user_id": server.owner.user_id,
            "metadata": server.metadata,
            "image": server.image_id and {"id": server.image_id},
            "flavor": flavor,
            "created": server.created,
            "updated": server.created,
            "addresses": self._addresses(server),
            "key_name": server.key_name,
            "OS-EXT-AZ:availability_zone": backend.ZONE if server.state in BUILT else "",
            "OS-EXT-STS:vm_state": server.state,
            "OS-EXT-STS:task_state": server.task,
            "OS-EXT-STS:power_state": 1 if server.powered else 4 * (server.state in BUILT),
            "os-extended-volumes:volumes_attached": [
                {"id": id, "delete_on_termination": each["delete_on_termination"]}
                for id, each in server.attachments.items()
            ],
        }
        if groups := [id for port in self.ports(server) for id in port["security_groups"]]:
            known = self._nova.neutron.groups.items
            view["security_groups"] = [{"name": known[id]["name"]} for id in groups]
        if server.fault:
            view["fault"] = {"code": 500, "created": server.created, "message": server.fault}
        if ask.minor >= 3 and ask.token.admin:
            view["OS-EXT-SRV-ATTR:user_data"] = server.user_data
        if ask.minor >= 19:
            view["description"] = server.description
        if ask.minor >= 26:
            view["tags"] = server.tags
        return view

    def _addresses(self, server: Server) -> Json:
        neutron, found = self._nova.neutron, defaultdict(list)
        for port in self.ports(server):
            floating = neutron.floating_ips.where(port_id=port["id"])
            held = [("fixed", each["ip_address"]) for each in port["fixed_ips"]]
            held += [("floating", each["floating_ip_address"]) for each in floating]
            for kind, address in held:
                found[neutron.networks.items[port["network_id"]]["name"]].append(
                    {"version": 4, "addr": address, "OS-EXT-IPS:type": kind}
                    | {"OS-EXT-IPS-MAC:mac_addr": port["mac_address"]}
                )
        return found
