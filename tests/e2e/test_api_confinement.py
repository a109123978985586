"""A deployer cannot reach the server's files, environment or shell.

Each test plants a file or a variable of its own on the server, and looks for it in the answers.
"""

import json

import pytest

from testbed.blueprints import GREETING

pytest_plugins = ["testbed.server_fixtures"]

PLANTED = "planted-on-the-server"
HOST = {"type": "instance", "with": {"image": "debian-12", "size": "small"}}


def blueprint(**resources):
    return json.dumps({"mortise": 1, "resources": resources})


@pytest.fixture
def deployer(new_server, cloud, monkeypatch):
    monkeypatch.setenv("PLANTED", PLANTED)
    new_server.mortise.write("planted.yaml", f"mortise: 1\n{PLANTED}: 1\n")
    new_server.configure('[targets.lab]\nprovider = "local"')
    return new_server.start(local=False).admin.issue("deployer", "deployer")


def test_targets_of_the_local_provider_are_off_and_the_answer_says_how_to_allow_them(deployer):
    assert [target["name"] for target in deployer.get("/v1/targets")] == ["aws", "openstack"]
    for text, fields in (
        (blueprint(host=HOST), {}),
        (blueprint(host=HOST), {"target": "local"}),
        (blueprint(host=HOST), {"target": "lab"}),
        (blueprint(host={**HOST, "target": "lab"}), {"target": "aws"}),
    ):
        assert "allow_local = true" in json.dumps(deployer.apply("a", text, 422, **fields))


def test_the_setting_allows_them(new_server):
    new_server.configure("[server]\nallow_local = true")
    new_server.start(local=False).admin.deploy("a", blueprint(host=HOST))


def test_a_local_machine_named_on_another_target_runs_nothing(deployer, tmp_path):
    touch = f"touch {tmp_path}/reached"
    host = {**HOST, "type": "local.instance"}
    for name, resources in {
        "script": {
            "host": host,
            "job": {"type": "script", "on": "host", "with": {"create": "a.sh"}},
        },
        "probe": {"host": {**host, "ready": {"command": touch}}},
    }.items():
        files = {"blueprint.yaml": blueprint(**resources), "a.sh": f"#!/bin/sh\n{touch}\n"}
        body = {"blueprint": deployer.upload(name, files), "target": "aws"}
        answer = deployer.send("POST", f"/v1/deployments/{name}/apply", json=body)
        said = json.dumps(deployer.settle(name, "failed")) if answer.ok else answer.text
        assert "local" in said
    assert not (tmp_path / "reached").exists()


def test_no_path_in_a_blueprint_or_a_request_names_a_file_of_the_server(deployer):
    planted = deployer.server.mortise.folder / "planted.yaml"
    for path in (str(planted), "planted.yaml", "../work/planted.yaml"):
        job = {"type": "script", "on": "host", "with": {"create": path}}
        for text, fields in (
            (blueprint(host=HOST, job=job), {}),
            (blueprint(part={"blueprint": path}), {}),
            (GREETING, {"entry": path}),
        ):
            fields |= {"target": "aws", "origin": str(planted.parent)}
            said = json.dumps(deployer.apply("a", text, 422, **fields))
            assert any(why in said for why in ("is absolute", "there is no file", "leads out")), (
                said
            )
            assert PLANTED not in said


def test_a_diagnostic_quotes_no_line_of_a_server_file_that_an_input_claims_to_come_from(deployer):
    planted = deployer.server.mortise.folder / "planted.yaml"
    places = {"who": {"file": str(planted), "line": 2, "column": 1, "length": 1}}
    problem = deployer.apply(
        "a", GREETING, 422, target="aws", inputs={"who": []}, input_places=places
    )
    assert problem["diagnostics"][0]["file"] == str(planted)
    assert PLANTED not in json.dumps(problem)


def test_nothing_expands_the_servers_environment(deployer):
    deployer.deploy("a", GREETING, target="aws", inputs={"who": "$PLANTED ${PLANTED}"})
    assert deployer.get("/v1/deployments/a/outputs")["greeting"] == "hello $PLANTED ${PLANTED}"
    for expression in ("env.PLANTED", "env('PLANTED')"):
        text = blueprint(copy={"type": "value", "with": {"value": f"${{{{ {expression} }}}}"}})
        assert PLANTED not in json.dumps(deployer.apply("b", text, 422, target="aws"))


def test_a_folder_that_one_token_names_is_never_a_path_to_anyone_else(deployer):
    server = deployer.server
    deployer.deploy("a", GREETING, target="aws", origin=str(server.mortise.folder))
    assert deployer.get("/v1/deployments/a")["origin"] == str(server.mortise.folder)
    assert server.admin.get("/v1/deployments/a")["origin"] is None
    assert server.mortise.json("status", "a")["origin"].startswith("token:deployer:")
