"""Clients of the Heat API: a plain one, and OpenStack's own two commands."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest
import requests

from testbed.product import Argument, Result
from testbed.server import Server
from testbed.waiting import wait_for

COMMANDS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise/heat/bin"

GREETING = {
    "heat_template_version": "2018-08-31",
    "description": "Greets someone",
    "parameters": {
        "who": {"type": "string", "constraints": [{"length": {"min": 2}}]},
        "word": {"type": "string", "default": "Hello"},
        "password": {"type": "string", "hidden": True, "default": "swordfish"},
    },
    "resources": {
        "name": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "who"}}},
        "line": {
            "type": "OS::Heat::Value",
            "properties": {
                "value": {
                    "list_join": [", ", [{"get_param": "word"}, {"get_attr": ["name", "value"]}]]
                }
            },
        },
    },
    "outputs": {
        "line": {"description": "What to say", "value": {"get_attr": ["line", "value"]}},
        "password": {"value": {"get_param": "password"}},
    },
}

# Its run lasts until `Handle` is signalled.
WAITING = {
    "AWSTemplateFormatVersion": "2010-09-09",
    "Resources": {
        "Handle": {"Type": "AWS::CloudFormation::WaitConditionHandle"},
        "Wait": {
            "Type": "AWS::CloudFormation::WaitCondition",
            "Properties": {"Handle": {"Ref": "Handle"}, "Timeout": "600"},
        },
    },
    "Outputs": {
        "Url": {"Value": {"Ref": "Handle"}},
        "Data": {"Value": {"Fn::GetAtt": ["Wait", "Data"]}},
    },
}


class Heat:
    """Calls as one token in one project. Like Heat's clients, it keeps its method on a redirect."""

    def __init__(self, server: Server, token: str | None, project: str = "local") -> None:
        self.url = f"{server.url}/heat/v1/{project}"
        self.token = token

    def send(self, method: str, path: str, body: Any = None, **query: Any) -> requests.Response:
        """The bare answer, with no redirect followed."""
        headers = {"X-Auth-Token": self.token} if self.token else {}
        options: dict[str, Any] = {"json": body, "params": query, "headers": headers}
        url = self.url + path
        return requests.request(method, url, allow_redirects=False, timeout=120, **options)

    def call(self, method: str, path: str, status: int, body: Any = None, **query: Any) -> Any:
        """The answer's JSON, or for a fault its `error`."""
        answer = self.send(method, path, body, **query)
        if answer.status_code == 302:
            answer = self.send(method, answer.headers["Location"].removeprefix(self.url), body)
        assert answer.status_code == status, f"{method} {path}: {answer.status_code} {answer.text}"
        if status < 400:
            return answer.json() if answer.content else None
        assert answer.json()["code"] == status
        return answer.json()["error"]

    def get(self, path: str, status: int = 200, **query: Any) -> Any:
        return self.call("GET", path, status, **query)

    def create(self, name: str, template: Any, status: int = 201, **fields: Any) -> Any:
        """The new stack's path, or the fault."""
        body = {"stack_name": name, "template": template, **fields}
        answer = self.call("POST", "/stacks", status, body)
        return answer if status >= 400 else f"/stacks/{name}/{answer['stack']['id']}"

    def settle(self, stack: str, expected: str) -> Any:
        def at_rest() -> Any:
            shown = self.get(stack)["stack"]
            return None if shown["stack_status"].endswith("_IN_PROGRESS") else shown

        shown = wait_for(at_rest, f"{stack} to come to rest", timeout=120)
        assert shown["stack_status"] == expected, shown["stack_status_reason"]
        return shown

    def await_resource(self, stack: str, name: str, expected: str) -> None:
        def has_it() -> Any:
            return self.get(f"{stack}/resources?name={name}&status={expected}")["resources"]

        wait_for(has_it, f"{name} to be {expected}", timeout=120)

    def names(self, **query: Any) -> list[str]:
        return [stack["stack_name"] for stack in self.get("/stacks", **query)["stacks"]]

    def output(self, stack: str, key: str) -> Any:
        return self.get(f"{stack}/outputs/{key}")["output"]["output_value"]

    def story(self, stack: str, **query: Any) -> list[str]:
        events = self.get(f"{stack}/events", sort_dir="asc", **query)["events"]
        return [f"{event['resource_name']} {event['resource_status']}" for event in events]


class Command:
    """`heat` or `openstack`, unmodified. A call fails the test unless it exits with `status`."""

    def __init__(self, name: str, folder: Path, env: Mapping[str, str]) -> None:
        self._path, self._folder = COMMANDS / name, folder
        if not self._path.exists():
            pytest.fail(f"{self._path} is missing: run scripts/setup-tests.sh heat", pytrace=False)
        self._env = {"HOME": str(folder.parent), "PATH": os.environ["PATH"], **env}

    def __call__(self, *args: Argument, status: int = 0) -> Result:
        command = [str(self._path), *map(str, args)]
        done = subprocess.run(
            command, env=self._env, cwd=self._folder, input="", capture_output=True, text=True
        )
        return Result(shlex.join(command), done.returncode, done.stdout, done.stderr).expect(status)

    def json(self, *args: Argument) -> Any:
        return json.loads(self(*args, "--format", "json").stdout)
