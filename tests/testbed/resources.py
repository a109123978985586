"""Short ways to write resources. `keys` holds those beside `with`, such as `after`."""

from pathlib import Path
from typing import Any

from testbed.addresses import HOST

Json = dict[str, Any]


def ref(expression: str) -> str:
    return "${{ " + expression + " }}"


def value(content: Any, **keys: Any) -> Json:
    return {"type": "value", "with": {"value": content}, **keys}


def instance(*firewalls: str, **config: Any) -> Json:
    guarded = {"firewalls": [ref(f"{name}.id") for name in firewalls]} if firewalls else {}
    return {"type": "instance", "with": {"image": "debian-12", **guarded, **config}}


def firewall(*ports: int, **config: Any) -> Json:
    return {"type": "firewall", "with": {"ingress": [{"port": port} for port in ports], **config}}


def ssh_firewall(**config: Any) -> Json:
    """Lets in SSH from the tests alone, so that it gives no warning."""
    return firewall(ingress=[{"port": 22, "cidr": f"{HOST}/32"}], **config)


def address(leads_to: str | None = None) -> Json:
    return {"type": "address", "with": {"instance": ref(f"{leads_to}.id")} if leads_to else {}}


def script(on: str = "host", env: Json | None = None, **steps: str) -> Json:
    inline = {step: {"inline": text} for step, text in steps.items()}
    return {"type": "script", "on": on, "with": {**inline, "env": env or {}}}


class Trace:
    """A file in which scripts on `local` machines note that they ran."""

    def __init__(self, file: Path) -> None:
        self._file = file
        file.touch()

    def note(self, text: str) -> str:
        return f"echo \"{text}\" >>'{self._file}'\n"

    def script(self, name: str, on: str = "host", env: Json | None = None, **more: str) -> Json:
        """A script whose every step notes `NAME STEP`, and then runs its entry in `more`."""
        steps = ("create", "configure", "start", "stop", "delete")
        texts = {step: self.note(f"{name} {step}") + more.get(step, "") for step in steps}
        return script(on, env, **texts)

    @property
    def lines(self) -> list[str]:
        return self._file.read_text().splitlines()

    def take(self) -> list[str]:
        """The lines since the last time."""
        lines = self.lines
        self._file.write_text("")
        return lines
