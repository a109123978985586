"""Schemathesis, against the OpenAPI document that the server gives."""

import subprocess
import sys

import pytest

from testbed.blueprints import GREETING

pytest_plugins = ["testbed.server_fixtures"]
pytestmark = pytest.mark.full

# Most generated names are of nothing, so a second pass names things that exist.
EXISTING = """
[parameters]
"path.deployment" = "a"
"path.blueprint" = "a"
"path.version" = 1
"path.run" = 1
"path.token" = "spare"
"path.plugin" = "value"
"path.plan" = "{plan}"
"query.path" = "blueprint.yaml"
"""

# A body can fit its schema and still be refused, as one that names no blueprint is.
# A stream of all runs, or a long wait, has no end to check.
# An invented signature must never be accepted.
SETTINGS = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "409", "422"]

[[operations]]
include-operation-id = "streamEvents"
parameters = { "query.run" = 1 }

[[operations]]
include-operation-id = "listEvents"
parameters = { "query.wait" = 0 }

[[operations]]
include-path = "/v1/signals/{signature}"
checks.positive_data_acceptance.expected-statuses = ["403"]

[[operations]]
include-operation-id = "triggerPolicy"
checks.positive_data_acceptance.expected-statuses = ["403"]
"""


@pytest.fixture
def server(new_server):
    new_server.configure("[server]\nrequests_per_second = 100000")
    return new_server.start()


def fuzz(server, settings, *selection):
    server.mortise.write("schemathesis.toml", settings)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.admin.token}", "--checks", "all"]
    command += ["--max-examples", "25", "--phases", "coverage,fuzzing", "--seed", "1", *selection]
    result = subprocess.run(command, cwd=server.mortise.folder, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    # Had it revoked its own token, it would have tested nothing.
    server.admin.get("/v1/whoami")


def test_invented_requests_find_no_fault_and_no_departure(server):
    # No run ever ends on this server, so no invented webhook is called.
    fuzz(server, SETTINGS, "--exclude-operation-id", "revokeToken")
    assert server.admin.get("/v1/deployments")["items"] == []


def test_requests_about_what_exists_find_no_fault_and_no_departure(server):
    server.admin.deploy("a", GREETING)
    server.admin.issue("spare", "viewer")
    plan = server.admin.post("/v1/deployments/a/plans", {"goal": "heal"})["id"]
    spared = ("--exclude-tag", "Webhooks", "--exclude-operation-id", "deleteBlueprint")
    fuzz(server, EXISTING.format(plan=plan) + SETTINGS, *spared)
