"""What all of Neutron's objects have: checked attributes, filters, pages, tags and a quota."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import jsonschema_rs

from testbed.openstack.stand_in.service import (
    Ask,
    Refusal,
    Token,
    has_tags,
    new_id,
    route,
    text,
    timestamp,
)
from testbed.openstack.wire import Json

if TYPE_CHECKING:
    from testbed.openstack.stand_in.neutron import Neutron

REQUIRED = object()
NOT_FILTERS = {"limit", "marker", "fields", "sort_key", "sort_dir", "page_reverse"}
TAG_FILTERS = {"tags", "tags-any", "not-tags", "not-tags-any"}
UUID = {"type": "string", "pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}
BOOLEAN = {"type": "boolean"}
TAGS = {"type": "array", "items": text(), "uniqueItems": True}


@dataclass(frozen=True)
class Attribute:
    default: Any = None
    # None if a client may not give it.
    schema: Json | None = None
    changes: bool = False


NAME = Attribute("", text(), changes=True)
UP = Attribute(True, BOOLEAN, changes=True)
STANDARD = {
    "description": NAME,
    "project_id": Attribute("", text()),
    "tenant_id": Attribute("", text()),
    "tags": Attribute([]),
    "revision_number": Attribute(1),
    **dict.fromkeys(("id", "created_at", "updated_at"), Attribute()),
}


def or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def bad_request(resource: str, why: str) -> Refusal:
    return Refusal(400, f"Bad {resource} request: {why}.", "BadRequest")


def invalid_input(why: str) -> Refusal:
    return Refusal(400, f"Invalid input for operation: {why}.", "InvalidInput")


class Collection:
    kind: ClassVar[str]
    # The type of the error for an ID that does not exist, and its message.
    missing: ClassVar[tuple[str, str]]
    quota: ClassVar[int]
    attributes: ClassVar[dict[str, Attribute]]

    def __init__(self, neutron: "Neutron") -> None:
        self.neutron = neutron
        self.items: dict[str, Json] = {}
        self._attributes = STANDARD | self.attributes

    def creating(self, token: Token, item: Json) -> None:
        """Completes or refuses a new item."""

    def updating(self, token: Token, item: Json, changes: Json) -> None:
        """Completes or refuses `changes`."""

    def deleting(self, token: Token, item: Json) -> None:
        """Refuses, or removes what goes with the item."""

    def view(self, item: Json) -> Json:
        return item

    def visible(self, token: Token, item: Json) -> bool:
        return token.sees(item["project_id"])

    def where(self, **fields: Any) -> list[Json]:
        return [each for each in self.items.values() if fields.items() <= each.items()]

    def find(self, token: Token, id: str) -> Json:
        if id not in self.items or not self.visible(token, self.items[id]):
            raise Refusal(404, self.missing[1].format(id), self.missing[0])
        return self.items[id]

    def add(self, token: Token, fields: Json) -> Json:
        project = fields.get("project_id") or fields.get("tenant_id") or token.project_id
        item = {
            name: deepcopy(a.default)
            for name, a in self._attributes.items()
            if a.default is not REQUIRED
        }
        item |= fields | {"id": new_id(), "project_id": project, "tenant_id": project}
        item |= {"created_at": timestamp(), "updated_at": timestamp()}
        self.creating(token, item)
        self.items[item["id"]] = item
        return item

    def change(self, token: Token, item: Json, changes: Json) -> None:
        self.updating(token, item, changes)
        item |= changes | {"revision_number": item["revision_number"] + 1}

    def remove(self, token: Token, item: Json) -> None:
        self.deleting(token, item)
        del self.items[item["id"]]

    def reserve(self, project: str, count: int = 1) -> None:
        if self.neutron.quotas.exceeded(project, **{self.kind: count}):
            raise Refusal(409, f"Quota exceeded for resources: ['{self.kind}'].", "OverQuota")

    @route("GET ")
    def index(self, ask: Ask) -> Json:
        filters = ask.query.keys() - NOT_FILTERS - TAG_FILTERS
        if unknown := sorted(filters - self._attributes.keys()):
            raise Refusal(400, f"{unknown} is invalid attribute for filtering")
        found = [
            self.view(item)
            for _, item in sorted(self.items.items())
            if self.visible(ask.token, item)
            and has_tags(item["tags"], ask)
            and all(_matches(item[name], ask.query[name]) for name in filters)
        ]
        fields = ask.query.get("fields")
        return ask.listing(
            f"{self.kind}s", found, lambda i: {k: i[k] for k in i if not fields or k in fields}
        )

    @route("GET /*")
    def show(self, ask: Ask, id: str) -> Json:
        return {self.kind: self.view(self.find(ask.token, id))}

    @route("POST ", 201)
    def create(self, ask: Ask) -> Json:
        plural = f"{self.kind}s"
        bulk = isinstance(ask.body, dict) and plural in ask.body
        wanted = ask.body[plural] if bulk else [self._fields(ask)]
        if not wanted:
            raise Refusal(400, "Resources required")
        for fields in wanted:
            self._check(fields, creating=True)
            if not ask.token.sees(fields.get("project_id", ask.token.project_id)):
                raise Refusal(400, "Specifying 'project_id' requires admin privileges")
        self.reserve(ask.token.project_id, len(wanted))
        before = dict(self.items)
        try:
            made = [self.view(self.add(ask.token, fields)) for fields in wanted]
        except Refusal:
            self.items = before
            raise
        return {plural: made} if bulk else {self.kind: made[0]}

    @route("PUT /*")
    def update(self, ask: Ask, id: str) -> Json:
        self._check(self._fields(ask), creating=False)
        self.change(ask.token, self.own(ask, id), self._fields(ask))
        return self.show(ask, id)

    @route("DELETE /*", 204)
    def delete(self, ask: Ask, id: str) -> None:
        self.remove(ask.token, self.own(ask, id))

    @route("(GET|PUT) /*/tags")
    def tags(self, ask: Ask, method: str, id: str) -> Json:
        item = self.own(ask, id)
        if method == "PUT":
            if not jsonschema_rs.is_valid(TAGS, ask.body.get("tags")):
                raise invalid_input("tags are a list of different strings of up to 255 characters")
            item["tags"] = sorted(ask.body["tags"])
        return {"tags": item["tags"]}

    @route("PUT /*/tags/*", 201)
    def add_tag(self, ask: Ask, id: str, tag: str) -> None:
        ask.body = {"tags": list({*self.own(ask, id)["tags"], tag})}
        self.tags(ask, "PUT", id)

    @route("DELETE /*/tags/*", 204)
    def delete_tag(self, ask: Ask, id: str, tag: str) -> None:
        if tag not in self.own(ask, id)["tags"]:
            raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
        self.items[id]["tags"].remove(tag)

    def own(self, ask: Ask, id: str) -> Json:
        item = self.find(ask.token, id)
        if not ask.token.sees(item["project_id"]):
            raise Refusal(
                403, f"Changing this {self.kind} is disallowed by policy", "PolicyNotAuthorized"
            )
        return item

    def _fields(self, ask: Ask) -> Json:
        if not isinstance(ask.body, dict) or not isinstance(ask.body.get(self.kind), dict):
            raise Refusal(400, f"Unable to find '{self.kind}' in request body")
        return dict(ask.body[self.kind])

    def _check(self, fields: Json, creating: bool) -> None:
        if unknown := fields.keys() - self._attributes.keys():
            raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        for name, attribute in self._attributes.items():
            if name not in fields:
                if creating and attribute.default is REQUIRED:
                    why = f"Required attribute '{name}' not specified"
                    raise Refusal(400, f"Failed to parse request. {why}")
            elif not creating and not attribute.changes:
                raise Refusal(400, f"Cannot update read-only attribute {name}")
            elif attribute.schema is None:
                raise Refusal(400, f"Attribute '{name}' not allowed in POST")
            else:
                for error in jsonschema_rs.iter_errors(attribute.schema, fields[name]):
                    raise Refusal(400, f"Invalid input for {name}. Reason: {error.message}.")


def _matches(value: Any, wanted: list[str]) -> bool:
    if isinstance(value, bool):
        return str(value).lower() in map(str.lower, wanted)
    if not isinstance(value, list):
        return str(value) in wanted
    # A list holds IDs, or objects that a filter such as `subnet_id=ID` looks into.
    pairs = [f"{k}={v}" for each in value if isinstance(each, dict) for k, v in each.items()]
    return any(each in wanted for each in [*value, *pairs])
