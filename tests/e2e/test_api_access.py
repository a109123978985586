"""Tokens, roles, limits and the audit."""

import re

from testbed.blueprints import GREETING
from testbed.server import Api
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]

ROLES = ["viewer", "deployer", "administrator"]

# Written out, so that a route's role cannot change in the server's table alone.
OPEN = {"health", "readiness", "openapi", "docs"}
# A signature is the credential here, and no token stands in for it.
SIGNED = {"putSignal", "postSignal", "triggerPolicy"}
VIEWER = {
    *("listBlueprints", "listVersions", "getVersion", "getPlan", "getRun", "listDeployments"),
    *("getDeployment", "getOutputs", "getHistory", "listTargets", "listEvents", "streamEvents"),
    *("listPlugins", "getPlugin", "listTypes", "listPluginCalls", "whoAmI", "metrics"),
    *("getExplanation", "getDiagnosticPage", "getMetrics"),
}
DEPLOYER = {
    *("uploadBlueprint", "getFile", "check", "createPlan", "approvePlan", "apply", "destroy"),
    *("resume", "rollback", "heal", "cancel", "drift", "getTarget", "testTarget"),
    *("scale", "act", "openShell"),
}


def routes(server, name="absent"):
    """Each documented operation's ID, method, path template and a path to call it at."""
    for template, methods in server.stranger.get("/v1/openapi.json")["paths"].items():
        path = re.sub(r"\{\w+\}", name, re.sub(r"\{(version|run)\}", "1", template))
        for method, operation in methods.items():
            yield operation["operationId"], method, template, path


def test_every_route_admits_only_the_roles_that_it_should(server):
    holders = {role: server.admin.issue(role, role) for role in ROLES}
    revoked = server.admin.issue("revoked", "administrator")
    server.admin.post("/v1/tokens/revoked/revoke")
    forged = Api(server, "mortise_admin_" + "0" * 64)

    walked = set()
    for operation, method, _, path in routes(server):
        walked.add(operation)
        if operation in SIGNED:
            callers = (server.stranger, *holders.values())
            assert {each.send(method, path).status_code for each in callers} == {403}, operation
            continue
        for nobody in (server.stranger, revoked, forged):
            status = nobody.send(method, path).status_code
            assert status == (200 if operation in OPEN else 401), operation
        needs = 0 if operation in OPEN | VIEWER else 1 if operation in DEPLOYER else 2
        for rank, role in enumerate(ROLES):
            status = holders[role].send(method, path).status_code
            allowed = (200, 400, 404, 422) if rank >= needs else (403,)
            assert status in allowed, (operation, role)
    assert walked > OPEN | SIGNED | VIEWER | DEPLOYER


def test_a_limited_token_is_refused_on_every_route_that_names_another_deployment(server):
    server.admin.deploy("theirs", GREETING)
    by_name = server.admin.issue("by-name", "deployer", deployments=["ours-*"])
    by_target = server.admin.issue("by-target", "deployer", targets=["aws"])
    plan = server.admin.post("/v1/deployments/theirs/plans", {"goal": "destroy"})["id"]

    named = [route for route in routes(server, "theirs") if "{deployment}" in route[2]]
    assert len(named) > 10
    for api in (by_name, by_target):
        for _, method, _, path in named:
            api.call(method, path, 403)
        api.get(f"/v1/plans/{plan}", 403)
        api.post(f"/v1/plans/{plan}/approve", status=403)
        assert api.get("/v1/deployments") == {"items": [], "next": None}
    server.admin.settle("theirs", "ready")


def test_a_token_limited_by_name_works_within_its_names_and_sees_no_other_blueprint(server):
    theirs = server.admin.upload("theirs", GREETING)
    ours = server.admin.issue("ours", "deployer", deployments=["ours-*"])
    ours.deploy("ours-1", GREETING)

    assert [item["name"] for item in ours.get("/v1/deployments")["items"]] == ["ours-1"]
    assert [item["name"] for item in ours.get("/v1/blueprints")["items"]] == ["ours-1"]
    ours.get("/v1/blueprints/theirs/versions/1/file?path=blueprint.yaml", 403)
    ours.call("POST", "/v1/blueprints/theirs/versions", 403, data=GREETING)
    ours.post("/v1/deployments/ours-2/apply", {"blueprint": theirs}, 403)


def test_a_token_limited_by_target_cannot_deploy_to_another(server):
    api = server.admin.issue("cloud", "deployer", targets=["aws"])
    assert [target["name"] for target in api.get("/v1/targets")] == ["aws"]
    body = {"blueprint": api.upload("a", GREETING), "target": "local"}
    answer = api.send("POST", "/v1/deployments/a/apply", json=body)
    assert answer.status_code in (403, 422)
    assert "local" in answer.text
    server.admin.get("/v1/deployments/a", 404)


def test_only_a_deployer_can_reveal_a_secret_and_the_audit_says_so(server):
    server.admin.deploy("a", GREETING, inputs={"password": "tawny-port-1977"})
    viewer, deployer = (server.admin.issue(role, role) for role in ROLES[:2])

    for part in ("", "/outputs", "/history", "/events", "/runs/1"):
        assert "tawny-port" not in str(viewer.get(f"/v1/deployments/a{part}"))
    viewer.get("/v1/deployments/a/outputs", 403, reveal="true")
    assert deployer.get("/v1/deployments/a/outputs", reveal="true")["password"] == "tawny-port-1977"

    latest = server.admin.get("/v1/audit", limit=2)["items"]
    assert [(entry["who"], entry["action"], entry["status"]) for entry in latest] == [
        ("deployer", "revealOutputs", 200),
        ("viewer", "revealOutputs", 403),
    ]


def test_the_audit_holds_each_change_and_refusal_and_no_read(server):
    viewer = server.admin.issue("viewer", "viewer")
    server.admin.deploy("a", GREETING)
    viewer.post("/v1/deployments/a/destroy", status=403)

    entries = server.admin.get("/v1/audit")["items"]
    assert [(it["who"], it["action"], it["status"], it["made"]) for it in entries[:-1]] == [
        ("viewer", "destroy", 403, None),
        ("admin", "apply", 202, "/v1/deployments/a/runs/1"),
        ("admin", "uploadBlueprint", 201, "/v1/blueprints/a/versions/1"),
        ("admin", "createToken", 201, "/v1/tokens/viewer"),
    ]
    assert entries[-1]["path"] == "/v1/tokens/admin"


def test_the_first_token_is_printed_once_and_no_token_is_kept_or_logged(server):
    other = server.admin.issue("other", "deployer")
    other.deploy("a", GREETING, inputs={"password": "tawny-port-1977"})
    first = server.stop()
    server.start()
    assert server.admin.get("/v1/whoami")["role"] == "administrator"
    second = server.stop()

    assert first.stdout.count(server.admin.token) == 1
    kept = b"".join(path.read_bytes() for path in server.mortise.home.rglob("*") if path.is_file())
    for secret in (server.admin.token[-64:], other.token[-64:], "tawny-port"):
        assert secret not in first.stderr + second.output
        assert secret.encode() not in kept


def test_a_token_expires(server):
    brief = server.admin.issue("brief", "viewer", expires_in=1)
    wait_for(lambda: not brief.send("GET", "/v1/whoami").ok, "the token to expire")
    assert "expired" in brief.get("/v1/whoami", 401)["detail"]


def test_revoking_a_token_ends_its_stream_before_it_hears_more(server):
    server.admin.deploy("a", GREETING)
    events = server.admin.issue("viewer", "viewer").stream("a")
    while next(events)["kind"] != "run_ended":
        pass
    server.admin.post("/v1/tokens/viewer/revoke")
    server.admin.post("/v1/deployments/a/destroy", status=202)
    assert list(events) == []


def test_a_name_is_never_reused_and_an_administrator_is_never_limited(server):
    server.admin.issue("ci", "viewer")
    server.admin.post("/v1/tokens/ci/revoke")
    server.admin.post("/v1/tokens", {"name": "ci", "role": "viewer"}, 409)
    server.admin.post("/v1/tokens", {"name": "b", "role": "administrator", "targets": ["a"]}, 422)


def test_the_token_command_works_on_the_store_and_through_a_running_server(server):
    limits = ("--role", "deployer", "--target", "aws", "--deployment", "shop-*", "--yes")
    stored = Api(server, server.mortise("token", "create", "stored", *limits).stdout.strip())
    remote = Api(server, server.cli("token", "create", "remote", *limits).stdout.strip())
    for api in (stored, remote):
        seen = api.get("/v1/whoami")
        assert (seen["role"], seen["targets"], seen["deployments"]) == (
            "deployer",
            ["aws"],
            ["shop-*"],
        )

    server.mortise("token", "revoke", "remote", "--yes")
    server.cli("token", "revoke", "stored", "--yes")
    for api in (stored, remote):
        assert "revoked" in api.get("/v1/whoami", 401)["detail"]
    assert server.cli("token", "list").stdout == server.mortise("token", "list").stdout


def test_a_client_past_its_rate_is_refused_and_others_are_not(new_server):
    new_server.configure("[server]\nrequests_per_second = 1\nrequest_burst = 5")
    server = new_server.start()
    eager = server.admin.issue("eager", "viewer")
    for api in (eager, server.stranger):
        refused = [
            it for it in (api.send("GET", "/v1/whoami") for _ in range(30)) if it.status_code == 429
        ]
        assert refused[0].json()["code"] == "rate-limited"
        assert refused[0].headers["Retry-After"] == "1"
    server.admin.get("/v1/whoami")
