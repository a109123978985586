"""CloudFormation templates as Python data, and a deployment of one."""

import json
from typing import Any

from testbed.deployment import Deployment, Json, Run


def ec2(kind: str, **properties: Any) -> Json:
    return {"Type": f"AWS::EC2::{kind}", "Properties": properties}


def iam(kind: str, **properties: Any) -> Json:
    return {"Type": f"AWS::IAM::{kind}", "Properties": properties}


def ref(name: str) -> Json:
    return {"Ref": name}


def attribute(name: str, of: str) -> Json:
    return {"Fn::GetAtt": [of, name]}


def write(deployment: Deployment, resources: Json, **outputs: Any) -> Deployment:
    template = {"Resources": resources, "Outputs": {k: {"Value": v} for k, v in outputs.items()}}
    deployment.file = deployment.mortise.write("stack.json", json.dumps(template, indent=2))
    return deployment


def ids(deployment: Deployment) -> dict[str, str]:
    return {name: made["id"] for name, made in deployment.made().items() if "id" in made}


def changed(run: Run) -> dict[str, str]:
    """What the run did to each resource, where that was anything."""
    done = [(each["resource"], each["action"]) for each in run.of_kind("resource_done")]
    return dict(sorted(done, key=lambda each: each[1] != "delete"))


def drifted(deployment: Deployment) -> Json:
    return {
        each["resource"]: "gone" if each["gone"] else [p["property"] for p in each["properties"]]
        for each in deployment.ask("drift")["resources"]
    }
