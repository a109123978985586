"""A small client, which signs in with `OS_*` variables and follows the catalogue."""

import json as encoding
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from testbed.openstack.call import VERSION
from testbed.openstack.wire import JSON, Json, Reply, Request, send

VERSIONS = {
    "identity": "/v3",
    "compute": "/v2.1",
    "network": "/v2.0",
    "image": "/v2",
    "block-storage": "/v3",
}
ALIASES = {"volumev3": "block-storage"}
MICROVERSION = "2.79"


class ApiError(Exception):
    def __init__(self, what: str, reply: Reply) -> None:
        super().__init__(f"{what}: {reply.status} {reply.body.decode(errors='replace')}")
        self.status = reply.status
        self.body = reply.json


class Session:
    """It never retries, and never signs in again."""

    def __init__(self, env: Mapping[str, str]) -> None:
        reply = _exchange("POST", f"{env['OS_AUTH_URL']}/auth/tokens", {}, {"auth": _auth(env)})
        if not reply.ok:
            raise ApiError("signing in", reply)
        self.token = reply.headers["x-subject-token"]
        self.grant: Json = reply.json["token"]
        self.endpoints: dict[str, str] = {
            ALIASES.get(service["type"], service["type"]): endpoint["url"].rstrip("/")
            for service in self.grant["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }

    def request(
        self,
        service: str,
        method: str,
        path: str,
        json: Any = None,
        *,
        version: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        base = self.endpoints[service]
        if not VERSION.search("/" + urlsplit(base).path.removeprefix(f"/{service}").lstrip("/")):
            base += VERSIONS[service]
        sent = {"x-auth-token": self.token, **(headers or {})}
        if service == "compute":
            sent["openstack-api-version"] = f"compute {version or MICROVERSION}"
        elif version:
            sent["openstack-api-version"] = f"volume {version}"
        url = base + path.replace("~project", self.grant["project"]["id"])
        return _exchange(method, url, sent, json)

    def api(
        self, service: str, method: str, path: str, json: Any = None, *, version: str | None = None
    ) -> Any:
        reply = self.request(service, method, path, json, version=version)
        if not reply.ok:
            raise ApiError(f"{method} {path}", reply)
        return reply.json

    def all(self, service: str, path: str) -> list[Json]:
        """The items of a list that fits in one page."""
        content = self.api(service, "GET", path)
        [items] = [v for k, v in content.items() if isinstance(v, list) and "links" not in k]
        return items

    def make(self, service: str, path: str, kind: str, **fields: Any) -> Json:
        made: Json = self.api(service, "POST", path, {kind: fields})[kind]
        return made


def _exchange(method: str, url: str, headers: dict[str, str], content: Any) -> Reply:
    target = urlsplit(url)._replace(scheme="", netloc="").geturl()
    headers = {"accept": "application/json", **headers}
    if content is None:
        return send(url, Request(method, target, headers))
    return send(url, Request(method, target, JSON | headers, encoding.dumps(content).encode()))


def _auth(env: Mapping[str, str]) -> Json:
    if "OS_APPLICATION_CREDENTIAL_ID" in env:
        method = "application_credential"
        proof = {key: env[f"OS_{method}_{key}".upper()] for key in ("id", "secret")}
        return {"identity": {"methods": [method], method: proof}}
    user = {
        "name": env["OS_USERNAME"],
        "password": env["OS_PASSWORD"],
        "domain": {"name": env["OS_USER_DOMAIN_NAME"]},
    }
    project = {"name": env["OS_PROJECT_NAME"], "domain": {"name": env["OS_PROJECT_DOMAIN_NAME"]}}
    return {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": project},
    }
