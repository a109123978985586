from dataclasses import dataclass
from typing import Any, Literal

import pytest
from mortise_sdk import (
    Change,
    Done,
    Failure,
    Finding,
    JobEnd,
    Json,
    Outcome,
    Pending,
    Plugin,
    Request,
    ResourceType,
    files,
    http,
    prop,
)
from mortise_sdk.exec import Command, Exit
from mortise_sdk.fake import Host, Object
from mortise_sdk.request import parse


@dataclass
class Port:
    number: int
    protocol: Literal["tcp", "udp"] = "tcp"


@dataclass
class Config:
    name: str = prop("Its name.", effect="replace", minLength=1)
    ports: list[Port] = prop("Where it listens.", default_factory=list, effect="restart")
    extra: Json = prop("Anything.", default=None, alters=[])
    note: str | None = prop("For people.", default=None, effect="none")
    site: str | None = prop("A folder.", default=None, path=True)


@dataclass
class Outputs:
    token: str = prop("Its token.", secret=True)


@dataclass
class State:
    polls: int


class Widget(ResourceType[Config, Outputs, State]):
    """A widget."""

    name = "widget"

    def create(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        polls = request.state.polls if request.state else 0
        if Command(["make", request.config.name]).spawn(request.key) == "running":
            return Pending(State(polls + 1), "make", JobEnd(request.key))
        return Done(State(polls), Outputs("t"))

    def update(self, request: Request[Config, State]) -> Outcome[Outputs, State]:
        raise Failure("transient", "busy", state=State(9))

    def validate(self, request: Request[Config, State]) -> list[Finding]:
        return [
            Finding("error", "low-port", "too low", property=f"/ports/{index}/number")
            for index, port in enumerate(request.config.ports)
            if port.number < 1024
        ]


PLUGIN = Plugin(name="widgets", version="1.0.0", types=[Widget()])


def widget(**config: Json) -> Object:
    return Host(PLUGIN).object("widget", {"name": "a", **config})


def test_the_manifest_follows_from_the_dataclasses_and_the_methods() -> None:
    spec = PLUGIN.manifest["types"]["widget"]
    assert (spec["steps"], spec["hooks"]) == (["create", "update"], ["validate"])
    assert (spec["description"], spec["config"]["required"]) == ("A widget.", ["name"])
    assert spec["outputs"]["properties"]["token"]["x-secret"] is True
    assert spec["config"]["properties"]["name"]["minLength"] == 1
    assert spec["config"]["properties"]["ports"]["items"] == {
        "type": "object",
        "properties": {
            "number": {"type": "integer"},
            "protocol": {"enum": ["tcp", "udp"], "default": "tcp"},
        },
        "required": ["number"],
        "additionalProperties": False,
    }


def test_a_type_without_its_dataclasses_is_refused_when_the_plugin_is_made() -> None:
    class Bare(ResourceType[Any, Any, None]):
        name = "bare"

        def create(self, request: Request[Any, None]) -> Outcome[Any, None]:
            return Done()

    with pytest.raises(TypeError, match="dataclasses"):
        Plugin(name="bare", version="1.0.0", types=[Bare()])


@pytest.mark.parametrize(
    ("old", "new", "effect", "unknown_outputs"),
    [
        ({}, {"name": "b"}, "replace", ["token"]),
        ({}, {"ports": [{"number": 1}], "extra": 1}, "restart", ["token"]),
        ({"extra": 1}, {"extra": True}, "update", []),
        ({"extra": {"a": 1, "b": 2}}, {"extra": {"b": 2, "a": 1}}, None, []),
        ({}, {"ports": [], "note": "new"}, None, []),
    ],
)
def test_the_diff_follows_the_annotations(
    old: Json, new: Json, effect: str | None, unknown_outputs: list[str]
) -> None:
    diff = widget(**old).diff({"name": "a", **new})
    assert (diff.effect, diff.unknown_outputs) == (effect, unknown_outputs)


def test_an_unknown_value_and_a_changed_file_are_changes() -> None:
    it = widget(site="./site/")
    it.request.unknown, it.request.changed_files = ["/extra"], ["site/index.html"]
    changes = it.diff(it.request.config).changes
    assert changes == [Change("extra", "update"), Change("site", "update")]


def test_a_finding_about_an_unknown_value_is_dropped() -> None:
    it = widget(ports=[{"number": None}, None, {"number": 80}])
    it.request.unknown = ["/ports/0/number", "/ports/1"]
    assert [finding.property for finding in it.validate()] == ["/ports/2/number"]


@pytest.mark.parametrize(
    ("port", "place"),
    [({"number": True}, "/number"), ({}, ""), ({"number": 1, "host": "a"}, "/host")],
)
def test_a_config_that_does_not_fit_names_its_place(port: Json, place: str) -> None:
    with pytest.raises(Failure) as refusal:
        widget(ports=[port]).validate()
    assert (refusal.value.kind, refusal.value.at) == ("invalid", f"/ports/0{place}")


def test_a_pending_step_gets_its_state_back_and_its_job_starts_once() -> None:
    host = Host(PLUGIN, machine=lambda _: Exit())
    it = host.object("widget", {"name": "a"})
    it.up()
    assert (it.request.state, it.outputs, len(host.commands)) == ({"polls": 1}, {"token": "t"}, 1)


def test_a_failure_keeps_its_state() -> None:
    it = widget()
    with pytest.raises(Failure, match="busy"):
        it.run("update")
    assert it.request.state == {"polls": 9}


def test_a_request_may_have_fields_from_a_later_contract() -> None:
    request = parse({"import": "x", "later": 1, "target": {"name": "t", "later": 1}})
    assert (request.import_, request.target.name, request.config) == ("x", "t", {})


@pytest.mark.parametrize(
    ("status", "kind"), [(404, "not-found"), (429, "throttled"), (302, "fatal")]
)
def test_a_status_becomes_the_failure_that_it_stands_for(status: int, kind: str) -> None:
    Host(PLUGIN, server=lambda request: http.Response(status, request.body))
    with pytest.raises(Failure) as refusal:
        http.send("PUT", "https://api.test/", json={"a": 1}).success()
    assert (refusal.value.kind, refusal.value.detail) == (kind, '{"a": 1}')


def test_a_folder_holds_only_what_is_under_it() -> None:
    Host(PLUGIN, files={"site/a": b"1", "site2/b": b"2"})
    assert (files.walk("./site/"), files.read("site/../site2/b")) == (["site/a"], b"2")
