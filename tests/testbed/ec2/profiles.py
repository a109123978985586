"""IAM tells EC2 of an instance profile only a while after it has got its role."""

import time

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call


class Profiles:
    def __init__(self, behaviour: Behaviour) -> None:
        self._behaviour = behaviour
        self._due: dict[str, float] = {}

    def note(self, call: Call) -> None:
        name = call.params.get("InstanceProfileName", "")
        if call.action == "AddRoleToInstanceProfile":
            self._due[name] = time.monotonic() + self._behaviour.profile_lag
        elif call.action == "RemoveRoleFromInstanceProfile":
            self._due.pop(name, None)
            self._behaviour.instance_profiles.discard(name)

    def settle(self) -> None:
        for name in [name for name, due in self._due.items() if due <= time.monotonic()]:
            self._behaviour.instance_profiles.add(name)
            del self._due[name]
