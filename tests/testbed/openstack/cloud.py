"""A test's handle on a project of its own in OpenStack."""

from collections.abc import Callable, Mapping
from typing import Any

from testbed.faults import ANY, BaseCloud
from testbed.machines.spec import MachineSpec
from testbed.openstack.backend import REGION, Backend
from testbed.openstack.call import Call
from testbed.openstack.census import Census
from testbed.openstack.project import Project, password_env
from testbed.openstack.proxy import Behaviour, Failure, Proxy
from testbed.openstack.session import Session
from testbed.openstack.watch import Watch
from testbed.openstack.wire import Json, Reply
from testbed.waiting import wait_for


class Cloud(BaseCloud[Call, Failure]):
    throttling = ("TooManyRequests", 429)
    region = REGION

    def __init__(self, backend: Backend) -> None:
        self.behaviour = Behaviour()
        self.project = project = Project(backend.urls["identity"].removesuffix("/v3") + "/v3")
        self.project_id, self.project_name = project.id, project.name
        self.user_id, self.username, self.password = project.user_id, project.name, project.password
        self.network_id, self.subnet_id = project.network_id, project.subnet_id
        self.router_id, self.public_network_id = project.router_id, project.public_network_id
        self._proxy = Proxy(backend.urls, project.admin, self.behaviour)
        super().__init__(self._proxy)
        self._watches: list[Watch] = []
        self._services: list[str] = []
        self.url = self._proxy.server.url
        self.auth_url = f"{self.url}/identity/v3"

    @property
    def env(self) -> dict[str, str]:
        return password_env(self.auth_url, self.username, self.password)

    def application_credential(self) -> dict[str, str]:
        """The variables for a new one, to use in place of `env`."""
        path = f"/users/{self.user_id}/application_credentials"
        name = f"credential-{len(self.project.user.all('identity', path))}"
        made = self.project.user.make("identity", path, "application_credential", name=name)
        return {
            "OS_AUTH_TYPE": "v3applicationcredential",
            "OS_AUTH_URL": self.auth_url,
            "OS_REGION_NAME": self.region,
            "OS_APPLICATION_CREDENTIAL_ID": made["id"],
            "OS_APPLICATION_CREDENTIAL_SECRET": made["secret"],
        }

    def api(
        self,
        service: str,
        method: str,
        path: str,
        json: Any = None,
        *,
        admin: bool = False,
        version: str | None = None,
    ) -> Any:
        """A call for the test's own use: it meets no fault, and is not counted."""
        session = self.project.admin if admin else self.project.user
        path = path.replace("~project", self.project_id)
        content = session.api(service, method, path, json, version=version)
        for watch in self._watches:
            watch.note(Call(service, method, path.partition("?")[0], {}, json, {}), content)
        return content

    def add_to_catalogue(self, kind: str, url: str) -> None:
        """A service's public endpoint, until the test ends."""
        admin = self.project.admin
        id = admin.make("identity", "/services", "service", type=kind, name=kind)["id"]
        self._services.append(id)
        where = {"interface": "public", "region_id": REGION, "url": url}
        admin.make("identity", "/endpoints", "endpoint", service_id=id, **where)

    def client(self, env: Mapping[str, str] | None = None) -> Session:
        """A client that is treated as the product is."""
        return Session(env or self.env)

    def await_status(self, service: str, path: str, status: str) -> Json:
        def probe() -> Json | None:
            [found] = self.api(service, "GET", path).values()
            settled = found["status"] == status and not found.get("OS-EXT-STS:task_state")
            return dict(found) if settled else None

        return wait_for(probe, f"{path} to be {status}", 120)

    def await_gone(self, service: str, path: str) -> None:
        user = self.project.user
        wait_for(lambda: user.request(service, "GET", path).status == 404, f"{path} to go", 120)

    def image_id(self, name: str) -> str:
        [image] = self.project.user.all("image", f"/images?name={name}")
        return str(image["id"])

    def flavor_id(self, name: str) -> str:
        flavors = self.project.user.all("compute", "/flavors")
        return str({each["name"]: each["id"] for each in flavors}[name])

    def set_quota(self, service: str, **limits: int) -> None:
        """A limit may be less than is in use."""
        path, key = ("quotas", "quota") if service == "network" else ("os-quota-sets", "quota_set")
        forced = {"force": True} if service == "compute" else {}
        self.api(service, "PUT", f"/{path}/~project", {key: limits | forced}, admin=True)

    def census(self) -> Census:
        return self.project.census()

    @property
    def accepted(self) -> list[tuple[Call, Reply]]:
        """Every change that the backend took, with its reply, whether or not that arrived."""
        return self._proxy.accepted

    @property
    def tokens(self) -> list[str]:
        """Every token that was issued through the proxy."""
        return self._proxy.tokens

    def expire_tokens(self, *, after: int = 0) -> None:
        """Has Keystone revoke `tokens`, once the other services have had `after` more calls."""
        self._proxy.expiries.add(True, ANY, after, 1)

    def clear_faults(self) -> None:
        super().clear_faults()
        self._proxy.expiries.clear()

    def watch(self, listener: Callable[[list[MachineSpec]], None]) -> None:
        """Tells `listener` of every live server after each change, before the client hears."""
        watch = Watch(self.project, listener)
        self._watches.append(watch)
        self._proxy.listeners.append(
            lambda call, reply: watch.note(call, reply.json) if reply.ok else None
        )

    def close(self) -> None:
        self.clear_faults()
        for watch in self._watches:
            watch.close()
        for id in self._services:
            self.project.admin.api("identity", "DELETE", f"/services/{id}")
        self._proxy.server.close()

    def _error(self, code: str, message: str, status: int) -> Failure:
        return Failure(code, message, status)
