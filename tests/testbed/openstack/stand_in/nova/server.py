"""One server's state."""

from dataclasses import dataclass, field

from testbed.openstack.stand_in.service import Refusal, Token, closed, new_id, text, timestamp
from testbed.openstack.wire import Json

NAME = text(shortest=1) | {"pattern": r"^\S(.*\S)?$"}
METADATA = closed() | {"patternProperties": {"^[a-zA-Z0-9-_:. ]{1,255}$": text()}}
TAGS = {"type": "array", "maxItems": 50, "items": text(60, 1) | {"pattern": "^[^,/]*$"}}

STATUSES = {
    "building": "BUILD",
    "active": "ACTIVE",
    "stopped": "SHUTOFF",
    "resized": "VERIFY_RESIZE",
    "error": "ERROR",
    "paused": "PAUSED",
    "suspended": "SUSPENDED",
    "shelved_offloaded": "SHELVED_OFFLOADED",
}
TASK_STATUSES = {
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
    "rebooting": "REBOOT",
    "rebooting_hard": "HARD_REBOOT",
}


@dataclass
class Server:
    owner: Token
    name: str
    flavor: Json
    # Empty if it boots from a volume.
    image_id: str
    key_name: str | None
    user_data: str | None
    description: str | None
    metadata: dict[str, str]
    tags: list[str]
    id: str = field(default_factory=new_id)
    created: str = field(default_factory=timestamp)
    state: str = "building"
    task: str | None = "scheduling"
    powered: bool = False
    locked: bool = False
    fault: str = ""
    # Set until a resize is confirmed.
    old_flavor: Json | None = None
    # The ports that Nova made, and so deletes.
    own_ports: list[str] = field(default_factory=list)
    # By volume.
    attachments: dict[str, Json] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return TASK_STATUSES.get(self.task or "", STATUSES[self.state])

    def require_unlocked(self) -> None:
        if self.locked:
            raise Refusal(409, f"Instance {self.id} is locked")

    def require(self, action: str, *states: str, idle: bool = True) -> None:
        self.require_unlocked()
        refusal = f"Cannot '{action}' instance {self.id} while it is in"
        if self.state not in states:
            raise Refusal(409, f"{refusal} vm_state {self.state}")
        if idle and self.task:
            raise Refusal(409, f"{refusal} task_state {self.task}")
