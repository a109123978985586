"""Networks, their subnets and their ports."""

import random
from ipaddress import IPv4Address, IPv4Network
from typing import ClassVar

from testbed.openstack.stand_in.neutron.collection import (
    BOOLEAN,
    NAME,
    REQUIRED,
    TAGS,
    UP,
    UUID,
    Attribute,
    Collection,
    bad_request,
    invalid_input,
    or_null,
)
from testbed.openstack.stand_in.service import Refusal, Token, closed, text
from testbed.openstack.wire import Json

ADDRESS = {"type": "string", "pattern": r"^\d{1,3}(\.\d{1,3}){3}$"}
POOLS = {"type": "array", "items": closed("start", "end", start=ADDRESS, end=ADDRESS)}
FIXED_IPS = {"type": "array", "items": closed(subnet_id=UUID, ip_address=ADDRESS)}
SECURED = Attribute(True, BOOLEAN, changes=True)


class Networks(Collection):
    kind = "network"
    missing = ("NetworkNotFound", "Network {} could not be found.")
    quota = 100
    attributes: ClassVar = {
        "name": NAME,
        "admin_state_up": UP,
        "status": Attribute("ACTIVE"),
        "shared": Attribute(False, BOOLEAN, changes=True),
        "router:external": Attribute(False, BOOLEAN, changes=True),
        "is_default": Attribute(False, BOOLEAN, changes=True),
        "mtu": Attribute(1500, {"type": "integer"}, changes=True),
        "port_security_enabled": SECURED,
        "availability_zone_hints": Attribute([], TAGS),
    }

    def visible(self, token: Token, item: Json) -> bool:
        return bool(super().visible(token, item) or item["shared"] or item["router:external"])

    def view(self, item: Json) -> Json:
        subnets = self.neutron.subnets.where(network_id=item["id"])
        return item | {"subnets": [each["id"] for each in subnets]}

    def creating(self, token: Token, item: Json) -> None:
        self.updating(token, item, item)

    def updating(self, token: Token, item: Json, changes: Json) -> None:
        if not token.admin and (changes.get("shared") or changes.get("router:external")):
            raise Refusal(403, "This is disallowed by policy", "PolicyNotAuthorized")

    def deleting(self, token: Token, item: Json) -> None:
        if self.neutron.ports.where(network_id=item["id"]):
            raise Refusal(
                409,
                f"Unable to complete operation on network {item['id']}. There are one or more "
                "ports still in use on the network.",
                "NetworkInUse",
            )
        for subnet in self.neutron.subnets.where(network_id=item["id"]):
            self.neutron.subnets.remove(token, subnet)


class Subnets(Collection):
    kind = "subnet"
    missing = ("SubnetNotFound", "Subnet {} could not be found.")
    quota = 100
    attributes: ClassVar = {
        "name": NAME,
        "network_id": Attribute(REQUIRED, UUID),
        "ip_version": Attribute(REQUIRED, {"const": 4}),
        "cidr": Attribute(REQUIRED, text()),
        "gateway_ip": Attribute("", or_null(ADDRESS), changes=True),
        "allocation_pools": Attribute([], POOLS, changes=True),
        "enable_dhcp": Attribute(True, BOOLEAN, changes=True),
        "dns_nameservers": Attribute([], {"type": "array", "items": ADDRESS}, changes=True),
        "host_routes": Attribute([], {"type": "array"}, changes=True),
        "subnetpool_id": Attribute(),
    }

    def visible(self, token: Token, item: Json) -> bool:
        network = self.neutron.networks.items[item["network_id"]]
        return bool(super().visible(token, item) or network["shared"])

    def creating(self, token: Token, item: Json) -> None:
        try:
            cidr = IPv4Network(item["cidr"], strict=False)
        except ValueError:
            why = f"'{item['cidr']}' is not a valid IP subnet"
            raise Refusal(400, f"Invalid input for cidr. Reason: {why}.") from None
        network = self.neutron.networks.find(token, item["network_id"])
        if not token.sees(network["project_id"]):
            raise Refusal(403, "rule:create_subnet is disallowed by policy", "PolicyNotAuthorized")
        if cidr.prefixlen > 30:
            raise invalid_input(
                "Subnet has a prefix length that is incompatible with DHCP service enabled"
            )
        for other in self.where(network_id=network["id"]):
            if cidr.overlaps(IPv4Network(other["cidr"])):
                raise invalid_input(
                    f"Requested subnet with cidr: {cidr} for network: {network['id']} overlaps "
                    "with another subnet"
                )
        item["cidr"] = str(cidr)
        if item["gateway_ip"] == "":
            item["gateway_ip"] = str(cidr[1])
        first = cidr[2 if item["gateway_ip"] else 1]
        item["allocation_pools"] = item["allocation_pools"] or [
            {"start": str(first), "end": str(cidr[-2])}
        ]

    def deleting(self, token: Token, item: Json) -> None:
        if self.taken(item):
            raise Refusal(
                409,
                f"Unable to complete operation on subnet {item['id']}: One or more ports have an "
                "IP allocation from this subnet.",
                "SubnetInUse",
            )

    def taken(self, subnet: Json) -> set[str]:
        held = (each for port in self.neutron.ports.items.values() for each in port["fixed_ips"])
        return {each["ip_address"] for each in held if each["subnet_id"] == subnet["id"]}

    def allocate(self, subnet: Json, wanted: str | None) -> Json:
        taken = self.taken(subnet)
        if wanted in taken:
            message = f"IP address {wanted} already allocated in subnet {subnet['id']}"
            raise Refusal(409, message, "IpAddressAlreadyAllocated")
        # From the top, since moto fills a subnet of the same range from the bottom.
        pool = (
            str(IPv4Address(number))
            for each in subnet["allocation_pools"]
            for number in range(
                int(IPv4Address(each["end"])), int(IPv4Address(each["start"])) - 1, -1
            )
        )
        address = wanted or next((each for each in pool if each not in taken), None)
        if not address:
            message = f"No more IP addresses available on network {subnet['network_id']}."
            raise Refusal(409, message, "IpAddressGenerationFailure")
        return {"subnet_id": subnet["id"], "ip_address": address}


class Ports(Collection):
    kind = "port"
    missing = ("PortNotFound", "Port {} could not be found.")
    quota = 500
    attributes: ClassVar = {
        "name": NAME,
        "admin_state_up": UP,
        "network_id": Attribute(REQUIRED, UUID),
        "fixed_ips": Attribute(None, FIXED_IPS),
        "mac_address": Attribute(),
        "device_id": NAME,
        "device_owner": NAME,
        "status": Attribute("DOWN"),
        "security_groups": Attribute(None, {"type": "array", "items": UUID}, changes=True),
        "port_security_enabled": SECURED,
        "allowed_address_pairs": Attribute([], {"type": "array"}, changes=True),
        "tags": Attribute([], TAGS),
    }

    def creating(self, token: Token, item: Json) -> None:
        network = self.neutron.networks.find(token, item["network_id"])
        if not (token.sees(network["project_id"]) or network["shared"]):
            raise Refusal(403, "rule:create_port is disallowed by policy", "PolicyNotAuthorized")
        if item["security_groups"] is None:
            filtered = item["port_security_enabled"] and not item["device_owner"].startswith(
                "network:"
            )
            default = [self.neutron.groups.default(token)["id"]] if filtered else []
            item["security_groups"] = default
        self.updating(token, item, item)
        subnets = self.neutron.subnets.where(network_id=network["id"])
        wanted: list[Json] | None = item["fixed_ips"]
        if wanted is None:
            wanted = [{}] if subnets else []
        item["fixed_ips"] = [self._allocate(token, item, subnets, each) for each in wanted]
        item["mac_address"] = f"fa:16:3e:{random.randbytes(3).hex(':')}"
        # Accepted and dropped, unless several ports are made at once.
        item["tags"] = []

    def updating(self, token: Token, item: Json, changes: Json) -> None:
        for group in changes.get("security_groups", []):
            self.neutron.groups.find(token, group)
        if "security_groups" in changes:
            changes["security_groups"] = sorted(set(changes["security_groups"]))

    def deleting(self, token: Token, item: Json) -> None:
        if item["device_owner"].startswith("network:"):
            raise Refusal(
                409,
                f"Port {item['id']} cannot be deleted directly via the port API: has device owner "
                f"{item['device_owner']}.",
                "ServicePortInUse",
            )
        for floating in self.neutron.floating_ips.where(port_id=item["id"]):
            self.neutron.floating_ips.change(token, floating, {"port_id": None})

    def _allocate(self, token: Token, port: Json, subnets: list[Json], wanted: Json) -> Json:
        if "subnet_id" in wanted:
            subnet = self.neutron.subnets.find(token, wanted["subnet_id"])
            if subnet not in subnets:
                raise invalid_input(
                    f"Failed to create port on network {port['network_id']}, because fixed_ips "
                    f"included invalid subnet {subnet['id']}"
                )
            subnets = [subnet]
        if address := wanted.get("ip_address"):
            subnets = [s for s in subnets if IPv4Address(address) in IPv4Network(s["cidr"])]
        if not subnets:
            raise bad_request("port", f"IP address {address} is not in a subnet of the network")
        return self.neutron.subnets.allocate(subnets[0], address)
