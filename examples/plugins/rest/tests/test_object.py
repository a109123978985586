import json
from urllib.parse import parse_qs, urlsplit

import pytest
from mortise_sdk import Failure, Json, http
from mortise_sdk.fake import Host, Object
from plugin import PLUGIN

URL = "https://api.test/teams"


class Api:
    """It ignores filters, and lists one object a page."""

    def __init__(self) -> None:
        self.objects: dict[str, Json] = {"other": {"id": "other"}}
        self.drops: set[str] = set()
        self.loses_answer = False
        self.host = Host(PLUGIN, server=self.answer)

    def team(self, **config: Json) -> Object:
        return self.host.object("object", {"url": URL, "body": {"name": "ops"}, **config})

    def answer(self, request: http.Request) -> http.Response:
        url = urlsplit(request.url)
        name = url.path.removeprefix("/teams").lstrip("/")
        if request.method == "GET" and not name:
            page = int(parse_qs(url.query).get("page", ["0"])[0])
            more = page + 1 < len(self.objects)
            items = json.dumps(list(self.objects.values())[page : page + 1]).encode()
            link = {"link": f'</teams?page={page + 1}>; rel="next"'} if more else {}
            return http.Response(200, items, link)
        if request.body:
            name = name or str(len(self.objects))
            body = {
                key: it for key, it in json.loads(request.body).items() if key not in self.drops
            }
            self.objects[name] = {**body, "id": name, "created": "today"}
            if self.loses_answer:
                raise Failure("transient", "the connection closed")
        if name not in self.objects:
            return http.Response(404)
        found = self.objects.pop(name) if request.method == "DELETE" else self.objects[name]
        return http.Response(200, json.dumps(found).encode())


@pytest.fixture
def api() -> Api:
    return Api()


def cut_off(api: Api, method: str) -> Object:
    team, api.loses_answer = api.team(create_with=method), True
    with pytest.raises(Failure):
        team.up()
    api.loses_answer = False
    return team


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_create_whose_answer_was_lost_makes_no_second_object(api: Api, method: str) -> None:
    team = cut_off(api, method)
    team.up()
    assert list(api.objects) == ["other", team.outputs["id"]]


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_delete_finds_what_a_cut_off_create_made_and_can_be_repeated(api: Api, method: str) -> None:
    team = cut_off(api, method)
    team.down()
    team.down()
    assert list(api.objects) == ["other"]


def test_an_api_that_drops_the_marker_is_refused_and_its_object_is_not_lost(api: Api) -> None:
    team, api.drops = api.team(), {"mortise_id"}
    with pytest.raises(Failure, match="does not keep `mortise_id`"):
        team.up()
    team.down()
    assert list(api.objects) == ["other"]


def test_only_a_stated_field_can_drift(api: Api) -> None:
    body = {"name": "ops", "password": "x", "rules": [{"port": 22}]}
    team, api.drops = api.team(body=body, write_only=["password"]), {"password"}
    team.up()
    api.objects["1"]["rules"][0]["added"] = True
    assert team.read()["config"] == {}
    api.objects["1"]["name"] = "dev"
    assert team.read()["config"] == {"body": {**body, "name": "dev"}}
    del api.objects["1"]
    assert team.read() is None


def test_a_patch_clears_the_fields_that_were_removed(api: Api) -> None:
    team = api.team(update_with="PATCH", body={"old": 1, "inner": {"old": 1, "kept": 2}})
    team.up()
    assert team.change({**team.request.config, "body": {"inner": {"kept": 2}}}) == "update"
    [patch] = [json.loads(it.body) for it in api.host.requests if it.method == "PATCH"]
    assert patch == {"old": None, "inner": {"old": None, "kept": 2}, "mortise_id": team.request.id}


def test_an_object_is_imported_by_its_id(api: Api) -> None:
    team = api.team()
    team.request.import_ = "other"
    assert (team.read()["state"], team.read()["config"]) == ("other", {"body": {}})


def test_a_wrapped_list_needs_its_field_named(api: Api) -> None:
    api.host.server = lambda _: http.Response(200, b'{"items": []}')
    assert api.team(list_field="items").read() is None
    with pytest.raises(Failure, match="gave no list"):
        api.team().read()
