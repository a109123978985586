"""`mortise convert`. host/formats/tests has its text, and test_corpus.py converts public files."""

import json
from pathlib import Path

import pytest

from testbed.corpus.conversion import assert_same_plan, converted
from testbed.deployment import Deployment
from testbed.ec2 import images
from testbed.product import configure

CASES = Path(__file__).parents[2] / "host/formats/tests/formats/conversions"

NESTING = """\
heat_template_version: 2016-10-14
parameters:
  first-name: { type: string, default: Ada }
resources:
  the greeting:
    type: parts/greeting.yaml
    properties: { name: { get_param: first-name } }
outputs:
  text: { value: { get_attr: [the greeting, text] } }
"""

GREETING = """\
heat_template_version: 2016-10-14
parameters:
  name: { type: string }
resources:
  index:
    type: OS::Heat::Value
    properties:
      value:
        str_replace: { template: { get_file: words }, params: { $name: { get_param: name } } }
outputs:
  text: { value: { get_attr: [index, value] } }
"""

SCRIPTED = """\
tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml]
node_templates:
  host:
    type: cloudify.nodes.Compute
    properties: { ip: localhost, agent_config: { install_method: none } }
  app:
    type: cloudify.nodes.ApplicationModule
    interfaces:
      cloudify.interfaces.lifecycle: { create: scripts/create.sh }
    relationships:
      - { type: cloudify.relationships.contained_in, target: host }
"""


@pytest.fixture
def nesting(shop, mortise):
    mortise.write("source/parts/greeting.yaml", GREETING)
    mortise.write("source/parts/words", "Hello, $name, for ${{ 5 }}\n")
    shop.file = mortise.write("source/stack.yaml", NESTING)
    return shop


def test_a_converted_template_plans_the_same_on_a_cloud(aws_shop):
    aws_shop.file = CASES / "stack.yaml"
    image = f'images = {{ ami-00000002 = "{images.DEBIAN}" }}'
    configure(aws_shop.mortise.home, "targets.aws.settings", image)
    inputs = ["-i", "Stage=live", "-i", "Port=443", "-i", "Password=abc", "-i", "Peers=x, y"]
    assert_same_plan(aws_shop, converted(aws_shop), inputs)


def test_its_rules_and_constraints_still_refuse_inputs(mortise):
    native = mortise.write("native.yaml", mortise("convert", CASES / "stack.yaml").stdout)
    for given, words in [
        ("Stage=live", "choose another port"),
        ("Password=A", "lower-case letters"),
    ]:
        report = mortise.json("check", native, "-i", given, "--target", "aws", status=1)
        [found] = report["diagnostics"]
        assert (found["code"], found["help"]) == ("invalid-input", words)


def test_a_warning_for_some_targets_stays_a_warning(mortise):
    properties = {"ImageId": "debian-12", "Monitoring": True}
    stack = {"Resources": {"Host": {"Type": "AWS::EC2::Instance", "Properties": properties}}}
    text = mortise("convert", mortise.write("stack.json", json.dumps(stack))).stdout
    native = mortise.write("native.yaml", text)
    assert mortise.json("check", native, "--target", "aws")["diagnostics"] == []
    [found] = mortise.json("check", native, "--target", "openstack")["diagnostics"]
    assert (found["severity"], found["code"]) == ("warning", "broken-rule")
    assert "`Monitoring`" in found["message"]


def test_a_converted_blueprint_takes_over_a_live_deployment_with_no_change(nesting, mortise):
    run = nesting.up("-i", "first-name=Grace")
    assert run.report["outputs"] == {"text": "Hello, Grace, for ${{ 5 }}\n"}
    beside = Deployment(mortise, nesting.target)
    beside.file = mortise.write("source/native.yaml", mortise("convert", nesting.file).stdout)
    for native in (converted(nesting), beside):
        plan = native.plan("-i", "first-name=Grace")
        assert (plan["changes"], plan["outputs"]) == ([], run.report["outputs"])


def test_a_folder_gets_the_files_that_the_blueprint_uses(shop, mortise):
    mortise.write("source/scripts/create.sh", "ctx logger info made\n")
    shop.file = mortise.write("source/blueprint.yaml", SCRIPTED)
    assert "needs-files" in mortise("convert", shop.file).stderr
    assert_same_plan(shop, converted(shop), [])


def test_nothing_is_overwritten(nesting, mortise):
    kept = mortise.write("taken/blueprint.yaml", "mine")
    for out in (kept, kept.parent):
        assert "overwrites nothing" in mortise("convert", nesting.file, "-o", out, status=1).stderr
    assert [*kept.parent.iterdir()] == [kept] and kept.read_text() == "mine"


def test_json_has_every_file_or_else_the_errors(nesting, mortise):
    answer = mortise.json("convert", nesting.file)
    assert (answer["format"], [*answer["modules"]]) == ("hot", ["parts/greeting.yaml"])
    assert "blueprint: parts/greeting.yaml" in answer["blueprint"]
    broken = mortise.write("macro.yaml", "Resources: {}\nTransform: Macro\n")
    [found] = mortise.json("convert", broken, status=1)["diagnostics"]
    assert (found["code"], found["line"]) == ("unsupported", 2)
