"""The actions that move a server from one state to another."""

from typing import TYPE_CHECKING, Any

from testbed.openstack import backend
from testbed.openstack.stand_in.nova.server import Server
from testbed.openstack.stand_in.service import Ask, Refusal, closed, route
from testbed.openstack.wire import Reply

if TYPE_CHECKING:
    from testbed.openstack.stand_in.nova import Nova

# For each action: the states that allow it, the task that it shows, and the state that it ends in.
MOVES = {
    "os-stop": (["active", "error"], "powering-off", "stopped"),
    "os-start": (["stopped"], "powering-on", "active"),
    "pause": (["active"], "pausing", "paused"),
    "unpause": (["paused"], "unpausing", "active"),
    "suspend": (["active"], "suspending", "suspended"),
    "resume": (["suspended"], "resuming", "active"),
    "shelve": (["active", "stopped", "paused", "suspended"], "shelving", "shelved_offloaded"),
    "unshelve": (["shelved_offloaded"], "unshelving", "active"),
}


class Actions:
    def __init__(self, nova: "Nova") -> None:
        self._nova = nova

    @route("POST /servers/*/action")
    def act(self, ask: Ask, id: str) -> Reply:
        ask.check({"type": "object", "minProperties": 1, "maxProperties": 1})
        server, [(verb, argument)] = self._nova.servers.find(ask, id), ask.body.items()
        match verb:
            case _ if verb in MOVES:
                states, task, state = MOVES[verb]
                server.require(verb.removeprefix("os-"), *states)
                self._begin(server, task, state=state, powered=state == "active")
            case "lock" | "unlock":
                server.locked = verb == "lock"
            case "os-getConsoleOutput":
                return Reply.of(200, {"output": "FAKE CONSOLE OUTPUT\nANOTHER\nLAST LINE"})
            case "forceDelete":
                self._nova.servers.delete(ask, id)
            case "reboot":
                ask.check(closed(reboot=closed("type", type={"enum": ["SOFT", "HARD"]})))
                hard = argument["type"] == "HARD"
                server.require("reboot", "active", *["stopped"] * hard)
                self._begin(server, "rebooting" + "_hard" * hard, state="active", powered=True)
            case "resize":
                ask.check(closed(resize=closed("flavorRef", flavorRef={})))
                self._resize(server, argument["flavorRef"])
            case "confirmResize":
                self._end_resize(server, verb, None)
                return Reply(204)
            case "revertResize":
                self._end_resize(server, verb, "resize_reverting", flavor=server.old_flavor)
            case "os-resetState":
                ask.require_admin()
                server.state, server.task = argument["state"], None
            case _:
                raise Refusal(501, f"The stand-in has no action {verb}")
        return Reply(202)

    def _resize(self, server: Server, flavor_id: object) -> None:
        server.require("resize", "active", "stopped")
        if str(flavor_id) not in (each["id"] for each in self._nova.flavors):
            raise Refusal(400, "Invalid flavorRef provided.")
        old, new = server.flavor, self._nova.flavor(flavor_id)
        if new is old:
            raise Refusal(400, "When resizing, instances must change flavor!")
        more = {"cores": new["vcpus"] - old["vcpus"], "ram": new["ram"] - old["ram"]}
        self._nova.reserve(server.owner.project_id, **more)
        if new["name"] == backend.IMPOSSIBLE_FLAVOR:
            # Accepted, and then given up with no fault on the server.
            self._begin(server, "resize_prep")
        else:
            self._begin(server, "resize_prep", state="resized", flavor=new, old_flavor=old)

    def _end_resize(self, server: Server, verb: str, task: str | None, **outcome: Any) -> None:
        server.require(verb, "resized")
        # A confirmation that is under way shows neither in the status nor in the task.
        if not server.old_flavor:
            raise Refusal(400, "Instance has not been resized.")
        server.old_flavor = None
        self._begin(server, task, state="active" if server.powered else "stopped", **outcome)

    def _begin(self, server: Server, task: str | None, **outcome: Any) -> None:
        def finish() -> None:
            if server.task == task:
                vars(server).update(outcome, task=None)

        server.task = task
        self._nova.world.later(finish)
