"""moto, in this process. It keeps its state in globals, so one test has it at a time."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from ipaddress import IPv4Address
from operator import attrgetter
from typing import Any
from urllib.parse import urlencode

from testbed import addresses
from testbed.ec2 import images, routing
from testbed.ec2.query import Call, Reply

ACCOUNT = "123456789012"
PROFILE = ("IamInstanceProfile.Name", "IamInstanceProfile.Arn")


class Simulator:
    def __init__(self) -> None:
        self._backends = _load_moto()
        self._backends.reset()
        # Importing IAM takes seconds, so nothing looks at it until a call has gone there.
        self.has_iam = False
        if iam := sys.modules.get("moto.iam.models"):
            iam.iam_backends.reset()

    def send(self, call: Call) -> Reply:
        self.has_iam |= call.service == "iam"
        # moto reads only the region from this header.
        scope = f"{call.access_key}/20250101/{call.region}/{call.service}/aws4_request"
        # moto would ask its own IAM for the profile, and importing that takes seconds.
        params = call.without(*PROFILE).params
        response = _client(call.service).post(
            "/",
            data=urlencode(_portless_rules(params) | params),
            content_type="application/x-www-form-urlencoded",
            headers={"Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, Signature=0"},
        )
        if call.mutates and call.service == "ec2":
            if response.status_code == 200:
                routing.mend(call, self.region(call.region))
            _mend_launches(self.region(call.region), call)
            _mend_groups(self.region(call.region))
            _mend_addresses(self.region(call.region))
        return Reply(response.status_code, response.get_data())

    def region(self, name: str) -> Any:
        return self._backends[ACCOUNT][name]

    def instances(self) -> Iterator[Any]:
        """Every instance, in the regions that have been used."""
        for backend in list(dict.values(self._backends[ACCOUNT])):
            yield from backend.all_instances()


@cache
def _load_moto() -> Any:
    # moto reads these as it is imported.
    os.environ["MOTO_AMIS_PATH"] = str(images.CATALOGUE)
    os.environ["MOTO_ACCOUNT_ID"] = ACCOUNT
    os.environ["MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION"] = "true"
    from moto.ec2 import models

    # moto draws addresses at random, so they can collide. Its elastic ones are in 127.0.0.0/8,
    # where they would reach the tests and not a machine.
    models.elastic_ip_addresses.random_ip = addresses.pool(addresses.ELASTIC).__next__
    automatic = addresses.pool(addresses.AUTOMATIC)
    models.elastic_network_interfaces.random_public_ip = automatic.__next__
    models.instances.random_private_ip = addresses.pool(addresses.PRIVATE).__next__
    # Telling EventBridge would import it, which takes seconds.
    models.instances.events_send_notification = lambda **_: None
    # Making the account's key for encrypted volumes would import KMS.
    models.EC2Backend._create_default_encryption_key = lambda _: None
    models.amis.Ami.block_device_mappings = property(_root_mapping)
    # moto adds an instance's groups to all its interfaces, and leads each address to a first one.
    models.elastic_network_interfaces.NetworkInterface.group_set = property(
        attrgetter("_group_set")
    )
    models.elastic_ip_addresses.ElasticAddress.private_ip_address = property(_private_end)
    return models.ec2_backends


def _private_end(address: Any) -> Any:
    return address.eni and (getattr(address, "leads_to", None) or address.eni.private_ip_address)


def _root_mapping(image: Any) -> list[dict[str, Any]]:
    disk = {"VolumeSize": images.ROOT_GB, "VolumeType": "gp3", "DeleteOnTermination": True}
    return [{"DeviceName": image.root_device_name, "Ebs": disk}]


@cache
def _client(service: str) -> Any:
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.test import Client

    return Client(create_backend_app(service), use_cookies=False)


def _portless_rules(params: dict[str, str]) -> dict[str, str]:
    """EC2 needs no ports for a protocol that has none, such as 50, and moto needs -1."""
    return {
        f"{key.removesuffix('IpProtocol')}{port}": "-1"
        for key, protocol in params.items()
        if key.endswith("IpProtocol") and protocol not in ("-1", "tcp", "udp", "6", "17")
        for port in ("FromPort", "ToPort")
    }


def _mend_launches(backend: Any, call: Call) -> None:
    """A new instance keeps the key that it was launched with, and boots from its image's device."""
    for instance in backend.all_instances():
        if hasattr(instance, "launch_key"):
            continue
        key_pair = backend.key_pairs.get(instance.key_name)
        instance.launch_key = key_pair.public_key if key_pair else ""
        if name := call.params.get(PROFILE[0]):
            instance.iam_instance_profile = {
                "Arn": f"arn:aws:iam::{ACCOUNT}:instance-profile/{name}"
            }
        elif arn := call.params.get(PROFILE[1]):
            instance.iam_instance_profile = {"Arn": arn}
        if "BlockDeviceMapping.1.DeviceName" not in call.params:
            disks = instance.block_device_mapping
            disks[instance.root_device_name] = root = disks.pop("/dev/sda1")
            backend.volumes[root.volume_id].attachment.device = instance.root_device_name
        # moto cannot delete an interface whose address it did not take from the subnet.
        for interface in instance.nics.values():
            interface.delete_on_termination = False


def _mend_groups(backend: Any) -> None:
    """moto keeps one list of groups on an instance and another on its interface. EC2 has one."""
    for instance in backend.all_instances():
        interface = instance.nics[0]
        if interface.instance is not instance:
            continue
        groups = instance.security_groups or interface._group_set
        instance.security_groups = list(groups)
        interface._group_set = list(groups)


def _mend_addresses(backend: Any) -> None:
    """An elastic IP outlasts a stop, and leaves an instance when it moves or the instance ends."""
    held = {}
    for address in backend.addresses:
        if address.instance and address.instance.state in ("shutting-down", "terminated"):
            backend.disassociate_address(address=address.public_ip)
        elif address.eni:
            held[address.eni.id] = address.public_ip
    for instance in backend.all_instances():
        interface = instance.nics[0]
        if interface.id in held:
            interface.public_ip = held[interface.id]
        elif interface.public_ip and IPv4Address(interface.public_ip) in addresses.ELASTIC:
            interface.public_ip = None
            if instance.state in ("pending", "running"):
                interface.check_auto_public_ip()
