"""What the proxy stands in front of, and what either backend holds at the start."""

from typing import NamedTuple, Protocol

import pytest

ADMIN = "admin"
ADMIN_PASSWORD = "testbed-admin-password"
DOMAIN = "Default"
REGION = "RegionOne"
ZONE = "nova"
PUBLIC_NETWORK = "public"
# Where the subnets come from that Neutron allocates by itself.
DEFAULT_POOL = "10.128.0.0/16"


class Flavor(NamedTuple):
    vcpus: int
    ram: int
    disk: int


# Each image's `os_distro`, which is its login user too, and `os_version`.
IMAGES = {"debian-12": ("debian", "12"), "ubuntu-24.04": ("ubuntu", "24.04")}
FLAVORS = {
    "m1.tiny": Flavor(1, 512, 1),
    "m1.small": Flavor(1, 2048, 20),
    "m1.medium": Flavor(2, 4096, 40),
    "m1.large": Flavor(4, 8192, 80),
}
# Within a project's quota, and beyond every host.
IMPOSSIBLE_FLAVOR = "m1.impossible"
TOO_MUCH_DISK = Flavor(vcpus=1, ram=512, disk=1_000_000)

STAND_IN = pytest.param("stand-in")
REAL = pytest.param("real", marks=pytest.mark.full)
only_stand_in = pytest.mark.parametrize("openstack", [STAND_IN], indirect=True)
only_real = pytest.mark.parametrize("openstack", [REAL], indirect=True)


class Backend(Protocol):
    # For each type of service, its address as in the catalogue.
    urls: dict[str, str]

    def close(self) -> None: ...
