"""Security groups and their rules."""

from ipaddress import ip_network
from typing import ClassVar

from testbed.openstack.stand_in.neutron.collection import (
    BOOLEAN,
    NAME,
    REQUIRED,
    UUID,
    Attribute,
    Collection,
    or_null,
)
from testbed.openstack.stand_in.service import Ask, Refusal, Token, route, text
from testbed.openstack.wire import Json

ETHERTYPES = ["IPv4", "IPv6"]
NUMBERS = {"icmp": "1", "igmp": "2", "tcp": "6", "udp": "17", "dccp": "33", "gre": "47"}
NUMBERS |= {"esp": "50", "ah": "51", "ipv6-icmp": "58", "vrrp": "112", "sctp": "132"}
WITH_PORTS = ("6", "17", "33", "132", "136")
PORT = Attribute(None, or_null({"type": "integer", "minimum": 0, "maximum": 65535}))


class Groups(Collection):
    kind = "security_group"
    missing = ("SecurityGroupNotFound", "Security group {} does not exist")
    quota = 10
    attributes: ClassVar = {
        "name": NAME,
        "stateful": Attribute(True, BOOLEAN, changes=True),
        "shared": Attribute(False),
    }

    def default(self, token: Token) -> Json:
        """A project gets it when it first needs it."""
        for group in self.where(name="default", project_id=token.project_id):
            return group
        group = self.add(token, {"description": "Default security group"})
        group["name"] = "default"
        for ethertype in ETHERTYPES:
            rule = {"direction": "ingress", "ethertype": ethertype, "remote_group_id": group["id"]}
            self.neutron.rules.add(token, rule | {"security_group_id": group["id"]})
        return group

    @route("GET ")
    def index(self, ask: Ask) -> Json:
        self.default(ask.token)
        return super().index(ask)

    def view(self, item: Json) -> Json:
        rules = self.neutron.rules.where(security_group_id=item["id"])
        return item | {"security_group_rules": rules}

    def add(self, token: Token, fields: Json) -> Json:
        group = super().add(token, fields)
        for ethertype in ETHERTYPES:
            rule = {"direction": "egress", "ethertype": ethertype, "description": None}
            self.neutron.rules.add(token, rule | {"security_group_id": group["id"]})
        return group

    def creating(self, token: Token, item: Json) -> None:
        if item["name"].lower() == "default":
            message = "Default security group already exists."
            raise Refusal(409, message, "SecurityGroupDefaultAlreadyExists")

    def deleting(self, token: Token, item: Json) -> None:
        if any(item["id"] in port["security_groups"] for port in self.neutron.ports.where()):
            raise Refusal(409, f"Security Group {item['id']} in use.", "SecurityGroupInUse")
        if item["name"] == "default" and not token.admin:
            message = "Insufficient rights for removing default security group."
            raise Refusal(409, message, "SecurityGroupCannotRemoveDefault")
        # Unlike on EC2, another group's rule does not hold a group. It goes with it.
        for rule in self.neutron.rules.where():
            if item["id"] in (rule["security_group_id"], rule["remote_group_id"]):
                self.neutron.rules.remove(token, rule)


class Rules(Collection):
    kind = "security_group_rule"
    missing = ("SecurityGroupRuleNotFound", "Security group rule {} does not exist")
    quota = 100
    attributes: ClassVar = {
        "security_group_id": Attribute(REQUIRED, text()),
        "direction": Attribute(REQUIRED, {"enum": ["ingress", "egress"]}),
        "ethertype": Attribute("IPv4", {"enum": ETHERTYPES}),
        "protocol": Attribute(None, {"type": ["string", "integer", "null"]}),
        "port_range_min": PORT,
        "port_range_max": PORT,
        "remote_ip_prefix": Attribute(None, text(nullable=True)),
        "remote_group_id": Attribute(None, or_null(UUID)),
        "remote_address_group_id": Attribute(),
        "description": Attribute("", text()),
    }

    @route("POST ", 201)
    def create(self, ask: Ask) -> Json:
        rules = ask.body.get("security_group_rules", [])
        if any(rules.count(each) > 1 for each in rules):
            message = "Duplicate Security Group Rule in POST."
            raise Refusal(409, message, "DuplicateSecurityGroupRuleInPost")
        return super().create(ask)

    def creating(self, token: Token, item: Json) -> None:
        if item["protocol"] is not None:
            item["protocol"] = str(item["protocol"]).lower()
        _check_ports(item)
        _check_remote(item)
        for group in filter(None, (item["security_group_id"], item["remote_group_id"])):
            self.neutron.groups.find(token, group)
        for other in self.where(security_group_id=item["security_group_id"]):
            if _meaning(other) == _meaning(item):
                message = f"Security group rule already exists. Rule id is {other['id']}."
                raise Refusal(409, message, "SecurityGroupRuleExists")


def _number(rule: Json) -> str | None:
    return NUMBERS.get(rule["protocol"], rule["protocol"])


def _meaning(rule: Json) -> tuple[object, ...]:
    prefix = None if rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0") else rule["remote_ip_prefix"]
    same = ("direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id")
    return _number(rule), prefix, *(rule[name] for name in same)


def _check_ports(rule: Json) -> None:
    number, low, high = _number(rule), rule["port_range_min"], rule["port_range_max"]
    if number and not (number.isdigit() and int(number) < 256):
        message = f"Security group rule protocol {number} not supported."
        raise Refusal(400, message, "SecurityGroupRuleInvalidProtocol")
    if low is None and high is None:
        return
    if not number:
        message = "Must also specify protocol if port range is given."
        raise Refusal(400, message, "SecurityGroupProtocolRequiredWithPorts")
    if number in WITH_PORTS:
        if 0 in (low, high):
            raise Refusal(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
        if low is None or high is None or low > high:
            message = "For TCP/UDP protocols, port_range_min must be <= port_range_max"
            raise Refusal(400, message, "SecurityGroupInvalidPortRange")
        if (low, high) == (1, 65535):
            rule.update(port_range_min=None, port_range_max=None)
    elif number not in ("1", "58"):
        message = f"Ports cannot be specified for protocol {rule['protocol']}."
        raise Refusal(400, message, "SecurityGroupInvalidProtocolForPort")
    elif low is None or max(low, high or 0) > 255:
        message = "Invalid value for ICMP type or code. It must be 0 to 255."
        raise Refusal(400, message, "SecurityGroupInvalidIcmpValue")


def _check_remote(rule: Json) -> None:
    if not (prefix := rule["remote_ip_prefix"]):
        return
    if rule["remote_group_id"]:
        message = "Only one of remote_ip_prefix or remote_group_id may be provided."
        raise Refusal(400, message, "SecurityGroupMultipleRemoteEntites")
    try:
        network = ip_network(prefix, strict=False)
    except ValueError:
        raise Refusal(400, f"Invalid CIDR {prefix} given as IP prefix.", "InvalidCIDR") from None
    if f"IPv{network.version}" != rule["ethertype"]:
        message = f"Conflicting value ethertype {rule['ethertype']} for CIDR {prefix}"
        raise Refusal(400, message, "SecurityGroupRuleParameterConflict")
    rule["remote_ip_prefix"] = f"{prefix.partition('/')[0]}/{network.prefixlen}"
