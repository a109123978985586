"""Both providers pass one suite, and the table in the manual says what each run found.

With `UPDATE_DOCS=1`, a run writes its row of the table.
"""

import os
import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs/conformance.md"
TYPES = ["instance", "firewall", "address", "network", "subnet", "volume", "keypair"]
ONLY_ON_AWS = """
    aws.internet-gateway aws.gateway-attachment aws.route-table aws.route aws.route-association
    aws.nat-gateway aws.interface aws.interface-attachment aws.address-association
    aws.firewall-rule aws-iam.role aws-iam.role-policy aws-iam.instance-profile
"""


def kit(mortise, plugin, target, name):
    run = mortise.spawn(
        "plugin", "test", plugin, "--target", target, "--type", name, "--yes", "--json"
    )
    [report] = run.wait(timeout=3600).json()["types"]
    return report


def conforms(mortise, provider, against):
    (mortise.home / "config.toml").write_text(f"[targets.{provider}.settings]\nlag_seconds = 0.1\n")
    reports = [kit(mortise, provider, provider, name) for name in TYPES]
    checks = {report["name"]: report["checks"] for report in reports}
    passed = {name: [it for it in checks[name] if it["status"] == "passed"] for name in TYPES}
    assert [(name, it) for name in TYPES for it in checks[name] if it not in passed[name]] == []
    assert [left for report in reports for left in report["left_behind"]] == []

    start = f"| `{provider}` | {against} |"
    row = start + "".join(f" {len(passed[name])} of {len(checks[name])} |" for name in TYPES)
    if os.environ.get("UPDATE_DOCS"):
        MANUAL.write_text(re.sub(f"(?m)^{re.escape(start)}.*", row, MANUAL.read_text()))
    assert row in MANUAL.read_text().splitlines(), "the table is stale: set UPDATE_DOCS=1"


def test_the_aws_provider_conforms_and_leaves_nothing(mortise, cloud):
    conforms(mortise, "aws", "a simulator")
    assert cloud.calls["RunInstances"] > 0
    assert cloud.census().kinds == {}


@pytest.mark.full
@pytest.mark.parametrize("kind", ONLY_ON_AWS.split())
def test_a_type_that_only_aws_has_conforms_and_leaves_nothing(mortise, cloud, kind):
    (mortise.home / "config.toml").write_text("[targets.aws.settings]\nlag_seconds = 0.1\n")
    plugin, name = kind.split(".")
    report = kit(mortise, plugin, "aws", name)
    assert [it for it in report["checks"] if it["status"] == "failed"] == []
    assert cloud.changes
    assert (report["left_behind"], cloud.census().kinds) == ([], {})


def test_the_openstack_provider_conforms_and_leaves_nothing(mortise, openstack, request):
    is_real = request.node.callspec.params["openstack"] == "real"
    conforms(mortise, "openstack", "real services" if is_real else "a stand-in")
    assert openstack.calls["POST /servers"] > 0
    assert openstack.census().kinds == {}
