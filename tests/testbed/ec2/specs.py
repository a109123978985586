"""Turns moto's instances into descriptions of the machines that should back them."""

import base64
from collections.abc import Iterator
from typing import Any

from testbed.ec2 import images
from testbed.ec2.proxy import Proxy
from testbed.machines.spec import Firewall, MachineSpec, Rule


def machine_specs(proxy: Proxy) -> list[MachineSpec]:
    live = [
        instance
        for instance in proxy.simulator.instances()
        if instance.state not in ("shutting-down", "terminated")
    ]
    return [_spec(instance, live, proxy.transitions.reboots[instance.id]) for instance in live]


def _spec(instance: Any, live: list[Any], reboots: int) -> MachineSpec:
    groups = instance.security_groups
    return MachineSpec(
        id=instance.id,
        private_ip=instance.private_ip,
        public_ip=instance.public_ip,
        running=instance.state == "running",
        reboots=reboots,
        user="ubuntu" if instance.image_id == images.UBUNTU else "admin",
        authorized_key=instance.launch_key,
        user_data=base64.b64decode(str(instance.user_data or "")),
        firewall=Firewall(
            ingress=tuple(_rules([r for group in groups for r in group.ingress_rules], live)),
            egress=tuple(_rules([r for group in groups for r in group.egress_rules], live)),
        ),
    )


def _rules(rules: list[Any], live: list[Any]) -> Iterator[Rule]:
    for rule in rules:
        protocol = None if rule.ip_protocol == "-1" else rule.ip_protocol
        ports = (rule.from_port, rule.to_port) if protocol in ("tcp", "udp") else None
        if rule.cidr_ipv4:
            yield Rule(protocol, ports, rule.cidr_ipv4)
        for member in live:
            if rule.source_group.get("GroupId") in (group.id for group in member.security_groups):
                yield Rule(protocol, ports, member.private_ip, by_group=True)
