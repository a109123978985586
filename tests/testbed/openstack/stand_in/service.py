"""What the services have in common: routes, tokens, refusals, pages and work that takes time."""

import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import jsonschema_rs

from testbed.openstack.errors import error_reply
from testbed.openstack.wire import Json, Reply, Request

Handler = TypeVar("Handler", bound=Callable[..., Any])
UNAUTHORIZED = "The request you have made requires authentication."


class Refusal(Exception):
    def __init__(self, status: int, message: str, kind: str = "") -> None:
        self.status, self.message, self.kind = status, message, kind


@dataclass(frozen=True)
class Token:
    user_id: str
    project_id: str
    admin: bool
    expires: float
    body: Json

    def sees(self, project_id: str) -> bool:
        return self.admin or project_id == self.project_id


@dataclass
class World:
    # How long each passing state lasts, and each token.
    seconds: float = 0.05
    token_seconds: float = 3600
    urls: dict[str, str] = field(default_factory=dict)
    tokens: dict[str, Token] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)
    _due: list[tuple[float, Callable[[], object]]] = field(default_factory=list)

    def later(self, work: Callable[[], object]) -> None:
        self._due.append((time.monotonic() + self.seconds, work))

    def catch_up(self) -> None:
        while self._due and self._due[0][0] <= time.monotonic():
            self._due.pop(0)[1]()

    def token(self, text: str) -> Token | None:
        token = self.tokens.get(text)
        return token if token and token.expires > time.time() else None


@dataclass
class Ask:
    """A request as a handler sees it."""

    url: str
    query: dict[str, list[str]]
    body: Any
    headers: dict[str, str]
    caller: Token | None
    # The part of the microversion after the dot.
    minor: int = 0

    @property
    def token(self) -> Token:
        if not self.caller:
            raise Refusal(401, UNAUTHORIZED)
        return self.caller

    def get(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]

    def require_admin(self) -> None:
        if not self.token.admin:
            raise Refusal(403, "Policy doesn't allow this to be performed.")

    def check(self, schema: Json) -> None:
        for error in jsonschema_rs.validator_for(schema).iter_errors(self.body):
            where = f"Invalid input for field/attribute {['body', *error.instance_path][-1]}."
            raise Refusal(400, f"{where} Value: {error.instance}. {error.message}")

    def page(self, items: list[Json], key: str = "id") -> tuple[list[Json], str | None]:
        """The items asked for, and the address of the next page if this one is full."""
        limit, marker = self.get("limit", "1000"), self.get("marker")
        if not limit.isdigit():
            raise Refusal(400, "limit param must be an integer")
        if marker:
            keys = [each[key] for each in items]
            if marker not in keys:
                raise Refusal(400, f"marker [{marker}] not found")
            items = items[keys.index(marker) + 1 :]
        size = int(limit) or 1000
        if len(items) < size:
            return items, None
        query = self.query | {"marker": [items[size - 1][key]]}
        return items[:size], f"{self.url}?{urlencode(query, doseq=True)}"

    def listing(
        self, name: str, items: list[Json], view: Callable[[Json], Json] = dict, key: str = "id"
    ) -> Json:
        items, following = self.page(items, key)
        links = {f"{name}_links": [{"rel": "next", "href": following}]} if following else {}
        return {name: [view(each) for each in items], **links}


def route(pattern: str, status: int = 200) -> Callable[[Handler], Handler]:
    """Each `*` in `METHOD /path` is an argument. The handler returns a body, or a whole reply."""

    def mark(handler: Handler) -> Handler:
        vars(handler).setdefault("routes", []).append((pattern, status))
        return handler

    return mark


class Service:
    type: str
    # What each path starts with.
    root: str
    # Its name in the microversion header, its major version and its highest minor one.
    microversions: tuple[str, int, int] | None = None

    def __init__(self, world: World) -> None:
        self.world = world
        self._routes: list[tuple[str, int, Callable[..., Any]]] = []
        self.mount(self)

    @property
    def url(self) -> str:
        return self.world.urls[self.type]

    def mount(self, part: object, prefix: str = "") -> None:
        for pattern, status, handler in _routes_of(part):
            regex = pattern.replace("*", "([^/]+)").replace(" ", f" {self.root}{prefix}")
            self._routes.append((regex, status, handler))
        # A fixed segment such as `detail` goes before an ID.
        self._routes.sort(key=lambda each: each[0].count("(["))

    def answer(self, request: Request) -> Reply:
        with self.world.lock:
            self.world.catch_up()
            try:
                return self._dispatch(request)
            except Refusal as refusal:
                return error_reply(self.type, refusal.status, refusal.message, refusal.kind)

    def admit(self, ask: Ask, path: str) -> None:
        """Refuses a caller that may not use this path."""
        if not ask.caller:
            raise Refusal(401, UNAUTHORIZED)

    def _dispatch(self, request: Request) -> Reply:
        url = urlsplit(request.target)
        caller = self.world.token(request.headers.get("x-auth-token", ""))
        query = parse_qs(url.query, keep_blank_values=True)
        ask = Ask(self.url + url.path, query, _body(request), request.headers, caller)
        self.admit(ask, url.path)
        ask.minor = self._minor(request.headers)
        for regex, status, handler in self._routes:
            if match := re.fullmatch(regex, f"{request.method} {url.path.rstrip('/')}"):
                content = handler(ask, *map(unquote, match.groups()))
                return content if isinstance(content, Reply) else Reply.of(status, content)
        # A 404 would pass for "no such object", and hide that the model lacks something.
        raise Refusal(501, f"The stand-in has no {request.method} {url.path}")

    def _minor(self, headers: dict[str, str]) -> int:
        if not self.microversions:
            return 0
        name, major, highest = self.microversions
        service, _, asked = headers.get("openstack-api-version", "").partition(" ")
        if service != name:
            asked = headers.get(f"x-openstack-{type(self).__name__.lower()}-api-version", "")
        if asked in ("", "latest"):
            return highest if asked else 0
        if not re.fullmatch(r"\d+\.\d+", asked):
            raise Refusal(400, f"API Version String {asked} is of invalid format.")
        asked_major, minor = map(int, asked.split("."))
        if asked_major != major or minor > highest:
            raise Refusal(406, f"Version {asked} is not supported by the API.")
        return minor


def _routes_of(part: object) -> Iterator[tuple[str, int, Callable[..., Any]]]:
    for name in dir(type(part)):
        for pattern, status in getattr(getattr(type(part), name), "routes", []):
            yield pattern, status, getattr(part, name)


def _body(request: Request) -> Any:
    if not request.body:
        return None
    if "json" not in request.headers.get("content-type", ""):
        raise Refusal(415, "Unsupported Content-Type")
    try:
        return json.loads(request.body)
    except ValueError:
        raise Refusal(400, "Malformed request body") from None


def closed(*required: str, **properties: Any) -> Json:
    """The schema of an object with no other properties."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def text(longest: int = 255, shortest: int = 0, nullable: bool = False) -> Json:
    kind = ["string", "null"] if nullable else "string"
    return {"type": kind, "minLength": shortest, "maxLength": longest}


def has_tags(tags: list[str], ask: Ask) -> bool:
    """Nova's and Neutron's four filters."""
    for name, test in (("tags", all), ("tags-any", any)):
        for prefix, wanted in (("", True), ("not-", False)):
            asked = ",".join(ask.query.get(prefix + name, []))
            if asked and test(tag in tags for tag in asked.split(",")) != wanted:
                return False
    return True


def new_id() -> str:
    return str(uuid.uuid4())


def timestamp(at: float | None = None) -> str:
    return datetime.fromtimestamp(at or time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
