"""The states that an instance passes through, which moto skips."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.query import Call, Reply
from testbed.ec2.routing import release_interfaces
from testbed.ec2.simulator import Simulator

CODES = {
    "pending": 0,
    "running": 16,
    "shutting-down": 32,
    "terminated": 48,
    "stopping": 64,
    "stopped": 80,
}


@dataclass(frozen=True)
class Transition:
    instance: Any
    passing: str
    final: str
    ends: float


class Transitions:
    def __init__(self, simulator: Simulator, behaviour: Behaviour) -> None:
        self.reboots: Counter[str] = Counter()
        self._simulator = simulator
        self._behaviour = behaviour
        self._under_way: dict[str, Transition] = {}

    def send(self, call: Call) -> Reply:
        """Passes the call to moto, then holds back each instance whose state it changed."""
        if not call.mutates:
            return self._simulator.send(call)
        before = {instance.id: instance.state for instance in self._simulator.instances()}
        reply = self._simulator.send(call)
        for instance in self._simulator.instances():
            if instance.state != before.get(instance.id):
                self._begin(instance)
        if reply.ok and call.action == "RebootInstances":
            self.reboots.update(call.members("InstanceId"))
        return reply

    def settle(self) -> bool:
        """Ends the transitions that are due, and says whether there were any."""
        due = [each for each in self._under_way.values() if each.ends <= time.monotonic()]
        for transition in due:
            _set_state(transition.instance, transition.final)
            del self._under_way[transition.instance.id]
        return bool(due)

    def _begin(self, instance: Any) -> None:
        passing, seconds = {
            "running": ("pending", self._behaviour.pending),
            "stopped": ("stopping", self._behaviour.stopping),
            "terminated": ("shutting-down", self._behaviour.shutting_down),
        }[instance.state]
        transition = self._under_way.pop(instance.id, None)
        # Asking again for what is under way does not restart the clock.
        if not transition or transition.final != instance.state:
            transition = Transition(instance, passing, instance.state, time.monotonic() + seconds)
        if transition.ends > time.monotonic():
            self._under_way[instance.id] = transition
            _set_state(instance, transition.passing)
        else:
            _set_state(instance, transition.final)


def _set_state(instance: Any, name: str) -> None:
    instance.instance_state.name = name
    instance.instance_state.code = CODES[name]
    if name == "terminated":
        release_interfaces(instance)
