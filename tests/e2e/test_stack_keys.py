"""What an access key of Heat's dialect can do, as AWS's SDK uses it. No machine runs."""

import base64
import json
import re

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from testbed.deployment import Deployment
from testbed.waiting import wait_for

pytest_plugins = ["testbed.server_fixtures"]

KEY = """
HeatTemplateFormatVersion: 2012-12-12
Outputs:
  Key: { Value: !Sub "${Key} ${Key.SecretAccessKey}" }
Resources:
  User: { Type: AWS::IAM::User, Metadata: { of: !Ref "AWS::StackName", signs: "<&>" } }
  Key: { Type: AWS::IAM::AccessKey, Properties: { UserName: !Ref User } }
"""
WEB = """
  Web:
    Type: AWS::EC2::Instance
    CreationPolicy: { ResourceSignal: { Timeout: PT1M } }
    Properties:
      ImageId: debian-12
      InstanceType: small
      UserData: !Sub "#!/bin/sh\\n# key: ${Key} ${Key.SecretAccessKey}\\n"
"""


def client(url, key, secret):
    return boto3.client(
        "cloudformation",
        endpoint_url=f"{url}/v1/",
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        region_name="us-east-1",
        config=Config(retries={"total_max_attempts": 1}),
    )


def metadata(api, stack):
    answer = api.describe_stack_resource(StackName=stack, LogicalResourceId="User")
    return json.loads(answer["StackResourceDetail"]["Metadata"])


def refusal(call, *args, **options):
    with pytest.raises(ClientError) as error:
        call(*args, **options)
    return error.value.response["Error"]["Code"]


def test_a_key_reads_and_signals_its_own_stack_and_does_nothing_else(
    mortise, cloud, plain_machines
):
    callback = f"http://{plain_machines.host_address}:7421"
    (mortise.home / "config.toml").write_text(f'[targets.aws]\ncallback_url = "{callback}"\n')
    shop, other = Deployment(mortise, "aws"), Deployment(mortise, "aws", "other")
    shop.file, other.file = mortise.write("a.yaml", KEY + WEB), mortise.write("b.yaml", KEY)
    other.up()
    run = shop.start_up()
    [launch] = wait_for(lambda: cloud.ec2.describe_instances()["Reservations"], "the instance", 120)
    instance = launch["Instances"][0]["InstanceId"]
    sent = cloud.ec2.describe_instance_attribute(InstanceId=instance, Attribute="userData")
    user_data = base64.b64decode(sent["UserData"]["Value"]).decode()
    [url] = re.findall(r'"cfn-metadata-server"\s+(\S+)', user_data)
    [(key, secret)] = re.findall(r"# key: (\S+) (\S+)", user_data)

    own = client(url, key, secret)
    stranger = client(url, *other.ask("outputs", "--reveal")["Key"].split())
    assert metadata(own, "shop") == {"of": "shop", "signs": "<&>"}
    assert metadata(stranger, "other")["of"] == "other"
    signal = {"StackName": "shop", "LogicalResourceId": "Web", "UniqueId": instance}
    assert refusal(metadata, stranger, "shop") == "AccessDenied"
    assert refusal(stranger.signal_resource, **signal, Status="FAILURE") == "AccessDenied"
    assert refusal(own.delete_stack, StackName="shop") == "AccessDenied"
    assert refusal(metadata, client(url, key, secret[::-1]), "shop") == "SignatureDoesNotMatch"
    other.down()
    assert refusal(metadata, stranger, "other") == "SignatureDoesNotMatch"

    own.signal_resource(**signal, Status="SUCCESS")
    run.wait().expect(0)
    assert list(shop.made()["Web-ready"]["data"]) == [instance]


@pytest.mark.full
def test_a_server_takes_the_key_between_runs_but_not_as_a_token(server, shop):
    server.admin.deploy("shop", KEY)
    key, secret = shop.ask("outputs", "--reveal")["Key"].split()
    assert metadata(client(server.url, key, secret), "shop")["of"] == "shop"
    server.admin.call("GET", "/v1/deployments", 401, headers={"Authorization": f"Bearer {secret}"})
