"""CloudFormation templates, from the command line to the simulated EC2."""

import json
import shutil
from pathlib import Path

import pytest

from testbed.ec2 import images

BUCKET = Path(__file__).parents[2] / "target/test-components/bucket.wasm"

STACK = """\
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Stage: { Type: String, AllowedValues: [test, live], ConstraintDescription: say test or live }
  Password: { Type: String, NoEcho: "true", MinLength: "8", Default: correct-horse }
  Ports: { Type: List<Number>, Default: "80, 443" }
Mappings:
  Sizes: { us-east-1: { test: t3.micro, live: t3.large } }
Conditions:
  Live: !Equals [!Ref Stage, live]
Resources:
  Guard:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: parts/guard.json
      Parameters: { Port: !Select [1, !Ref Ports] }
  Address: { Type: AWS::EC2::EIP, Condition: Live, Properties: { InstanceId: !Ref Web } }
  Web:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: "{{resolve:ssm:/aws/service/debian/release/12/latest/amd64}}"
      InstanceType: !FindInMap [Sizes, !Ref AWS::Region, !Ref Stage]
      AvailabilityZone: !Select [1, !GetAZs ""]
      SecurityGroups: [default]
      SecurityGroupIds: [!GetAtt Guard.Outputs.Group]
      SourceDestCheck: false
      BlockDeviceMappings:
        - { DeviceName: /dev/xvda, Ebs: { VolumeSize: "20" } }
        - { DeviceName: /dev/sdm, Ebs: { VolumeSize: 10, VolumeType: io1, Iops: "200" } }
      Volumes: [{ VolumeId: !Ref Data, Device: /dev/sdh }]
      UserData: { Fn::Base64: !Sub "#!/bin/sh\\nserve ${Password}" }
  Data:
    Type: AWS::EC2::Volume
    DeletionPolicy: Retain
    Properties: { Size: 3, AvailabilityZone: !Select [1, !GetAZs ""], Encrypted: "true" }
Outputs:
  Place: { Value: !Sub "${AWS::StackName} in ${Web.AvailabilityZone}" }
  Address: { Condition: Live, Value: !Ref Address }
"""

PORT = {"Ref": "Port"}
GUARD = {
    "Parameters": {"Port": {"Type": "Number"}},
    "Resources": {
        "Group": {
            "Type": "AWS::EC2::SecurityGroup",
            "Properties": {
                "GroupDescription": "The front",
                "SecurityGroupIngress": [
                    {"IpProtocol": "icmp", "FromPort": 8, "ToPort": -1, "CidrIp": "0.0.0.0/0"},
                    {"IpProtocol": "tcp", "FromPort": PORT, "ToPort": PORT, "CidrIp": "0.0.0.0/0"},
                ],
            },
        }
    },
    "Outputs": {"Group": {"Value": {"Ref": "Group"}}},
}

STORE = """\
Resources:
  Store:
    Type: AWS::S3::Bucket
    Properties: { BucketName: !Sub "${AWS::StackName}-files" }
Outputs:
  Name: { Value: !Ref Store }
  Arn: { Value: !GetAtt Store.Arn }
"""

PLACE = """\
Resources: {}
Outputs:
  Place: { Value: !Sub "${AWS::Partition}:${AWS::Region}:${AWS::AccountId}" }
"""


def errors(mortise, *args):
    found = mortise.json("check", *args, status=None)["diagnostics"]
    return [each for each in found if each["severity"] == "error"]


@pytest.fixture
def stack(aws_shop, mortise):
    mortise.write("parts/guard.json", json.dumps(GUARD))
    aws_shop.file = mortise.write("stack.yaml", STACK)
    return aws_shop


def test_a_stack_goes_up_follows_its_parameters_and_leaves_only_what_it_retains(stack, cloud):
    given = [{"ParameterKey": "Stage", "ParameterValue": "test"}]
    run = stack.up("--inputs", stack.mortise.write("parameters.json", json.dumps(given)))
    assert run.report["outputs"] == {"Place": "shop in us-east-1b", "Address": None}
    assert "correct-horse" not in json.dumps([run.report, run.events])
    census = cloud.census()
    [web], [group] = census.instances, census.groups
    assert (web["ImageId"], web["InstanceType"]) == (images.DEBIAN, "t3.micro")
    assert {it["GroupName"] for it in web["SecurityGroups"]} == {"default", group["GroupName"]}
    assert web["SourceDestCheck"] is False
    assert {(it["FromPort"], it["ToPort"]) for it in group["IpPermissions"]} == {
        (8, -1),
        (443, 443),
    }
    disks = cloud.ec2.describe_volumes()["Volumes"]
    sizes = {it["Attachments"][0]["Device"]: it["Size"] for it in disks}
    assert sizes == {"/dev/xvda": 20, "/dev/sdm": 10, "/dev/sdh": 3}

    run = stack.up("-i", "Stage=live", exactly=False)
    census = cloud.census()
    assert run.report["outputs"]["Address"] == census.addresses[0]["PublicIp"]
    [resized] = census.instances
    assert (resized["InstanceId"], resized["InstanceType"]) == (web["InstanceId"], "t3.large")

    stack.down()
    census = cloud.census()
    assert census.kinds == {"volumes": 1}
    assert (census.volumes[0]["Size"], census.volumes[0]["Encrypted"]) == (3, True)


def test_a_broken_constraint_is_told_in_the_authors_words_and_shows_no_secret(stack, mortise):
    found = errors(mortise, stack.file, "-i", "Stage=prod", "-i", "Password=hunter2")
    assert [(it["code"], it["line"]) for it in found] == [
        ("invalid-input", 3),
        ("invalid-input", 4),
    ]
    assert found[0]["help"] == "say test or live"
    assert "hunter2" not in json.dumps(found)


def test_what_only_aws_applies_gets_a_warning_elsewhere(stack, mortise):
    def warned(target):
        found = mortise.json("check", stack.file, "--target", target)["diagnostics"]
        return {it["line"] for it in found if "is not applied here" in it["message"]}

    assert warned("aws") == set()
    assert STACK.splitlines().index("      SourceDestCheck: false") + 1 in warned("local")


def test_a_plugin_adds_a_type_by_declaring_its_name(shop, mortise):
    shop.file = mortise.write("store.yaml", STORE)
    assert [(it["code"], it["line"]) for it in errors(mortise, shop.file)] == [("unknown-type", 3)]
    (mortise.home / "plugins").mkdir(exist_ok=True)
    shutil.copy(BUCKET, mortise.home / "plugins")
    assert shop.up().report["outputs"] == {"Name": "shop-files", "Arn": "arn:aws:s3:::shop-files"}
    shop.down()
    mortise.write("store.yaml", STORE.replace("BucketName", "BucketNam"))
    assert any(it["line"] == 4 and "BucketName" in it["help"] for it in errors(mortise, shop.file))


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("AWS::EC2::Instanse", "did you mean `AWS::EC2::Instance`?"),
        ("AWS::EC2::EipAssociation", "did you mean `AWS::EC2::EIPAssociation`?"),
        ("AWS::EC2::VPNGateway", "install a plugin that declares this name"),
        ("OS::Nova::Servre", "did you mean `OS::Nova::Server`?"),
        ("OS::Neutron::Pool", "install a plugin that declares this name"),
    ],
)
def test_a_misspelt_type_is_told_from_one_that_is_not_supported(mortise, written, advice):
    hot = f"heat_template_version: 2016-10-14\nresources:\n  it: {{ type: '{written}' }}"
    text = hot if written.startswith("OS::") else f"Resources:\n  It: {{ Type: '{written}' }}"
    [found] = errors(mortise, mortise.write("stack.yaml", text))
    assert found["code"] == "unknown-type"
    assert found["help"].startswith(advice)


def test_pseudo_parameters_and_imports_come_from_the_target(shop, mortise):
    shop.file = mortise.write("place.yaml", PLACE + "  Vpc: { Value: !ImportValue shared }\n")
    assert "settings.exports" in mortise("plan", *shop.source, status=1).output
    (mortise.home / "config.toml").write_text('[targets.local]\nsettings.exports.shared = "vpc-1"')
    assert shop.up().report["outputs"] == {"Place": "aws:us-east-1:000000000000", "Vpc": "vpc-1"}


@pytest.mark.full
def test_the_region_and_the_account_are_those_of_the_credentials(aws_shop, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    aws_shop.file = aws_shop.mortise.write("place.yaml", PLACE)
    assert aws_shop.up().report["outputs"] == {"Place": "aws:us-west-2:123456789012"}
