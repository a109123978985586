"""What the corpus's HOT templates need from their user."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from testbed.addresses import FIXED
from testbed.authoring import CACHE
from testbed.corpus.cloudformation import KEY_NAME, public_key
from testbed.corpus.trial import Trial
from testbed.openstack.backend import FLAVORS, IMAGES

FAULTS: dict[str, dict[str, str]] = {}
BLOCKED: dict[str, str] = {}

# What a parameter with no default is given, where any word would not do.
VALUES: dict[str, Any] = {"lengths": "8,16", "index": 1, "metadata": {"tier": "node"}}


def targets(path: str) -> list[str]:
    return ["openstack"]


def prepare(trial: Trial) -> None:
    cloud = trial.cloud
    key_pair = {"name": KEY_NAME, "public_key": public_key()}
    cloud.api("compute", "POST", "/os-keypairs", {"keypair": key_pair})
    resources = trial.document["resources"].values()
    has_deployments = any(each["type"] == "OS::Heat::SoftwareDeployment" for each in resources)
    parameters = trial.document.get("parameters", {})
    for name, parameter in parameters.items():
        if name.endswith(("key_name", "ssh_key")):
            # With no key, a server takes the one that Mortise logs in with.
            trial.inputs[name] = "" if has_deployments else KEY_NAME
        elif "default" not in parameter:
            trial.inputs[name] = _value(name, cloud)

    def named(*keys: str) -> set[str]:
        written = [each.get("properties", {}).get(key) for each in resources for key in keys]
        defaults = {name: each.get("default") for name, each in parameters.items()}
        values = (defaults[it["get_param"]] if isinstance(it, dict) else it for it in written)
        return {value for value in values if value}

    trial.settings["images"] = dict.fromkeys(named("image", "ImageId") - {*IMAGES}, "debian-12")
    trial.settings["sizes"] = dict.fromkeys(named("flavor") - {*FLAVORS}, "m1.small")
    if has_deployments:
        rule = {"direction": "ingress", "protocol": "tcp", "port_range_min": 22}
        rule |= {"port_range_max": 22, "security_group_id": _default_group(cloud)}
        cloud.api("network", "POST", "/security-group-rules", {"security_group_rule": rule})
        machines = trial.machines()
        if "ec2-user" in trial.file.read_text():
            machines.add_layer(str(_with_ec2_user(trial.file.parent.parent / "image")))


def _with_ec2_user(layer: Path) -> Path:
    """An image that has that user, and whose SSH client finds its neighbours by their names."""
    added = {
        "passwd": "ec2-user:x:2000:2000::/home/ec2-user:/bin/bash\n",
        "shadow": "ec2-user:*:20000::::::\n",
        "group": "ec2-user:x:2000:\n",
    }
    (layer / "etc/ssh/ssh_config.d").mkdir(parents=True)
    for name, line in added.items():
        (layer / "etc" / name).write_text((CACHE / "guest/etc" / name).read_text() + line)
    neighbours = (str(address) for address in islice(FIXED.hosts(), 256))
    hosts = (f"Host ip-{it.replace('.', '-')}\n  HostName {it}\n" for it in neighbours)
    (layer / "etc/ssh/ssh_config.d/neighbours.conf").write_text("".join(hosts))
    (keys := layer / "home/ec2-user/.ssh").mkdir(parents=True)
    for folder in (keys, keys.parent):
        os.chown(folder, 2000, 2000)
    return layer


def _value(name: str, cloud: Any) -> Any:
    if name == "instance_id":
        return _server(cloud)
    by_word = {
        "image": "debian-12",
        "flavor": "m1.small",
        "public_net": cloud.public_network_id,
        "sub": cloud.subnet_id,
        "net": cloud.network_id,
        "security_group": "default",
    }
    fitting = (value for word, value in by_word.items() if word in name)
    return VALUES.get(name) or next(fitting, "example")


def _default_group(cloud: Any) -> str:
    [group] = cloud.api("network", "GET", "/security-groups?name=default")["security_groups"]
    return str(group["id"])


def _server(cloud: Any) -> str:
    server = {
        "name": "existing",
        "imageRef": cloud.image_id("debian-12"),
        "flavorRef": cloud.flavor_id("m1.small"),
        "networks": [{"uuid": cloud.network_id}],
    }
    id = cloud.api("compute", "POST", "/servers", {"server": server})["server"]["id"]
    cloud.await_status("compute", f"/servers/{id}", "ACTIVE")
    return str(id)
