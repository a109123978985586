"""The test bed's address plan. Every range is reserved, so no address belongs to a stranger."""

from collections.abc import Iterator
from ipaddress import IPv4Network
from itertools import cycle

INTERNET = IPv4Network("198.18.0.0/15")
# Where the tests and the product are, as a machine sees them.
HOST = "198.18.0.1"
AUTOMATIC = IPv4Network("198.18.128.0/17")
ELASTIC = IPv4Network("198.19.0.0/17")
# The upper half of moto's first default subnet, which moto itself fills from the bottom.
PRIVATE = IPv4Network("172.31.8.0/21")
# OpenStack's external network, and the network that each of its projects starts with.
FLOATING = IPv4Network("198.19.128.0/17")
FIXED = IPv4Network("172.31.16.0/24")
PLAIN = IPv4Network("192.0.2.0/24")


def pool(network: IPv4Network) -> Iterator[str]:
    return cycle(str(address) for address in network.hosts())
