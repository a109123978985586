"""What happens to a call between the client and moto."""

from collections.abc import Callable

from testbed.ec2 import paging, refusals, shorthand
from testbed.ec2.behaviour import Behaviour
from testbed.ec2.lag import Lag
from testbed.ec2.nat import NatGateways
from testbed.ec2.profiles import Profiles
from testbed.ec2.query import Call, Ec2Error, Reply
from testbed.ec2.simulator import Simulator
from testbed.ec2.tokens import ClientTokens
from testbed.ec2.transitions import Transitions
from testbed.ec2.volumes import Volumes
from testbed.faults import Traffic

# Calls under this key are the test's own. They are not logged, and meet no fault, lag or paging.
INSPECTOR_KEY = "AKIATESTBEDINSPECTOR"


class Proxy(Traffic[Call, Ec2Error]):
    """It holds the lock for the whole of a call, since threads cannot share moto."""

    def __init__(self, behaviour: Behaviour) -> None:
        super().__init__()
        self.behaviour = behaviour
        self.simulator = Simulator()
        self.transitions = Transitions(self.simulator, behaviour)
        self.dry_runs: list[Call] = []
        # Called under the lock after each change, and before the reply to it is sent.
        self.listeners: list[Callable[[], None]] = []
        self._tokens = ClientTokens()
        self._lag = Lag()
        self._volumes = Volumes(self.simulator, behaviour)
        self._nat_gateways = NatGateways(self.simulator, behaviour)
        self._profiles = Profiles(behaviour)

    def answer(self, call: Call) -> Reply | None:
        """The reply, or None to hang up without one."""
        with self.lock:
            self.tick()
            try:
                if call.access_key == INSPECTOR_KEY:
                    return self._act(call)
                reply = self._answer_client(call)
            except Ec2Error as error:
                return error.reply
            hold = self.holds.take(call) if reply.ok else None
        return reply if hold is None or hold.keep(call) else None

    def tick(self) -> None:
        with self.lock:
            self._volumes.settle()
            self._nat_gateways.settle()
            self._profiles.settle()
            if self.transitions.settle():
                self._announce()

    def _answer_client(self, call: Call) -> Reply:
        (self.dry_runs if call.is_dry_run else self.log).append(call)
        if call.action in self.behaviour.denied:
            message = "You are not authorized to perform this operation."
            raise Ec2Error("UnauthorizedOperation", message, 403)
        call = shorthand.written_out(call)
        if call.is_dry_run:
            refusals.check(call, self.simulator.region(call.region), self.behaviour)
            message = "Request would have succeeded, but DryRun flag is set."
            raise Ec2Error("DryRunOperation", message, 412)
        if error := self.errors.take(call):
            return error.reply
        if call.service != "ec2":
            return self._act(call)
        self._lag.check(call)
        reply = paging.page(
            call, self.behaviour, lambda whole: self._lag.conceal(whole, self._act(whole))
        )
        self._lag.note(call, reply, self.behaviour.lag)
        return reply

    def _act(self, call: Call) -> Reply:
        if call.service != "ec2":
            reply = self.simulator.send(call)
            if reply.ok:
                self._profiles.note(call)
            return reply
        if self.behaviour.honour_client_tokens:
            return self._tokens.send(call, self._send)
        return self._send(call)

    def _send(self, call: Call) -> Reply:
        refusals.check(call, self.simulator.region(call.region), self.behaviour)
        reply = self._nat_gateways.send(
            call, lambda it: self._volumes.send(it, self.transitions.send)
        )
        if call.mutates:
            self._announce()
        return reply

    def _announce(self) -> None:
        for listener in self.listeners:
            listener()
