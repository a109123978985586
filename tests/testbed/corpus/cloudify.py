"""What the public Cloudify blueprints need to go up: inputs, and scripts at their paths."""

import re

from testbed.corpus.trial import Trial

_BLUEPRINTS = [
    *(f"3.2/{name}" for name in ("aws-ec2", "local", "openstack", "singlehost")),
    *(f"3.4/{name}" for name in ("aws-ec2", "local", "openstack", "simple")),
]
FAULTS = {
    f"cloudify/{name}-blueprint.yaml": {"missing-file": "the corpus holds none of its scripts"}
    for name in _BLUEPRINTS
}
BLOCKED: dict[str, str] = {}

# Each fails unless those that Cloudify runs before it have left what it reads.
_SCRIPTS = {
    "install-mongo": "ctx instance runtime_properties root $PWD",
    "start-mongo": 'test -d "$(ctx instance runtime_properties root)"',
    "install-nodejs": "ctx instance runtime_properties binaries $PWD",
    "set-nodejs-root": (
        "ctx source instance runtime_properties nodejs "
        '"$(ctx target instance runtime_properties binaries)"'
    ),
    "install-nodecellar-app": 'test -d "$(ctx instance runtime_properties nodejs)"',
    "set-mongo-url": (
        'test "$(ctx target instance host_ip)" = "$MORTISE_ADDRESS"\n'
        'ctx source instance runtime_properties mongo_port "$(ctx target node properties port)"'
    ),
    "start-nodecellar-app": (
        'test "$(ctx instance runtime_properties mongo_port)" = 27017\n'
        "ctx instance runtime_properties pid $$"
    ),
    "stop-nodecellar-app": 'test "$(ctx instance runtime_properties pid)" -gt 0',
}


def targets(path: str) -> list[str]:
    return ["aws" if "aws" in path else "openstack" if "openstack" in path else "local"]


def prepare(trial: Trial) -> None:
    folder = trial.file.parent
    texts = "".join(each.read_text() for each in folder.rglob("*.yaml"))
    for path, name in re.findall(r"(scripts/\w+/([\w-]+)\.sh)", texts):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        body = _SCRIPTS.get(name, "")
        (folder / path).write_text(f"#!/bin/bash -e\nctx logger info {name}\n{body}\n")

    declared = trial.document.get("inputs", {})
    if "image" in declared:
        trial.machines()
        size = "size" if "size" in declared else "flavor"
        user = "admin" if trial.target == "aws" else "debian"
        trial.inputs |= {"image": "debian-12", size: "small", "agent_user": user}
    elif "agent_user" in declared:
        machines = trial.machines()
        host = machines.start_plain(user="deploy")
        trial.ssh["key_file"] = str(machines.key_file)
        trial.inputs |= {
            "host_ip": host.address,
            "agent_user": "deploy",
            "agent_private_key_path": str(machines.key_file),
        }
