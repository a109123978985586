"""Making a server: what is refused at once, and what fails only as it builds."""

from typing import TYPE_CHECKING

from testbed.openstack import backend
from testbed.openstack.stand_in.neutron.collection import BOOLEAN, UUID
from testbed.openstack.stand_in.nova.server import METADATA, NAME, TAGS, Server
from testbed.openstack.stand_in.service import Ask, Refusal, Token, closed, route, text
from testbed.openstack.wire import Json

if TYPE_CHECKING:
    from testbed.openstack.stand_in.nova import Nova

ROOT_DISK = closed(
    "uuid",
    "source_type",
    "destination_type",
    "boot_index",
    uuid=text(),
    source_type={"enum": ["image", "volume"]},
    destination_type={"enum": ["volume", "local"]},
    boot_index={"enum": [0, "0"]},
    volume_size={"type": "integer", "minimum": 1},
    delete_on_termination=BOOLEAN,
    volume_type=text(),
)
FIELDS: Json = {
    "name": NAME,
    "flavorRef": {"type": ["string", "integer"], "minLength": 1},
    "imageRef": {"anyOf": [UUID, {"const": ""}]},
    "networks": {"type": "array", "items": closed(uuid=UUID, port=UUID, fixed_ip=text())},
    "security_groups": {"type": "array", "items": closed(name=NAME)},
    "key_name": NAME,
    "availability_zone": NAME,
    "metadata": METADATA,
    "user_data": text(65535) | {"pattern": "^[A-Za-z0-9+/]*={0,2}$"},
    "block_device_mapping_v2": {"type": "array", "items": ROOT_DISK, "maxItems": 1},
    "config_drive": BOOLEAN,
    "min_count": {"const": 1},
    "max_count": {"const": 1},
}
# With the microversion that brought each.
LATER_FIELDS = {
    "description": (19, text(nullable=True)),
    "tags": (52, TAGS),
    "hostname": (90, NAME),
}


class Launch:
    def __init__(self, nova: "Nova") -> None:
        self._nova = nova

    @route("POST /servers", 202)
    def create(self, ask: Ask) -> Json:
        later = {
            name: schema for name, (since, schema) in LATER_FIELDS.items() if ask.minor >= since
        }
        required = ["name", "flavorRef", *["networks"] * (ask.minor >= 37)]
        ask.check(closed("server", server=closed(*required, **FIELDS, **later)))
        nova, token, given = self._nova, ask.token, ask.body["server"]
        flavor = nova.flavor(given["flavorRef"])
        disks = given.get("block_device_mapping_v2", [])
        disk = next((each for each in disks if each["destination_type"] == "volume"), None)
        if disk and "volume_type" in disk and ask.minor < 67:
            raise Refusal(
                400, "Additional properties are not allowed ('volume_type' was unexpected)"
            )
        self._check_boot(token, given.get("imageRef"), disk)
        if given.get("availability_zone", backend.ZONE) != backend.ZONE:
            raise Refusal(400, "The requested availability zone is not available")
        groups = [self._group(token, each["name"]) for each in given.get("security_groups", [])]
        networks = given.get("networks") or self._only_network(token)
        for network in networks:
            self._check_network(token, network)
        if "key_name" in given and given["key_name"] not in nova.key_pairs.of_user[token.user_id]:
            raise Refusal(400, "Invalid key_name provided.")
        nova.reserve(token.project_id, instances=1, cores=flavor["vcpus"], ram=flavor["ram"])

        server = Server(
            owner=token,
            name=given["name"],
            flavor=flavor,
            image_id="" if disk else given["imageRef"],
            key_name=given.get("key_name"),
            user_data=given.get("user_data"),
            description=given.get("description"),
            metadata=given.get("metadata", {}),
            tags=sorted(set(given.get("tags", []))),
        )
        nova.servers.items[server.id] = server
        nova.world.later(lambda: self._build(server, networks, groups, disk))
        return {"server": {"id": server.id, "links": [], "adminPass": "unused"}}

    def _build(
        self, server: Server, networks: list[Json], groups: list[str], disk: Json | None
    ) -> None:
        """Until now a port that was given is still free, so a second launch can name it."""
        if server.task == "deleting":
            return
        server.state, server.task = "error", None
        if server.flavor["name"] == backend.IMPOSSIBLE_FLAVOR:
            server.fault = "No valid host was found. "
            return
        try:
            for network in networks:
                self._plug(server, network, groups)
            if disk:
                self._attach_root(server, disk)
        except Refusal as refusal:
            server.fault = f"Build of instance {server.id} aborted: {refusal.message}"
        else:
            server.state, server.powered = "active", True

    def _plug(self, server: Server, network: Json, groups: list[str]) -> None:
        ports, token = self._nova.neutron.ports, server.owner
        self._check_network(token, network)
        if "port" in network:
            port = ports.find(token, network["port"])
        else:
            ports.reserve(token.project_id)
            fixed = [{"ip_address": network["fixed_ip"]}] if "fixed_ip" in network else None
            wanted = {"network_id": network["uuid"], "security_groups": groups or None}
            port = ports.add(token, wanted | {"fixed_ips": fixed})
            server.own_ports.append(port["id"])
        port.update(device_id=server.id, device_owner=f"compute:{backend.ZONE}", status="ACTIVE")

    def _attach_root(self, server: Server, disk: Json) -> None:
        nova, token = self._nova, server.owner
        if disk["source_type"] == "volume":
            volume = nova.cinder.find(token, disk["uuid"])
        else:
            image = nova.glance.find(token, disk["uuid"])
            volume = nova.cinder.add(token, disk["volume_size"], image, name="")
        nova.attachments.reserve(server, volume, disk.get("delete_on_termination", False))
        nova.attachments.complete(server, volume)

    def _check_boot(self, token: Token, image_id: str | None, disk: Json | None) -> None:
        if disk and disk["source_type"] == "volume":
            volume = self._nova.cinder.volumes.get(disk["uuid"], {})
            if (volume.get("status"), volume.get("bootable")) != ("available", "true"):
                raise Refusal(400, f"Block Device {disk['uuid']} is not bootable.")
            return
        if disk and image_id:
            why = "Boot sequence for the instance and image/block device mapping combination"
            raise Refusal(400, f"Block Device Mapping is Invalid: {why} is not valid.")
        if disk and "volume_size" not in disk:
            why = "Images with destination_type 'volume' need to have a non-zero size specified"
            raise Refusal(400, why)
        if not (image_id := disk["uuid"] if disk else image_id):
            raise Refusal(400, "Missing imageRef attribute")
        if not (image := self._nova.glance.find(token, image_id)):
            raise Refusal(400, "Can not find requested image")
        if image["status"] != "active":
            raise Refusal(400, f"Image {image_id} is not active.")

    def _check_network(self, token: Token, wanted: Json) -> None:
        neutron = self._nova.neutron
        try:
            port = neutron.ports.find(token, wanted["port"]) if "port" in wanted else None
            network = neutron.networks.find(token, port["network_id"] if port else wanted["uuid"])
        except Refusal as refusal:
            raise Refusal(400, refusal.message.replace("Port ", "Port id ")) from None
        if port and port["device_id"]:
            raise Refusal(409, f"Port {port['id']} is still in use.")
        if port and not port["fixed_ips"]:
            raise Refusal(400, f"Port {port['id']} requires a FixedIP in order to be used.")
        if not neutron.subnets.where(network_id=network["id"]):
            raise Refusal(
                400, f"Network {network['id']} requires a subnet in order to boot instances on."
            )

    def _only_network(self, token: Token) -> list[Json]:
        own = self._nova.neutron.networks.where(project_id=token.project_id)
        if len(own) > 1:
            raise Refusal(
                409, "Multiple possible networks found, use a Network ID to be more specific."
            )
        return [{"uuid": each["id"]} for each in own]

    def _group(self, token: Token, name: str) -> str:
        groups = self._nova.neutron.groups
        groups.default(token)
        own = groups.where(project_id=token.project_id)
        found = [str(each["id"]) for each in own if name in (each["id"], each["name"])]
        if len(found) > 1:
            raise Refusal(409, f"Multiple security_group matches found for name '{name}'.")
        if not found:
            raise Refusal(400, f"Security group {name} not found.")
        return found[0]
