"""The Heat API over plain HTTP, with Mortise's own tokens."""

import json
import sqlite3
from contextlib import closing

import pytest

from testbed.blueprints import GREETING as BLUEPRINT
from testbed.heat import GREETING, WAITING, Heat
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]

ADA = {"who": "Ada"}


@pytest.fixture
def heat(server):
    return Heat(server, server.admin.token)


def signal(heat, stack, body):
    heat.await_resource(stack, "Wait", "IN_PROGRESS")
    heat.call("POST", f"{stack}/resources/Handle/signal", 200, body)


def test_a_stack_is_created_read_updated_and_deleted(server, heat):
    stack = heat.create("hi", GREETING, parameters=ADA | {"password": "hunter22"}, tags="a,b")
    shown = heat.settle(stack, "CREATE_COMPLETE")
    assert shown["parameters"] == {"who": "Ada", "word": "Hello", "password": "******"}
    assert (shown["description"], shown["tags"]) == ("Greets someone", ["a", "b"])
    assert shown["outputs"][0] == {
        "output_key": "line",
        "description": "What to say",
        "output_value": "Hello, Ada",
    }
    assert server.admin.get("/v1/deployments/hi")["status"] == "ready"
    for known_as in ("hi", shown["id"]):
        found = heat.send("GET", f"/stacks/{known_as}/events", limit=1)
        assert found.status_code == 302
        assert found.headers["Location"] == f"{heat.url}{stack}/events?limit=1"
    assert heat.story(stack) == [
        *("hi CREATE_IN_PROGRESS", "name CREATE_IN_PROGRESS", "name CREATE_COMPLETE"),
        *("line CREATE_IN_PROGRESS", "line CREATE_COMPLETE", "hi CREATE_COMPLETE"),
    ]
    name = heat.get(f"{stack}/resources/name")["resource"]
    assert (name["resource_type"], name["required_by"]) == ("OS::Heat::Value", ["line"])
    assert (name["resource_status"], name["attributes"]) == ("CREATE_COMPLETE", {"value": "Ada"})
    assert heat.get("/stacks/hi/template") == GREETING
    assert heat.create("hi", GREETING, 409, parameters=ADA)["type"] == "StackExists"

    [last] = heat.get(f"{stack}/events", limit=1)["events"]
    heat.call("PATCH", "/stacks/hi", 202, {"parameters": {"word": "Bye"}})
    heat.settle(stack, "UPDATE_COMPLETE")
    assert (heat.output(stack, "line"), heat.output(stack, "password")) == ("Bye, Ada", "hunter22")
    assert heat.story(stack, marker=last["id"]) == [
        *("hi UPDATE_IN_PROGRESS", "line UPDATE_IN_PROGRESS"),
        *("line UPDATE_COMPLETE", "hi UPDATE_COMPLETE"),
    ]
    heat.call("PUT", "/stacks/hi", 202, {"template": GREETING, "parameters": {"who": "Bo"}})
    heat.settle(stack, "UPDATE_COMPLETE")
    assert heat.output(stack, "line") == "Hello, Bo"

    heat.call("DELETE", "/stacks/hi", 204)
    heat.settle(f"/stacks/{shown['id']}", "DELETE_COMPLETE")
    assert heat.get("/stacks/hi", 404)["message"] == "The Stack (hi) could not be found."
    assert (heat.names(), heat.names(show_deleted=True)) == ([], ["hi"])
    again = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(again, "CREATE_COMPLETE")
    assert len(heat.story(again)) == 6
    heat.get(stack, 404)


def test_mistakes_are_named_with_their_place_and_nothing_is_made(server, heat):
    def refused(template=GREETING, name="hi", **fields):
        fault = heat.create(name, template, 400, **{"parameters": ADA, **fields})
        return f"{fault['type']}: {fault['message']}"

    assert refused(parameters={}).startswith("UserParameterMissing: parameters.who: ")
    assert refused(parameters=ADA | {"wrod": "x"}).startswith("UnknownUserParameter: ")
    assert refused(parameters={"who": "A"}).startswith("StackValidationFailed: parameters.who: ")
    text = "heat_template_version: rocky\noutputs:\n  a:\n    valeu: 1\n"
    assert "line 4: outputs.a.valeu: " in refused(text, parameters={})
    assert "No template specified" in refused(None)
    assert refused(None, template_url=f"{server.url}/healthz").startswith("NotSupported: ")
    assert "`..`" in refused(files={"../x": ""})
    assert "`e.yaml` is not in `files`" in refused(environment_files=["e.yaml"])
    assert "`timeout_mins`" in refused(timeout_mins="soon")
    assert "cannot name a stack" in refused(name="no/slash")
    own_file = {"value": {"get_file": (server.mortise.write("own.txt", "mine")).as_uri()}}
    assert "outputs.own.value" in refused(GREETING | {"outputs": {"own": own_file}})
    assert heat.names(show_deleted=True) == server.admin.get("/v1/deployments")["items"] == []

    assert heat.get("/resource_types", 400)["type"] == "NotSupported"
    assert heat.call("DELETE", "/stacks", 405)["type"] == "HTTPMethodNotAllowed"
    assert "`colour`" in heat.get("/stacks", 400, colour="red")["message"]
    nowhere = Heat(server, heat.token, "nowhere").get("/stacks", 403)
    assert "no target `nowhere`" in nowhere["message"]


def test_roles_and_limits_hold_and_changes_are_audited(server, heat):
    def holder(name, role, **limits):
        return Heat(server, server.admin.issue(name, role, **limits).token)

    stack = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(stack, "CREATE_COMPLETE")
    reads = ["", "/events", "/outputs", "/outputs/line", "/resources", "/resources/name"]
    guarded = [
        *(("POST", path) for path in ("/validate", "/stacks", "/stacks/preview")),
        *((method, stack) for method in ("PUT", "PATCH", "DELETE")),
        *((method, f"{stack}/preview") for method in ("PUT", "PATCH")),
        *(("POST", f"{stack}/{part}") for part in ("actions", "resources/name/signal")),
        *(("GET", f"{stack}/{part}") for part in ("template", "environment", "files")),
    ]
    viewer = holder("viewer", "viewer")
    named = holder("named", "deployer", deployments=["shop-*"])
    placed = holder("placed", "deployer", targets=["aws"])
    for method, path in guarded + [("GET", stack + part) for part in reads]:
        for nobody in (None, "mortise_admin_" + "0" * 64, "gAAAAAB"):
            Heat(server, nobody).call(method, path, 401)
        viewer.call(method, path, 403 if (method, path) in guarded else 200)
        placed.call(method, path, 403)
        if path.startswith(stack):
            named.call(method, path, 404, {"cancel_update": None})
    assert named.names() == []
    named.create("other", GREETING, 403, parameters=ADA)

    assert viewer.output(stack, "password") == "(secret)"
    assert "swordfish" not in json.dumps(heat.get(stack))
    assert heat.output(stack, "password") == "swordfish"
    audit = server.admin.get("/v1/audit")["items"]
    assert {(each["who"], each["action"], each["status"]) for each in audit} >= {
        *(("admin", "createStack", 201), ("admin", "revealOutputs", 200)),
        *(("viewer", "deleteStack", 403), ("named", "createStack", 403)),
    }


def test_a_signal_ends_a_create_that_a_crash_cut_in_two(server, heat):
    stack = heat.create("w", WAITING)
    heat.await_resource(stack, "Wait", "IN_PROGRESS")
    assert heat.call("PATCH", stack, 409, {})["type"] == "ActionInProgress"
    fault = heat.call("POST", f"{stack}/resources/Wait/signal", 400)
    assert fault["type"] == "ResourceActionNotSupported"
    server.kill()
    server.start()
    signal(heat, stack, {"Status": "SUCCESS", "UniqueId": "one", "Data": "up"})
    heat.settle(stack, "CREATE_COMPLETE")
    assert json.loads(heat.output(stack, "Data")) == {"one": "up"}
    assert heat.story(stack, resource_name="w") == ["w CREATE_IN_PROGRESS", "w CREATE_COMPLETE"]


@pytest.mark.full
def test_validating_and_previewing_change_nothing(server, heat):
    checked = heat.call("POST", "/validate", 200, {"template": GREETING})
    assert checked["Description"] == "Greets someone"
    who, word, password = checked["Parameters"].values()
    assert (who["Type"], who["MinLength"], word["Default"]) == ("String", 2, "Hello")
    assert (password["NoEcho"], password["Default"]) == ("true", "******")
    body = {"stack_name": "hi", "template": GREETING, "parameters": ADA}
    name, line = heat.call("POST", "/stacks/preview", 200, body)["stack"]["resources"]
    assert (name["properties"], line["resource_type"]) == ({"value": "Ada"}, "OS::Heat::Value")
    assert server.admin.get("/v1/deployments")["items"] == []

    stack = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(stack, "CREATE_COMPLETE")
    resources = {"name": GREETING["resources"]["name"], "new": {"type": "OS::Heat::None"}}
    edited = GREETING | {"resources": resources, "outputs": {}}
    changes = heat.call("PATCH", f"{stack}/preview", 200, {"template": edited})["resource_changes"]
    assert {kind: [each["resource_name"] for each in group] for kind, group in changes.items()} == {
        **{"added": ["new"], "deleted": ["line"], "unchanged": ["name"]},
        **{"replaced": [], "updated": []},
    }
    heat.settle(stack, "CREATE_COMPLETE")


@pytest.mark.full
def test_a_patch_keeps_files_environments_and_the_parameters_that_are_still_declared(heat):
    def inner(value):
        parameters = {"mark": {"type": "string", "default": "."}}
        joined = {"list_join": ["", [value, {"get_param": "mark"}]]}
        resources = {"text": {"type": "OS::Heat::Value", "properties": {"value": joined}}}
        outputs = {"text": {"value": {"get_attr": ["text", "value"]}}}
        return GREETING | {"parameters": parameters, "resources": resources, "outputs": outputs}

    environment = {
        "resource_registry": {"My::Note": "file:///src/note.yaml"},
        "parameter_defaults": {"mark": "!"},
        "parameters": {"who": "Ada", "word": "Hi", "password": "hunter22"},
    }
    files = {
        "file:///src/note.yaml": json.dumps(inner({"get_file": "file:///src/note.txt"})),
        "file:///src/note.txt": "noted",
        "file:///src/env.yaml": json.dumps(environment),
    }
    template = GREETING | {
        "resources": GREETING["resources"] | {"note": {"type": "My::Note"}},
        "outputs": GREETING["outputs"] | {"note": {"value": {"get_attr": ["note", "text"]}}},
    }
    stack = heat.create("hi", template, files=files, environment_files=["file:///src/env.yaml"])
    heat.settle(stack, "CREATE_COMPLETE")
    assert (heat.output(stack, "line"), heat.output(stack, "note")) == ("Hi, Ada", "noted!")
    assert "hunter22" not in json.dumps(
        [heat.get(f"{stack}/{it}") for it in ("environment", "files")]
    )
    top = heat.get(f"{stack}/resources")["resources"]
    assert {each["resource_name"] for each in top} == {"name", "line", "note"}
    [nested] = heat.get(f"{stack}/resources", nested_depth=1, name="note.text")["resources"]
    assert (nested["parent_resource"], nested["resource_status"]) == ("note", "CREATE_COMPLETE")

    del template["outputs"]["password"]
    template["parameters"] = {name: GREETING["parameters"][name] for name in ("who", "word")}
    patch = {"template": template, "files": {"file:///src/note.txt": "amended"}}
    heat.call("PATCH", stack, 202, patch | {"clear_parameters": ["word"]})
    heat.settle(stack, "UPDATE_COMPLETE")
    assert (heat.output(stack, "line"), heat.output(stack, "note")) == ("Hello, Ada", "amended!")


@pytest.mark.full
def test_a_failure_is_told_and_is_undone_if_that_was_asked_for(heat):
    failure = {"status": "FAILURE", "reason": "the disk is full"}
    kept = heat.create("kept", WAITING)
    signal(heat, kept, failure)
    reason = heat.settle(kept, "CREATE_FAILED")["stack_status_reason"]
    assert (
        reason.startswith("Resource CREATE failed: resources.Wait: ") and "disk is full" in reason
    )
    assert heat.get(f"{kept}/resources/Wait")["resource"]["resource_status"] == "CREATE_FAILED"

    undone = heat.create("undone", WAITING, disable_rollback=False)
    signal(heat, undone, failure)
    heat.settle(undone, "ROLLBACK_COMPLETE")
    assert [each.split()[1] for each in heat.story(undone, resource_name="undone")] == [
        *("CREATE_IN_PROGRESS", "CREATE_FAILED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_COMPLETE")
    ]
    assert heat.get(f"{undone}/template") == WAITING
    heat.create("undone", WAITING, 409)
    heat.call("DELETE", undone, 204)
    heat.settle(undone, "DELETE_COMPLETE")

    stack = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(stack, "CREATE_COMPLETE")
    heat.call("PUT", stack, 202, {"template": WAITING, "disable_rollback": "false"})
    signal(heat, stack, failure)
    assert heat.settle(stack, "ROLLBACK_COMPLETE")["parameters"]["who"] == "Ada"
    assert heat.get(f"{stack}/template") == GREETING


@pytest.mark.full
def test_a_run_is_ended_by_a_delete_a_cancel_or_its_time_limit(server, heat):
    late = heat.create("late", WAITING, timeout_mins=1)
    doomed = heat.create("doomed", WAITING)
    heat.await_resource(doomed, "Wait", "IN_PROGRESS")
    heat.call("DELETE", doomed, 204)
    heat.settle(doomed, "DELETE_COMPLETE")

    stack = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(stack, "CREATE_COMPLETE")
    for action, outcome in (
        ("cancel_update", "ROLLBACK_COMPLETE"),
        ("cancel_without_rollback", "UPDATE_FAILED"),
    ):
        heat.call("PUT", stack, 202, {"template": WAITING})
        heat.await_resource(stack, "Wait", "IN_PROGRESS")
        heat.call("POST", "/stacks/hi/actions", 200, {action: None})
        heat.settle(stack, outcome)
    assert heat.call("POST", f"{stack}/actions", 400, {"suspend": None})["type"] == "NotSupported"

    server.stop()
    server.start()
    assert heat.settle(late, "CREATE_FAILED")["stack_status_reason"] == "Timed out"


@pytest.mark.full
def test_lists_are_filtered_sorted_and_paged(heat):
    for name, tags in (("b", ["x", "y"]), ("c", ["x"]), ("a", [])):
        heat.settle(heat.create(name, GREETING, parameters=ADA, tags=tags), "CREATE_COMPLETE")
    assert heat.names() == ["a", "c", "b"]
    assert heat.names(sort_keys="stack_name", sort_dir="asc", limit=2) == ["a", "b"]
    assert heat.names(marker=heat.get("/stacks/c")["stack"]["id"]) == ["b"]
    assert heat.names(name=["a", "b"], action="CREATE") == ["a", "b"]
    assert (heat.names(tags="x,y"), heat.names(tags_any="x,y")) == (["b"], ["c", "b"])
    assert (heat.names(not_tags="x,y"), heat.names(not_tags_any="x,y")) == (["a", "c"], ["a"])
    assert heat.get("/stacks?status=FAILED&with_count=true") == {"stacks": [], "count": 0}
    assert len(heat.get("/stacks/detail")["stacks"]) == 3


@pytest.mark.full
def test_a_deployment_that_is_no_stack_cannot_be_seen_or_taken(server, heat):
    server.admin.deploy("plain", BLUEPRINT)
    heat.call("DELETE", "/stacks/plain", 404)
    assert "taken by a deployment" in heat.create("plain", WAITING, 409)["message"]

    stack = heat.create("hi", GREETING, parameters=ADA)
    heat.settle(stack, "CREATE_COMPLETE")
    server.admin.deploy("hi", BLUEPRINT)
    assert heat.names() == []
    server.admin.post("/v1/deployments/hi/rollback", status=202)
    assert heat.settle(stack, "ROLLBACK_COMPLETE")["parameters"]["who"] == "Ada"


@pytest.mark.full
def test_a_deleted_stack_leaves_no_template_or_parameter_in_the_store(server, heat):
    def kept():
        [store] = server.mortise.home.glob("*.db")
        with closing(sqlite3.connect(store)) as database:
            query = "SELECT count(*) FROM records WHERE collection = 'heat-sources'"
            return database.execute(query).fetchone()[0]

    heat.settle(heat.create("hi", GREETING, parameters=ADA), "CREATE_COMPLETE")
    assert kept() == 1
    server.admin.post("/v1/deployments/hi/destroy", status=202)
    wait_for(lambda: not kept(), "the stack's source to be dropped")


@pytest.mark.full
def test_the_servers_own_limits_hold(new_server):
    new_server.configure(
        "[server]\nupload_bytes = 4000\nrequests_per_second = 1\nrequest_burst = 5"
    )
    new_server.configure("[limits]\nbundle_files = 3")
    server = new_server.start(local=False)
    assert "--allow-local" in Heat(server, server.admin.token).get("/stacks", 403)["message"]
    heat = Heat(server, server.admin.token, "aws")
    assert "upload_bytes" in heat.create("a", WAITING, 413, files={"a": "x" * 4000})["message"]
    assert (
        "bundle_files" in heat.create("a", WAITING, 400, files=dict.fromkeys("abc", ""))["message"]
    )
    assert 429 in {heat.send("GET", "/stacks").status_code for _ in range(30)}
