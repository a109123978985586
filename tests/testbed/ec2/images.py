"""The images in images.json, which are all that the simulated cloud offers."""

from pathlib import Path

CATALOGUE = Path(__file__).with_name("images.json")

OLDER_DEBIAN = "ami-0deb1200000000001"
DEBIAN = "ami-0deb1200000000002"
ARM_DEBIAN = "ami-0deb12000000000a1"
UBUNTU = "ami-0ab24040000000001"
GOVCLOUD_UBUNTU = "ami-0ab24040000000002"

# The size of each one's root volume.
ROOT_GB = 8
