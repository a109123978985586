"""Routers, and the floating IPs that they translate."""

import random
from ipaddress import IPv4Network
from typing import ClassVar

from testbed.openstack.stand_in.neutron.collection import (
    BOOLEAN,
    NAME,
    REQUIRED,
    UP,
    UUID,
    Attribute,
    Collection,
    bad_request,
    or_null,
)
from testbed.openstack.stand_in.service import Ask, Refusal, Token, closed, route, text
from testbed.openstack.wire import Json

INTERFACE = "network:router_interface"
GATEWAY = "external_gateway_info"


class Routers(Collection):
    kind = "router"
    missing = ("RouterNotFound", "Router {} could not be found")
    quota = 10
    attributes: ClassVar = {
        "name": NAME,
        "admin_state_up": UP,
        "status": Attribute("ACTIVE"),
        GATEWAY: Attribute(None, or_null(closed(network_id=UUID, enable_snat=BOOLEAN)), True),
        "routes": Attribute([]),
    }

    def interfaces(self, router: Json) -> dict[str, Json]:
        """Its port on each subnet."""
        ports = self.neutron.ports.where(device_id=router["id"], device_owner=INTERFACE)
        return {port["fixed_ips"][0]["subnet_id"]: port for port in ports}

    def creating(self, token: Token, item: Json) -> None:
        self.updating(token, item, item)

    def updating(self, token: Token, item: Json, changes: Json) -> None:
        if GATEWAY not in changes:
            return
        before, after = (each[GATEWAY] or {} for each in (item, changes))
        if "enable_snat" in after and not token.admin:
            raise Refusal(403, "enable_snat is disallowed by policy", "PolicyNotAuthorized")
        moved = before.get("network_id") != after.get("network_id")
        if moved and self.neutron.floating_ips.where(router_id=item["id"]):
            raise Refusal(
                409,
                f"Gateway cannot be updated for router {item['id']}, since a gateway to external "
                f"network {before['network_id']} is required by one or more floating IPs.",
                "RouterExternalGatewayInUseByFloatingIp",
            )
        if after and not self.neutron.networks.find(token, after["network_id"])["router:external"]:
            raise bad_request("router", f"Network {after['network_id']} is not an external network")
        changes[GATEWAY] = (
            {"enable_snat": True, "external_fixed_ips": [], **after} if after else None
        )

    def deleting(self, token: Token, item: Json) -> None:
        if self.interfaces(item):
            raise Refusal(409, f"Router {item['id']} still has ports", "RouterInUse")

    @route("PUT /*/add_router_interface")
    def add_interface(self, ask: Ask, id: str) -> Json:
        router = self.own(ask, id)
        ask.check(closed("subnet_id", subnet_id=UUID))
        subnet = self.neutron.subnets.find(ask.token, ask.body["subnet_id"])
        if not subnet["gateway_ip"]:
            raise bad_request("router", "Subnet for router interface must have a gateway IP")
        for other in (self.neutron.subnets.items[each] for each in self.interfaces(router)):
            if other is subnet:
                raise bad_request("router", f"Router already has a port on subnet {subnet['id']}")
            if IPv4Network(other["cidr"]).overlaps(IPv4Network(subnet["cidr"])):
                raise bad_request(
                    "router",
                    f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr "
                    f"{other['cidr']} of subnet {other['id']}",
                )
        fixed_ips = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
        port = {"network_id": subnet["network_id"], "fixed_ips": fixed_ips}
        port |= {"device_id": id, "device_owner": INTERFACE, "project_id": router["project_id"]}
        return _interface(self.neutron.ports.add(ask.token, port))

    @route("PUT /*/remove_router_interface")
    def remove_interface(self, ask: Ask, id: str) -> Json:
        interfaces = self.interfaces(self.own(ask, id))
        ask.check(closed(subnet_id=UUID, port_id=UUID) | {"minProperties": 1})
        if port_id := ask.body.get("port_id"):
            if not (port := next((p for p in interfaces.values() if p["id"] == port_id), None)):
                message = f"Router {id} does not have an interface with id {port_id}"
                raise Refusal(404, message, "RouterInterfaceNotFound")
        else:
            subnet = self.neutron.subnets.find(ask.token, ask.body["subnet_id"])
            if not (port := interfaces.get(subnet["id"])):
                message = f"Router {id} has no interface on subnet {subnet['id']}"
                raise Refusal(404, message, "RouterInterfaceNotFoundForSubnet")
        subnet_id = port["fixed_ips"][0]["subnet_id"]
        behind = self.neutron.subnets.taken(self.neutron.subnets.items[subnet_id])
        if any(
            f["fixed_ip_address"] in behind for f in self.neutron.floating_ips.where(router_id=id)
        ):
            raise Refusal(
                409,
                f"Router interface for subnet {subnet_id} on router {id} cannot be deleted, as it "
                "is required by one or more floating IPs.",
                "RouterInterfaceInUseByFloatingIP",
            )
        return _interface(self.neutron.ports.items.pop(port["id"]))


class FloatingIps(Collection):
    kind = "floatingip"
    missing = ("FloatingIPNotFound", "Floating IP {} could not be found")
    quota = 50
    attributes: ClassVar = {
        "floating_network_id": Attribute(REQUIRED, UUID),
        "floating_ip_address": Attribute(),
        "port_id": Attribute(None, or_null(UUID), changes=True),
        "fixed_ip_address": Attribute(None, text(nullable=True), changes=True),
        "router_id": Attribute(),
        "status": Attribute("DOWN"),
    }

    def view(self, item: Json) -> Json:
        port = self.neutron.ports.items.get(item["port_id"])
        shown = ("name", "network_id", "mac_address", "status", "device_id", "device_owner")
        return item | {"port_details": port and {name: port[name] for name in shown}}

    def creating(self, token: Token, item: Json) -> None:
        network = self.neutron.networks.find(token, item["floating_network_id"])
        subnets = self.neutron.subnets.where(network_id=network["id"])
        if not network["router:external"] or not subnets:
            raise bad_request(
                "floatingip", f"Network {network['id']} is not a valid external network"
            )
        self.updating(token, item, item)
        cidr = IPv4Network(subnets[0]["cidr"])
        while not item["floating_ip_address"]:
            address = str(cidr[random.randrange(2, cidr.num_addresses - 1)])
            item["floating_ip_address"] = (
                None if self.where(floating_ip_address=address) else address
            )

    def updating(self, token: Token, item: Json, changes: Json) -> None:
        if "port_id" not in changes:
            return
        if not changes["port_id"]:
            changes.update(fixed_ip_address=None, router_id=None, status="DOWN")
            return
        port, external = (
            self.neutron.ports.find(token, changes["port_id"]),
            item["floating_network_id"],
        )
        if not port["fixed_ips"]:
            raise bad_request(
                "floatingip",
                f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses",
            )
        subnet_id, fixed_ip = (port["fixed_ips"][0][key] for key in ("subnet_id", "ip_address"))
        routers = [
            router
            for router in self.neutron.routers.where()
            if (router[GATEWAY] or {}).get("network_id") == external
            and subnet_id in self.neutron.routers.interfaces(router)
        ]
        if not routers:
            raise Refusal(
                404,
                f"External network {external} is not reachable from subnet {subnet_id}.  "
                f"Therefore, cannot associate Port {port['id']} with a Floating IP.",
                "ExternalGatewayForFloatingIPNotFound",
            )
        if any(
            each is not item
            for each in self.where(port_id=port["id"], floating_network_id=external)
        ):
            raise Refusal(
                409,
                f"Cannot associate floating IP {item['floating_ip_address']} ({item['id']}) with "
                f"port {port['id']} using fixed IP {fixed_ip}, as that fixed IP already has a "
                f"floating IP on external network {external}.",
                "FloatingIPPortAlreadyAssociated",
            )
        changes.update(fixed_ip_address=fixed_ip, router_id=routers[0]["id"], status="ACTIVE")


def _interface(port: Json) -> Json:
    subnet_id = port["fixed_ips"][0]["subnet_id"]
    ids = {"id": port["device_id"], "port_id": port["id"], "network_id": port["network_id"]}
    return ids | {"subnet_id": subnet_id, "subnet_ids": [subnet_id]}
