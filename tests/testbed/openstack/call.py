"""A request to the proxy, named as a plugin's grant names it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from testbed.openstack.wire import Request

# Cinder's version is followed by the project.
VERSION = re.compile(r"^/v\d[.\d]*(/[0-9a-f]{32}(?=/|$))?")
# Collections and IDs take turns in a path, but for these.
NOT_IDS = ("detail", "tokens", "catalog")


@dataclass(frozen=True)
class Call:
    service: str
    method: str
    # With no version and no project.
    path: str
    query: dict[str, str]
    body: Any
    headers: dict[str, str] = field(repr=False)

    @staticmethod
    def of(service: str, request: Request) -> "Call":
        url = urlsplit(request.target)
        try:
            body = json.loads(request.body)
        except ValueError:
            body = None
        path = VERSION.sub("", url.path).rstrip("/") or "/"
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        return Call(service, request.method, path, query, body, request.headers)

    @property
    def action(self) -> str:
        parts = self.path.split("/")[1:]
        shape = ("*" if n % 2 and part not in NOT_IDS else part for n, part in enumerate(parts))
        verbs = list(self.body) if parts[-1] == "action" and isinstance(self.body, dict) else []
        return " ".join([self.method, "/" + "/".join(shape), *verbs])

    @property
    def mutates(self) -> bool:
        only_asks = self.path == "/auth/tokens" or self.action.endswith("os-getConsoleOutput")
        return self.method not in ("GET", "HEAD") and not only_asks
