"""Cloud resources on one plain moto, beside OpenTofu's AWS provider and a bare client."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import boto3
import yaml
from moto.server import create_backend_app
from werkzeug.serving import make_server

from harness import REPOSITORY, Sample, Table, runs, timed, timed_mortise, workspace
from opentofu import SETTINGS, OpenTofu
from testbed.ec2.census import Census
from testbed.isolation import require_isolation
from testbed.product import Mortise
from testbed.resources import firewall

Json = dict[str, Any]
# A tool's `up`, unchanged `plan` and `down`.
Steps = list[Callable[[], Sample]]
GROUPS = 100
# One of moto's own.
IMAGE = "ami-12c6146b"


class Moto:
    """It counts its requests. Like EC2 and unlike moto, it is safe to call from many threads."""

    def __init__(self) -> None:
        self.calls = 0
        app, turn = create_backend_app("ec2"), threading.Lock()

        def counted(environ: Any, respond: Any) -> Any:
            with turn:
                self.calls += 1
                return app(environ, respond)

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = make_server("127.0.0.1", 0, counted, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.server_port}",
            AWS_ACCESS_KEY_ID="dummy",
            AWS_SECRET_ACCESS_KEY="dummy",
            AWS_REGION="us-east-1",
            AWS_DEFAULT_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
        )
        self._ec2 = boto3.client("ec2")
        self.counts()

    def counts(self) -> tuple[int, int, int]:
        return Census.take(self._ec2).counts


def with_mortise(mortise: Mortise, resources: Json, inputs: Json) -> Steps:
    text = json.dumps({"mortise": 1, "inputs": inputs, "resources": resources})
    source = [str(mortise.write("bench.json", text)), "--target", "aws"]
    mortise("check", *source)
    run = partial(timed_mortise, mortise)
    return [
        lambda: run("up", *source, "--yes"),
        lambda: run("plan", *source).check(lambda it: it.json["unchanged"] == len(resources)),
        lambda: run("down", "bench", "--yes"),
    ]


def with_opentofu(folder: Path, resources: Json, flags: list[str]) -> Steps:
    skipped = ["credentials_validation", "metadata_api_check", "requesting_account_id"]
    provider = {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}
    configuration = {
        "terraform": {"required_providers": provider},
        "provider": {"aws": {f"skip_{it}": True for it in skipped}},
        "resource": resources,
    }
    tofu, count = OpenTofu(folder, configuration, flags), sum(map(len, resources.values()))
    return [partial(tofu.up, count), tofu.plan, partial(tofu.down, count)]


def with_bare_client(folder: Path, threads: int) -> Steps:
    def run(command: str) -> Sample:
        script = Path(__file__).with_name("bare_client.py")
        sample = timed([sys.executable, script, command, str(GROUPS), str(threads)], folder, {})
        return Sample(sample.json, sample.peak_mib)

    return [partial(run, command) for command in ("up", "plan", "down")]


def tofu_group(*rules: Json) -> Json:
    lists = ["cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups"]
    unset = {"protocol": "tcp", "description": "", "self": False} | {it: [] for it in lists}
    return {"ingress": [unset | rule for rule in rules]}


def port(number: int, cidr: str | None = "0.0.0.0/0", **more: Any) -> Json:
    return {"from_port": number, "to_port": number, "cidr_blocks": [cidr] if cidr else [], **more}


def groups(mortise: Mortise) -> dict[str, Steps]:
    names = [f"g{number}" for number in range(GROUPS)]
    ours = firewall(ingress=[{"port": 443, "cidr": "10.0.0.0/8"}])
    theirs = {"aws_security_group": dict.fromkeys(names, tofu_group(port(443, "10.0.0.0/8")))}
    tools = {"Mortise": with_mortise(mortise, dict.fromkeys(names, ours), {})}
    for tool, flags in SETTINGS.items():
        tools[tool] = with_opentofu(mortise.folder / f"groups-{len(flags)}", theirs, flags)
    tools["boto3"] = with_bare_client(mortise.folder, 1)
    tools["boto3, 10 threads"] = with_bare_client(mortise.folder, 10)
    return tools


def cellar(mortise: Mortise) -> dict[str, Steps]:
    example = yaml.safe_load((REPOSITORY / "examples/cellar/blueprint.yaml").read_text())
    ours = {name: it for name, it in example["resources"].items() if it["type"] != "script"}
    del ours["web_ip"]["after"]
    example["inputs"]["image"]["default"] = IMAGE

    def group(name: str) -> list[str]:
        return [f"${{aws_security_group.{name}.id}}"]

    machine = {"ami": IMAGE, "instance_type": "t3.small"}
    theirs = {
        "aws_security_group": {
            "web": tofu_group(port(22), port(8080)),
            "db": tofu_group(port(22), port(5432, None, security_groups=group("web"))),
        },
        "aws_instance": {
            it: machine | {"vpc_security_group_ids": group(it)} for it in ("db", "web")
        },
        "aws_eip": {"web": {"instance": "${aws_instance.web.id}"}},
    }
    return {
        "Mortise": with_mortise(mortise, ours, example["inputs"]),
        # With five resources, its parallelism makes no difference.
        "OpenTofu": with_opentofu(mortise.folder / "cellar", theirs, []),
    }


def main() -> None:
    require_isolation()
    table, moto = Table(), Moto()
    works = [("100 security groups", groups, (0, GROUPS, 0)), ("the cellar", cellar, (2, 2, 1))]
    with workspace() as mortise:
        for work, tools, made in works:
            expected = {"`up`": made, "unchanged `plan`": made, "`down`": (0, 0, 0)}
            for tool, steps in tools(mortise).items():
                for _ in runs(5):
                    for step, (command, counts) in zip(steps, expected.items(), strict=True):
                        before, sample = moto.calls, step()
                        sample.calls = moto.calls - before
                        assert moto.counts() == counts, f"{tool} did not do its {command}"
                        table.add(f"{command} of {work}", tool, sample)
    table.print()


if __name__ == "__main__":
    main()
