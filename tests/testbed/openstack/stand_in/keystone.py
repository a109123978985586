"""Keystone v3, with one domain."""

import secrets
import time
from datetime import UTC, datetime

from testbed.openstack import backend
from testbed.openstack.stand_in.service import (
    UNAUTHORIZED,
    Ask,
    Refusal,
    Service,
    Token,
    World,
    route,
    timestamp,
)
from testbed.openstack.wire import Json, Reply

DOMAIN = {"id": "default", "name": backend.DOMAIN}
# Each implies those after it.
ROLES = ["admin", "member", "reader"]
CATALOGUE = {
    "identity": ("keystone", "identity", "/v3"),
    "compute": ("nova", "compute", "/v2.1"),
    "network": ("neutron", "network", ""),
    "image": ("glance", "image", ""),
    "block-storage": ("cinderv3", "volumev3", "/v3/{project}"),
}


class Keystone(Service):
    type = "identity"
    root = "/v3"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._named: dict[str, list[Json]] = {"project": [], "user": [], "role": [], "service": []}
        self._credentials: list[Json] = []
        role_ids = [self._add("role", {"name": name})["id"] for name in ROLES]
        project = self._add("project", {"name": backend.ADMIN})
        user = self._add("user", {"name": backend.ADMIN, "password": backend.ADMIN_PASSWORD})
        self._assignments = {(project["id"], user["id"], role_ids[0])}

    def admit(self, ask: Ask, path: str) -> None:
        """Each handler asks for a token if it needs one."""

    @route("GET ")
    def version(self, ask: Ask) -> Json:
        links = [{"rel": "self", "href": f"{self.url}/v3/"}]
        return {"version": {"id": "v3.14", "status": "stable", "links": links}}

    @route("POST /auth/tokens")
    def issue(self, ask: Ask) -> Reply:
        try:
            identity = ask.body["auth"]["identity"]
            user, project = self._authenticate(identity, ask.body["auth"].get("scope"))
        except (KeyError, TypeError) as missing:
            raise Refusal(400, f"Expecting to find {missing} in the request body.") from None
        expires = time.time() + self.world.token_seconds
        body = {
            "methods": identity["methods"],
            "user": _reference(user),
            "issued_at": timestamp().replace("Z", ".000000Z"),
            "expires_at": timestamp(expires).replace("Z", ".000000Z"),
        }
        roles = self._roles(project, user) if project else []
        if project:
            if not roles:
                raise Refusal(401, UNAUTHORIZED)
            catalogue = self._catalogue(project["id"])
            body |= {"project": _reference(project), "roles": roles, "catalog": catalogue}
        admin = any(role["name"] == "admin" for role in roles)
        token = f"gAAAAAB{secrets.token_urlsafe(96)}"
        project_id = project["id"] if project else ""
        self.world.tokens[token] = Token(user["id"], project_id, admin, expires, body)
        return Reply.of(201, {"token": body}, {"x-subject-token": token})

    @route("GET /auth/tokens")
    def validate(self, ask: Ask) -> Json:
        caller, subject = ask.token, self.world.token(ask.headers.get("x-subject-token", ""))
        if not subject:
            raise Refusal(404, "Failed to validate token")
        if subject.user_id != caller.user_id:
            ask.require_admin()
        return {"token": subject.body}

    @route("DELETE /auth/tokens", 204)
    def revoke(self, ask: Ask) -> None:
        self.validate(ask)
        del self.world.tokens[ask.headers["x-subject-token"]]

    @route("POST /(project|user|service)s", 201)
    def create(self, ask: Ask, kind: str) -> Json:
        ask.require_admin()
        return {kind: _public(self._add(kind, ask.body[kind]))}

    @route("GET /(project|user|role)s")
    def index(self, ask: Ask, kind: str) -> Json:
        ask.require_admin()
        found = [each for each in self._named[kind] if ask.get("name") in ("", each["name"])]
        return {f"{kind}s": [_public(each) for each in found]}

    @route("PATCH /(project|user)s/*")
    def update(self, ask: Ask, kind: str, id: str) -> Json:
        ask.require_admin()
        found = self._by_id(kind, id)
        found.update(ask.body[kind])
        if "password" in ask.body[kind] or not found["enabled"]:
            for text, token in list(self.world.tokens.items()):
                if id in (token.user_id, token.project_id):
                    del self.world.tokens[text]
        return {kind: _public(found)}

    @route("PUT /projects/*/users/*/roles/*", 204)
    def assign(self, ask: Ask, project: str, user: str, role: str) -> None:
        ask.require_admin()
        for kind, id in (("project", project), ("user", user), ("role", role)):
            self._by_id(kind, id)
        self._assignments.add((project, user, role))

    @route("POST /endpoints", 201)
    def create_endpoint(self, ask: Ask) -> Json:
        ask.require_admin()
        made = {"id": secrets.token_hex(16), **ask.body["endpoint"]}
        self._by_id("service", made["service_id"]).setdefault("endpoints", []).append(made)
        return {"endpoint": made}

    @route("DELETE /services/*", 204)
    def delete_service(self, ask: Ask, id: str) -> None:
        ask.require_admin()
        self._named["service"].remove(self._by_id("service", id))

    @route("GET /users/*/application_credentials")
    def credentials(self, ask: Ask, user: str) -> Json:
        if ask.token.user_id != user:
            ask.require_admin()
        own = [_public(each) for each in self._credentials if each["user_id"] == user]
        return {"application_credentials": own}

    @route("POST /users/*/application_credentials", 201)
    def create_credential(self, ask: Ask, user: str) -> Json:
        if ask.token.user_id != user or "password" not in ask.token.body["methods"]:
            raise Refusal(403, "You are not authorized to perform the requested action.")
        made = {"secret": secrets.token_urlsafe(64), "expires_at": None}
        made |= ask.body["application_credential"]
        if any((c["user_id"], c["name"]) == (user, made["name"]) for c in self._credentials):
            raise Refusal(409, f"Duplicate entry found with name {made['name']}.")
        made |= {"id": secrets.token_hex(16), "user_id": user, "project_id": ask.token.project_id}
        self._credentials.append(made)
        return {"application_credential": made}

    @route("DELETE /users/*/application_credentials/*", 204)
    def delete_credential(self, ask: Ask, user: str, id: str) -> None:
        if id not in (
            each["id"] for each in self.credentials(ask, user)["application_credentials"]
        ):
            raise Refusal(404, f"Could not find Application Credential: {id}.")
        self._credentials = [each for each in self._credentials if each["id"] != id]

    def _authenticate(self, identity: Json, scope: Json | None) -> tuple[Json, Json | None]:
        if identity["methods"] == ["application_credential"]:
            credential = self._credential(identity["application_credential"])
            if scope:
                raise Refusal(401, "Application credentials cannot request a scope.")
            user = self._find("user", {"id": credential["user_id"]})
            return user, self._find("project", {"id": credential["project_id"]})
        if identity["methods"] != ["password"]:
            raise Refusal(401, "Attempted to authenticate with an unsupported method.")
        user = self._find("user", identity["password"]["user"])
        if user.get("password") != identity["password"]["user"]["password"]:
            raise Refusal(401, UNAUTHORIZED)
        return user, self._find("project", scope["project"]) if scope else None

    def _credential(self, given: Json) -> Json:
        if "id" in given:
            wanted = {"id": given["id"]}
        else:
            wanted = {"name": given["name"], "user_id": self._find("user", given["user"])["id"]}
        for each in self._credentials:
            if wanted.items() <= each.items():
                until = datetime.fromisoformat(each["expires_at"] or "9999-01-01")
                if each["secret"] != given["secret"] or until.replace(tzinfo=UTC) < datetime.now(
                    UTC
                ):
                    raise Refusal(401, UNAUTHORIZED)
                return each
        if "id" in given:
            raise Refusal(404, f"Could not find Application Credential: {given['id']}.")
        raise Refusal(401, UNAUTHORIZED)

    def _find(self, kind: str, given: Json) -> Json:
        key = "id" if "id" in given else "name"
        if key == "id" or given["domain"].items() <= DOMAIN.items():
            for each in self._named[kind]:
                if each[key] == given[key] and each["enabled"]:
                    return each
        raise Refusal(401, UNAUTHORIZED)

    def _by_id(self, kind: str, id: str) -> Json:
        for each in self._named[kind]:
            if each["id"] == id:
                return each
        raise Refusal(404, f"Could not find {kind}: {id}.")

    def _add(self, kind: str, fields: Json) -> Json:
        if any(each["name"] == fields["name"] for each in self._named[kind]):
            raise Refusal(409, f"Duplicate entry found with name {fields['name']}.")
        made = {"id": secrets.token_hex(16), "enabled": True, "domain_id": DOMAIN["id"], **fields}
        self._named[kind].append(made)
        return made

    def _roles(self, project: Json, user: Json) -> list[Json]:
        roles = self._named["role"]
        for rank, role in enumerate(roles):
            if (project["id"], user["id"], role["id"]) in self._assignments:
                return [{"id": each["id"], "name": each["name"]} for each in roles[rank:]]
        return []

    def _catalogue(self, project_id: str) -> list[Json]:
        region = {"region": backend.REGION, "region_id": backend.REGION}
        catalogue = []
        for service, (name, kind, path) in CATALOGUE.items():
            url = self.world.urls[service] + path.format(project=project_id)
            endpoints = [
                {"id": f"{name}-{interface}", "interface": interface, "url": url, **region}
                for interface in ("public", "internal", "admin")
            ]
            catalogue.append({"id": name, "name": name, "type": kind, "endpoints": endpoints})
        for added in self._named["service"]:
            endpoints = [
                each | {"url": each["url"] % {"project_id": project_id}}
                for each in added.get("endpoints", [])
            ]
            catalogue.append(added | {"endpoints": endpoints})
        return catalogue


def _reference(named: Json) -> Json:
    return {"id": named["id"], "name": named["name"], "domain": DOMAIN}


def _public(record: Json) -> Json:
    return {key: value for key, value in record.items() if key not in ("password", "secret")}
