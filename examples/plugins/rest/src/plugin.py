"""The type `object`: one member of a collection in a JSON API."""

from dataclasses import dataclass
from typing import Literal

from collection import Collection
from mortise_sdk import Done, Failure, Json, Observed, Plugin, Request, ResourceType, prop


@dataclass
class Config:
    url: str = prop(
        "The collection, such as `https://api.example.com/v1/teams`. An object is at `URL/ID`.",
        effect="replace",
        pattern="^https?://[^?#@]+$",
    )
    body: dict[str, Json] = prop("What the object should hold.", alters=["object"])
    create_with: Literal["POST", "PUT"] = prop(
        "`POST` to the collection, which chooses the ID, or `PUT` under an ID from Mortise.",
        default="POST",
        effect="replace",
    )
    update_with: Literal["PUT", "PATCH"] = prop(
        "`PUT` the whole body, or send a JSON merge `PATCH`.", default="PUT", effect="none"
    )
    marker: str = prop(
        "With `POST`, the field that carries Mortise's ID for the object. The API must keep it: "
        "it is how a create whose answer was lost finds what it made.",
        default="mortise_id",
        alters=["object"],
    )
    id_field: str = prop("The field that holds an object's ID.", default="id", effect="none")
    list_field: str | None = prop(
        "The field that holds the list, if the collection's answer is not a bare one.",
        default=None,
        effect="none",
    )
    write_only: list[str] = prop(
        "Fields that the API hides or rewrites, such as a password. They never count as drift.",
        default_factory=list,
        effect="none",
    )
    headers: dict[str, str] = prop(
        "Sent with every request. Put a credential in the plugin's grant instead.",
        default_factory=dict,
        effect="none",
    )


@dataclass
class Outputs:
    id: str = prop("The API's ID for the object.")
    url: str = prop("Where the object is.")
    object: dict[str, Json] = prop("The object as the API gives it, less the write-only fields.")


# The state is the API's ID.
Call = Request[Config, str]


class RestObject(ResourceType[Config, Outputs, str]):
    """An object in a JSON API that has create, read, update and delete."""

    name = "object"
    # Many APIs allow only one object of a name.
    delete_first = True
    examples = (
        {"url": "https://api.example.com/teams", "body": {"name": "ops", "size": 3}},
        {"url": "https://api.example.com/teams", "body": {"name": "ops", "size": 4}},
    )

    def create(self, request: Call) -> Done[Outputs, str]:
        config, api = request.config, collection(request)
        if config.create_with == "PUT":
            api.write("PUT", request.id, config.body)
            return written(request, request.id)
        made = locate(request) or api.add(wanted(request), request.key) or locate(request)
        if made is None:
            raise Failure(
                "invalid",
                f"the API made an object, but shows neither its `{config.id_field}` nor its "
                f"`{config.marker}`",
                hint="delete the object by hand, and set `id_field` and `marker`",
            )
        outcome = written(request, made)
        if outcome.outputs and outcome.outputs.object.get(config.marker) != request.id:
            raise Failure(
                "invalid",
                f"the API does not keep `{config.marker}`, so a crash could make a second object",
                hint="set `marker` to a text field that it keeps, or use `create_with: PUT`",
                state=made,
            )
        return outcome

    def update(self, request: Call) -> Done[Outputs, str]:
        config, name = request.config, request.state
        assert name is not None, "an update comes after a create"
        body = wanted(request)
        if config.update_with == "PATCH":
            body = merge_patch(request.previous.get("body"), body)
        collection(request).write(config.update_with, name, body)
        return written(request, name)

    def delete(self, request: Call) -> Done[Outputs, str]:
        if name := locate(request):
            collection(request).remove(name)
        return Done()

    def read(self, request: Call) -> Observed[Outputs, str] | None:
        config, name = request.config, request.import_ or locate(request)
        if name is None or (found := collection(request).get(name)) is None:
            return None
        hidden = {key: config.body[key] for key in config.write_only if key in config.body}
        actual = as_far_as_stated(found | hidden, config.body)
        drift = {} if actual == config.body else {"body": actual}
        return Observed(name, outputs(request, name, found), drift)


def collection(request: Call) -> Collection:
    config = request.config
    return Collection(config.url.rstrip("/"), config.headers, config.id_field, config.list_field)


def wanted(request: Call) -> dict[str, Json]:
    config = request.config
    return config.body | ({config.marker: request.id} if config.create_with == "POST" else {})


def locate(request: Call) -> str | None:
    """The object's ID, even if the create that made it was cut off."""
    if request.state is not None:
        return request.state
    if request.config.create_with == "PUT":
        return request.id
    return collection(request).find(request.config.marker, request.id)


def written(request: Call, name: str) -> Done[Outputs, str]:
    """Reads the object back, since APIs differ in what they answer to a write."""
    try:
        found = collection(request).get(name)
    except Failure as failure:
        failure.state = name
        raise
    if found is None:
        raise Failure("transient", f"the API does not show the object `{name}` yet", state=name)
    return Done(name, outputs(request, name, found))


def outputs(request: Call, name: str, found: dict[str, Json]) -> Outputs:
    shown = {key: it for key, it in found.items() if key not in request.config.write_only}
    return Outputs(name, collection(request).address(name), shown)


def as_far_as_stated(actual: Json, stated: Json) -> Json:
    """Leaves out what the API added, such as timestamps, which is no drift."""
    if isinstance(actual, dict) and isinstance(stated, dict):
        return {
            key: as_far_as_stated(actual.get(key), it)
            for key, it in stated.items()
            if key in actual or it is None
        }
    if isinstance(actual, list) and isinstance(stated, list) and len(actual) == len(stated):
        return list(map(as_far_as_stated, actual, stated))
    return actual


def merge_patch(old: Json, new: Json) -> Json:
    """All of `new`, and null for each field that only `old` has."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return dict.fromkeys(old) | {key: merge_patch(old.get(key), it) for key, it in new.items()}


# It asks for no host, since only the operator knows theirs. They add it to the grant.
PLUGIN = Plugin(
    name="rest", version="0.1.0", description="Keeps objects in JSON APIs", types=[RestObject()]
)
