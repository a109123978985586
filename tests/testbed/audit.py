"""A blueprint with every portable type, and what either cloud must hold once it is deployed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from testbed.deployment import Deployment
from testbed.ec2.cloud import Cloud as Ec2
from testbed.openstack.census import MARK, tags
from testbed.openstack.cloud import Cloud as OpenStack
from testbed.resources import Json, address, firewall, instance, ref

Cloud = Ec2 | OpenStack

# What a census counts for one resource of each type, parts included.
ON_EC2 = {
    "address": ["addresses"],
    "firewall": ["groups"],
    "instance": ["instances", "key_pairs"],
    "keypair": ["key_pairs"],
    "network": ["networks", "gateways"],
    "subnet": ["subnets"],
    "volume": ["volumes"],
}
ON_OPENSTACK = ON_EC2 | {
    "instance": ["instances", "key_pairs", "ports", "addresses"],
    "network": ["networks", "routers"],
}
# EC2 makes one object for each value of these, and refuses or replays a second call.
EC2_GUARDS = ("ClientToken", "GroupName", "KeyName")


def every_type(*ports: int, size_gb: int = 1, **machine: Any) -> dict[str, Json]:
    """The instance names no key, so it makes a key pair of its own."""
    network = ref("net.id")
    return {
        "key": {"type": "keypair", "with": {}},
        "net": {"type": "network", "with": {"tags": {"tier": "all"}}},
        "lan": {"type": "subnet", "with": {"network": network, "cidr": "10.0.1.0/24"}},
        "rules": firewall(22, *ports, network=network),
        "host": instance("rules", subnet=ref("lan.id"), **machine),
        "ip": address("host"),
        "disk": {"type": "volume", "with": {"size_gb": size_gb, "instance": ref("host.id")}},
    }


def audit(shop: Deployment, cloud: Cloud, resources: Mapping[str, Json]) -> None:
    """Fails unless the cloud holds just `resources`, as the record says, and never had a twin."""
    status = shop.mortise("status", shop.name, "--json")
    assert status.json()["status"] == ("ready" if resources else "destroyed")
    kinds = ON_EC2 if isinstance(cloud, Ec2) else ON_OPENSTACK
    types = [each["type"] for each in resources.values() if "target" not in each]
    census = cloud.census()
    assert census.orphans(status.stdout) == set()
    assert census.duplicates(MARK) == []
    assert census.kinds == Counter(kind for each in types for kind in kinds.get(each, []))
    assert made_twice(cloud) == []
    if resources:
        assert shop.plan()["changes"] == []


def made_twice(cloud: Cloud) -> list[str]:
    """Objects that had a twin at any time, even one that is gone by now."""
    return _twins_on_ec2(cloud) if isinstance(cloud, Ec2) else _twins_on_openstack(cloud)


def _twins_on_ec2(cloud: Ec2) -> list[str]:
    made = defaultdict(set)
    for number, call in enumerate(cloud.log):
        # Two subnets of a network cannot have one range, as two networks can.
        guards = ("CidrBlock",) if call.action == "CreateSubnet" else EC2_GUARDS
        which = next((call.params[each] for each in guards if each in call.params), number)
        for key, value in call.params.items():
            if key.startswith("TagSpecification.") and value == MARK:
                made[call.action, call.params[key.removesuffix("Key") + "Value"]].add(which)
    return [" ".join(each) for each, times in made.items() if len(times) > 1]


def _twins_on_openstack(cloud: OpenStack) -> list[str]:
    """Every create that is accepted makes an object, and only a key pair's name must be new."""
    live: dict[str, str] = {}
    twins = []
    for call, reply in cloud.accepted:
        if call.method == "DELETE":
            live.pop(call.path, None)
        elif call.method == "POST" and call.path.count("/") == 1:
            [(kind, asked)] = [each for each in call.body.items() if ":" not in each[0]]
            if isinstance(asked, dict) and (mark := tags(asked).get(MARK)):
                if f"{kind} {mark}" in live.values():
                    twins.append(f"{kind} {mark}")
                live[f"{call.path}/{reply.json[kind]['id']}"] = f"{kind} {mark}"
    return twins
