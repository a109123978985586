"""A blocking HTTP client, for the hosts and clouds that the plugin was granted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from json import loads

from . import host
from .failure import Failure, Kind
from .schema import Json, to_json

_KINDS: dict[Kind, tuple[int, ...]] = {
    "invalid": (400, 422),
    "denied": (401, 403),
    "not-found": (404, 410),
    "conflict": (409, 423),
    "throttled": (429,),
    "transient": (408, 500, 502, 503, 504),
}


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case, and the values of a repeated one are joined with commas."""

    def success(self) -> "Response":
        """Turns any status but 2xx into a failure of the kind that it stands for."""
        if 200 <= self.status < 300:
            return self
        detail = self.body[:2048].decode(errors="replace")
        for kind, statuses in _KINDS.items():
            if self.status in statuses:
                raise Failure(kind, f"the server answered {self.status}", detail=detail)
        raise Failure("fatal", f"the server answered {self.status}", detail=detail)

    def json(self) -> Json:
        try:
            return loads(self.body)
        except ValueError as error:
            raise Failure("fatal", f"the server's answer is not JSON: {error}") from None


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes = b"",
    json: Json = None,
) -> Response:
    """Fails only if there is no response. See `Response.success`."""
    fields = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        fields.setdefault("content-type", "application/json")
        body = to_json(json).encode()
    return host.current().send(Request(method, url, fields, body))
