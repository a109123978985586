"""Templates whose machines run the real cfn-init and cfn-signal: Debian's, and AWS's own."""

import json
import shutil
from pathlib import Path

import pytest

from testbed.deployment import Deployment
from testbed.openstack.backend import only_stand_in
from testbed.waiting import wait_for

pytest_plugins = ["testbed.puppet"]
pytestmark = [pytest.mark.full, pytest.mark.usefixtures("no_cloud_facts"), only_stand_in]

EXAMPLES = Path(__file__).parents[2] / "examples/cloudformation"
PASSWORD = "cellar-door-7"
POLICY = """
Parameters:
  Command: { Type: String, Default: "true" }
  Padding: { Type: String, Default: "" }
Resources:
  Shared:
    Type: AWS::CloudFormation::WaitConditionHandle
    Metadata: { greeting: grüß dich }
  Web:
    Type: AWS::EC2::Instance
    CreationPolicy:
      ResourceSignal: { Timeout: PT4M }
    Metadata:
      Padding: !Ref Padding
      AWS::CloudFormation::Init:
        config:
          files:
            /root/note: { content: !Sub "für ${AWS::StackName}" }
          commands:
            work: { command: !Ref Command }
    Properties:
      ImageId: debian-12
      InstanceType: small
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          export PATH=/opt/aws/bin:$PATH PYTHONIOENCODING=utf-8
          where="--stack ${AWS::StackId} --region ${AWS::Region}"
          cfn-get-metadata $where --resource Shared --key greeting >/root/greeting
          cfn-init -v $where --resource Web
          cfn-signal -e $? $where --resource Web
          cfn-signal $where --resource Warm --id cache
  Warm:
    Type: AWS::CloudFormation::WaitCondition
    CreationPolicy:
      ResourceSignal: { Timeout: PT10M, Count: 1 }
  Disk:
    Type: AWS::EC2::Volume
    DependsOn: Web
    Properties: { Size: 1, AvailabilityZone: !GetAtt Web.AvailabilityZone }
"""


@pytest.fixture(params=["aws", "openstack"])
def stack(request, mortise, plain_machines, aws_machines, openstack_machines):
    """A deployment on a cloud whose machines can call."""
    callback = f"http://{plain_machines.host_address}:7421"
    (mortise.home / "config.toml").write_text(
        f'[targets.{request.param}]\ncallback_url = "{callback}"\nsettings.lag_seconds = 1\n'
    )
    return Deployment(mortise, request.param)


@pytest.mark.parametrize("tools", ["heat", "aws"])
def test_mariadb_is_installed_and_loaded_when_the_wait_ends(stack, plain_machines, tools):
    plain_machines.add_layer("mariadb")
    if tools == "aws":
        plain_machines.add_layer("aws-tools")
    stack.file = EXAMPLES / "mariadb.yaml"
    run = stack.up("-i", f"Password={PASSWORD}")

    outputs, instance = run.report["outputs"], stack.made()["Database"]["id"]
    assert json.loads(outputs["Signals"]) == {instance: "shop"}
    machine = plain_machines[instance]
    query = f"mariadb -h {outputs['Host']} -u shop -p{PASSWORD} -Ne 'SELECT * FROM shop.joints'"
    assert machine.run(query).stdout.splitlines() == ["mortise and tenon", "dovetail"]
    ran = {"heat": "/var/cache/heat-cfntools/last_metadata", "aws": "/var/lib/cfn-init"}
    assert [it for it in ran if machine.run(f"ls {ran[it]}", status=None).status == 0] == [tools]
    assert machine.run("stat -c %a /var/lib/heat-cfntools/cfn-init-data").stdout == "600\n"
    assert PASSWORD not in json.dumps([run.report, run.events])
    stack.down()


def test_puppet_applies_the_tag_with_facts_and_a_broken_tag_fails_the_wait(
    stack, plain_machines, repository
):
    shutil.copytree(EXAMPLES / "site", repository.folder, dirs_exist_ok=True)
    repository.release("v1.0.0")
    repository.write("manifests/site.pp", "fail('this is not the tag')\n")
    repository.release("broken")
    stack.file = EXAMPLES / "puppet.yaml"
    run = stack.up("-i", f"Repository={repository.url}", "-i", "Role=worker")
    machine = plain_machines[run.report["outputs"]["Node"]]
    assert machine.run("cat /etc/motd").stdout == "This is a worker node of the stack shop.\n"
    stack.down()

    [error] = stack.failing_up("-i", f"Repository={repository.url}", "-i", "Tag=broken").errors
    assert "signalled FAILURE: see /var/log/cfn-init.log" in error["message"]


def test_a_creation_policy_fails_then_holds_back_what_depends_on_the_mended_machine(
    stack, plain_machines
):
    plain_machines.add_layer("aws-tools")
    stack.file = stack.mortise.write("stack.yaml", POLICY)
    failed = stack.failing_up("-i", "Command=false")
    broken = stack.made()["Web"]["id"]
    assert [f"`{broken}` signalled FAILURE" in it["message"] for it in failed.errors] == [True]
    assert "Disk create" not in failed.steps

    # So much metadata has to be compressed.
    mended = stack.up("-i", "Padding=" + "x" * 60_000)
    assert mended.in_order("Web create", "Web-ready create", "Disk create")
    made = stack.made()
    assert list(made["Web-ready"]["data"]) == [made["Web"]["id"]] != [broken]
    assert list(made["Warm"]["data"]) == ["cache"]
    machine = plain_machines[made["Web"]["id"]]
    assert machine.run("cat /root/note").stdout == "für shop"
    assert machine.run("cat /root/greeting").stdout.strip() == "grüß dich"
    stack.down()


def test_the_machine_goes_on_while_a_killed_run_is_down_and_signals_the_next(stack, plain_machines):
    plain_machines.add_layer("aws-tools")
    stack.file = stack.mortise.write("stack.yaml", POLICY)
    run = stack.start_up("-i", "Command=until [ -e /run/go ]; do sleep 0.1; done")
    [machine] = wait_for(lambda: plain_machines.running, "the instance", 120)
    run.kill()
    machine.run("touch /run/go")
    wait_for(lambda: any("cfn-signal" in it for it in machine.processes()), "cfn-signal", 120)
    stack.run("resume")
    assert list(stack.made()["Web-ready"]["data"]) == [machine.spec.id]
    assert plain_machines.running == [machine]


def test_heats_tools_read_with_the_key_what_the_machine_has_no_copy_of(stack, plain_machines):
    template = """
    HeatTemplateFormatVersion: 2012-12-12
    Resources:
      User: { Type: AWS::IAM::User }
      Key: { Type: AWS::IAM::AccessKey, Properties: { UserName: !Ref User } }
      Handle: { Type: AWS::CloudFormation::WaitConditionHandle, Metadata: { tier: back } }
      Web:
        Type: AWS::EC2::Instance
        Properties:
          ImageId: debian-12
          InstanceType: small
          UserData: !Sub |
            #!/bin/sh
            which=Handle key="--access-key ${Key} --secret-key ${Key.SecretAccessKey}"
            cfn-signal --data "$(cfn-get-metadata -s shop -r $which $key -k tier)" '${Handle}'
      Done:
        Type: AWS::CloudFormation::WaitCondition
        Properties: { Handle: !Ref Handle, Timeout: 240 }
    """
    stack.file = stack.mortise.write("stack.yaml", template)
    stack.up()
    assert list(stack.made()["Done"]["data"].values()) == ['"back"']
