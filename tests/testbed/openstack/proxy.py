"""What happens to a call between the product and a backend.

Each service is under a path of its own, such as `/compute`, on the proxy's one port.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode, urlsplit

from testbed.faults import Schedule, Traffic
from testbed.openstack.call import Call
from testbed.openstack.errors import error_reply
from testbed.openstack.session import Session
from testbed.openstack.wire import Reply, Request, Server, send

LISTS = re.compile(
    r"GET /(servers|flavors|images|volumes|networks|subnets|routers|ports|floatingips"
    r"|security-groups|security-group-rules)(/detail)?"
)


@dataclass(slots=True)
class Behaviour:
    """A test may change this at any moment."""

    # The most items in one page of a list, or None to leave it to the client and the backend.
    page_size: int | None = None


@dataclass(frozen=True)
class Failure:
    code: str
    message: str
    status: int


class Proxy(Traffic[Call, Failure]):
    def __init__(self, urls: dict[str, str], admin: Session, behaviour: Behaviour) -> None:
        super().__init__()
        self.accepted: list[tuple[Call, Reply]] = []
        self.tokens: list[str] = []
        self.expiries: Schedule[bool] = Schedule()
        # Called after the backend has answered, and before the client hears.
        self.listeners: list[Callable[[Call, Reply], None]] = []
        self._admin = admin
        self._behaviour = behaviour
        self._origins = {name: f"http://{urlsplit(url).netloc}" for name, url in urls.items()}
        self.server = Server(self._answer)

    def _answer(self, outer: Request) -> Reply | None:
        service, rest = re.findall(r"^/([^/?]*)/?(.*)", outer.target)[0]
        if service not in self._origins:
            return Reply(404)
        request = replace(outer, target=f"/{rest}")
        call = Call.of(service, request)
        with self.lock:
            self.log.append(call)
            if service != "identity" and self.expiries.take(call):
                self._revoke_tokens()
            if failure := self.errors.take(call):
                return error_reply(service, failure.status, failure.message, failure.code)
        reply = send(self._origins[service], self._paged(call, request))
        if call.mutates and reply.ok:
            self.accepted.append((call, reply))
        for listener in self.listeners:
            listener(call, reply)
        with self.lock:
            if call.action == "POST /auth/tokens" and reply.ok:
                self.tokens.append(reply.headers["x-subject-token"])
            hold = self.holds.take(call) if reply.ok else None
        return self._readdressed(reply) if hold is None or hold.keep(call) else None

    def _revoke_tokens(self) -> None:
        for token in self.tokens:
            subject = {"x-subject-token": token}
            reply = self._admin.request("identity", "DELETE", "/auth/tokens", headers=subject)
            assert reply.status in (204, 404), reply

    def _paged(self, call: Call, request: Request) -> Request:
        size = self._behaviour.page_size
        if size is None or not LISTS.fullmatch(call.action):
            return request
        url = urlsplit(request.target)
        query = [each for each in parse_qsl(url.query, True) if each[0] != "limit"]
        query.append(("limit", str(min(size, int(call.query.get("limit", size))))))
        return replace(request, target=f"{url.path}?{urlencode(query)}")

    def _readdressed(self, reply: Reply) -> Reply:
        """The catalogue and every link lead back to the proxy."""
        ours = {origin: f"{self.server.url}/{name}" for name, origin in self._origins.items()}

        def readdress(text: str) -> str:
            return re.sub(r"http://127\.0\.0\.1:\d+", lambda m: ours.get(m[0], m[0]), text)

        headers = {name: readdress(value) for name, value in reply.headers.items()}
        return Reply(reply.status, headers, readdress(reply.body.decode()).encode())
