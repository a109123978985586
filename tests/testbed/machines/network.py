"""The outer namespace as a router, with a link to each machine."""

import itertools
import subprocess
from pathlib import Path

from testbed import addresses
from testbed.machines import ruleset

# The kernel removes a dead machine's link in its own time, so a name is never used twice.
_link_numbers = itertools.count()


class Network:
    def __init__(self) -> None:
        self._rules = ""
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        # A packet needs a route before it can be translated. This one leads to a bridge with
        # no ports, so a public address that nobody holds answers nothing.
        _ip(
            "link add name nowhere type bridge",
            f"address add {addresses.HOST}/{addresses.INTERNET.prefixlen} dev nowhere",
            "link set nowhere up",
        )

    def connect(self, pid: int, address: str) -> None:
        """Gives the namespace of process `pid` an `eth0`, and routes `address` to it."""
        link = f"machine{next(_link_numbers)}"
        _ip(
            f"link add name {link} type veth peer name eth0 netns {pid}",
            f"address add {addresses.HOST}/32 dev {link}",
            f"link set {link} up",
            f"route replace {address}/32 dev {link}",
        )

    def enforce(self, rules: str) -> None:
        if rules != self._rules:
            _feed(["nft", "--file", "-"], rules)
            self._rules = rules

    def close(self) -> None:
        self.enforce(ruleset.EMPTY)
        _ip("link delete nowhere")


def _ip(*commands: str) -> None:
    _feed(["ip", "-batch", "-"], "\n".join(commands) + "\n")


def _feed(command: list[str], script: str) -> None:
    done = subprocess.run(command, input=script, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} refused this script: {done.stderr}\n{script}")
