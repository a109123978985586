"""The nftables rules that stand for security groups and public addresses.

They live in the outer namespace, which routes between the machines, so root on a machine can
neither see nor change them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from ipaddress import IPv4Address, IPv4Network

from testbed import addresses
from testbed.machines.spec import MachineSpec, Rule

TABLE = "ip testbed"
# Declaring the table first lets it be deleted whether or not it exists.
EMPTY = f"table {TABLE}\ndelete table {TABLE}\n"


def ruleset(specs: list[MachineSpec], public: Mapping[str, str], reach_private: bool) -> str:
    """A script that replaces all rules at once. `public` maps public to private addresses."""
    inward = [f"ip daddr {outer} dnat to {inner}" for outer, inner in public.items()]
    outward = [
        f"ct status dnat ip saddr {inner} snat to {outer}" for outer, inner in public.items()
    ]
    # A connection dies silently when its public address is released or moves.
    mapped = [
        f"ct original ip daddr {outer} ct reply ip saddr {inner} return"
        for outer, inner in public.items()
    ]
    chains = {
        "mapped": [*mapped, "drop"],
        "groups": [
            "ct status dnat jump mapped",
            "ct state established,related accept",
            *_dispatch(specs, reach_private),
        ],
        "nat_prerouting": ["type nat hook prerouting priority -100", *inward],
        "nat_output": ["type nat hook output priority -100", *inward],
        "nat_postrouting": ["type nat hook postrouting priority 100", *outward],
    }
    for hook in ("input", "forward", "output"):
        chains[hook] = [f"type filter hook {hook} priority 0", "jump groups"]
    for n, spec in enumerate(specs):
        if spec.firewall:
            chains[f"in_{n}"] = [*_admit(spec.firewall.ingress, public), "drop"]
            chains[f"out_{n}"] = [*(_allow(r, "daddr") for r in spec.firewall.egress), "drop"]
    body = "".join(
        f"chain {name} {{\n" + "".join(f"{line};\n" for line in lines) + "}\n"
        for name, lines in chains.items()
    )
    return f"{EMPTY}table {TABLE} {{\n{body}}}\n"


def _dispatch(specs: list[MachineSpec], reach_private: bool) -> Iterator[str]:
    for n, spec in enumerate(specs):
        if not spec.firewall:
            continue
        if not reach_private:
            yield f"ip saddr {addresses.HOST} ct original ip daddr {spec.private_ip} drop"
        for stranger in specs:
            if stranger.cloud != spec.cloud:
                yield f"ip saddr {stranger.private_ip} ct original ip daddr {spec.private_ip} drop"
        yield f"ip saddr {spec.private_ip} jump out_{n}"
        yield f"ip daddr {spec.private_ip} jump in_{n}"


def _admit(rules: tuple[Rule, ...], public: Mapping[str, str]) -> Iterator[str]:
    """A sender gets its public address only after the filter, so a rule for that names its own."""
    for rule in rules:
        yield _allow(rule, "saddr")
        for outer, inner in public.items():
            if not rule.by_group and IPv4Address(outer) in IPv4Network(rule.peer, strict=False):
                yield "ct status dnat " + _allow(replace(rule, peer=inner), "saddr")


def _allow(rule: Rule, side: str) -> str:
    matches = [f"ip {side} {IPv4Network(rule.peer, strict=False)}"]
    if rule.by_group:
        matches.append("ct status & dnat == 0")
    if rule.protocol:
        matches.append(f"meta l4proto {rule.protocol}")
    if rule.ports:
        matches.append(f"th dport >= {max(rule.ports[0], 0)} th dport <= {rule.ports[1] % 65536}")
    return " ".join([*matches, "return"])
