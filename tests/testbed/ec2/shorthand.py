"""What EC2 fills in for a launch, and moto does not."""

import re
from collections import defaultdict

from testbed.ec2 import images
from testbed.ec2.query import Call, Ec2Error

ROOT_DEVICE = "/dev/xvda"
MAPPING = re.compile(r"BlockDeviceMapping\.(\d+)\.(.+)")


def written_out(call: Call) -> Call:
    return _with_root_disk(_with_image(call)) if call.action == "RunInstances" else call


def _with_image(call: Call) -> Call:
    """Each of AWS's public parameters names the Debian image, and the account has no other."""
    _, is_parameter, path = call.params.get("ImageId", "").partition("resolve:ssm:")
    if not is_parameter:
        return call
    if not path.startswith("/aws/service/"):
        raise Ec2Error("SsmInvalidParameter", f"The following parameters are not valid: {path}")
    return call.plus(ImageId=images.DEBIAN)


def _with_root_disk(call: Call) -> Call:
    """moto knows of no instance store, and makes no root disk beside the disks that are named."""
    disks: dict[str, dict[str, str]] = defaultdict(dict)
    found = [match for key in call.params if (match := MAPPING.fullmatch(key))]
    for match in found:
        disks[match[1]][match[2]] = call.params[match[0]]
    volumes = [disk for disk in disks.values() if not disk.keys() & {"VirtualName", "NoDevice"}]
    if volumes and all(disk["DeviceName"] not in (ROOT_DEVICE, "/dev/sda1") for disk in volumes):
        root = {"DeviceName": ROOT_DEVICE, "Ebs.DeleteOnTermination": "true"}
        volumes.insert(0, root)
    params = {}
    for number, disk in enumerate(volumes, 1):
        # moto loses the IOPS of a launch's disk, and then refuses a type that needs them.
        if "Ebs.Iops" in disk:
            disk.pop("Ebs.VolumeType", None)
        for key, value in ({"Ebs.VolumeSize": str(images.ROOT_GB)} | disk).items():
            params[f"BlockDeviceMapping.{number}.{key}"] = value
    return call.without(*(match[0] for match in found)).plus(**params)
