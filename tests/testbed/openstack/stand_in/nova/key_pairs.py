"""Key pairs, which belong to a user and not to a project."""

import base64
import hashlib
from collections import defaultdict
from typing import TYPE_CHECKING

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from testbed.openstack.stand_in.service import Ask, Refusal, closed, route, text
from testbed.openstack.wire import Json, Reply

if TYPE_CHECKING:
    from testbed.openstack.stand_in.nova import Nova


class KeyPairs:
    def __init__(self, nova: "Nova") -> None:
        self.of_user: dict[str, dict[str, Json]] = defaultdict(dict)
        self._nova = nova

    @route("POST /os-keypairs")
    def create(self, ask: Ask) -> Reply:
        fields = {"name": text(shortest=1), "public_key": {"type": "string"}}
        typed = {"type": {"const": "ssh"}} if ask.minor >= 2 else {}
        ask.check(closed("keypair", keypair=closed(*fields, **fields, **typed)))
        name, key = (ask.body["keypair"][each] for each in fields)
        allowed = "_- @." if ask.minor >= 92 else "_- "
        if not all(c.isascii() and (c.isalnum() or c in allowed) for c in name):
            raise Refusal(400, "An invalid 'name' value was provided.")
        own = self.of_user[ask.token.user_id]
        if 0 <= self._nova.quotas.limits[ask.token.project_id]["key_pairs"] <= len(own):
            raise Refusal(403, "Quota exceeded, too many key pairs.")
        try:
            load_ssh_public_key(key.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint") from None
        if name in own:
            raise Refusal(409, f"Key pair '{name}' already exists.")
        fingerprint = hashlib.md5(base64.b64decode(key.split()[1])).digest().hex(":")
        own[name] = {"name": name, "public_key": key, "fingerprint": fingerprint, "type": "ssh"}
        return Reply.of(201 if ask.minor >= 2 else 200, self.show(ask, name))

    @route("GET /os-keypairs")
    def index(self, ask: Ask) -> Json:
        own = [pair for _, pair in sorted(self.of_user[ask.token.user_id].items())]
        return ask.listing("keypairs", own, lambda pair: {"keypair": pair}, key="name")

    @route("GET /os-keypairs/*")
    def show(self, ask: Ask, name: str) -> Json:
        user = ask.token.user_id
        if name not in self.of_user[user]:
            raise Refusal(404, f"Keypair {name} not found for user {user}")
        return {"keypair": self.of_user[user][name] | {"user_id": user}}

    @route("DELETE /os-keypairs/*")
    def delete(self, ask: Ask, name: str) -> Reply:
        self.show(ask, name)
        del self.of_user[ask.token.user_id][name]
        return Reply(204 if ask.minor >= 2 else 202)
