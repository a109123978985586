"""Plays the guest software of machines that never boot, by sending the signals that it would."""

import email
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress

import requests

from testbed.machines.spec import MachineSpec

# No template of the corpus waits for more from one machine.
SIGNALS_EACH = 5


class Guests:
    def __init__(self, callback_url: str) -> None:
        self._url = re.compile(rf"{re.escape(callback_url)}/[\w/.~%=-]+")
        self._machines: list[MachineSpec] = []
        self.signalled: set[tuple[str, str]] = set()

    def follow(self, machines: list[MachineSpec]) -> None:
        self._machines = machines

    def signal(self) -> None:
        """Each running machine reports success, once, to each signal URL that it was given."""
        for machine in (each for each in self._machines if each.running):
            urls = {url for text in _parts(machine.user_data) for url in self._url.findall(text)}
            for url in urls - {url for id, url in self.signalled if id == machine.id}:
                for id in [machine.id, *(f"{machine.id}-{n}" for n in range(1, SIGNALS_EACH))]:
                    body = {"Status": "SUCCESS", "UniqueId": id, "Data": "done"}
                    # The run ends, and stops listening, once it has all the signals that it needs.
                    with suppress(requests.ConnectionError):
                        requests.put(url, json=body, timeout=60).raise_for_status()
                self.signalled.add((machine.id, url))


def _parts(content: bytes) -> Iterator[str]:
    """The text of user data, out of any MIME and gzip."""
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    message = email.message_from_bytes(content)
    if not message.is_multipart():
        yield content.decode(errors="replace")
        return
    for part in message.walk():
        if isinstance(payload := part.get_payload(decode=True), bytes):
            yield from _parts(payload)
