"""Every command, run once with `--json`. It leaves a store with some of everything in it."""

import json
import re
from typing import Any

from testbed.components import variant
from testbed.gate import Gate
from testbed.policies import Watched
from testbed.postgres import PASSWORD, Postgres
from testbed.product import Argument, Mortise
from testbed.server import Server

SHOP = """\
mortise: 1
inputs:
  tills: { type: integer, default: 1 }
  password: { type: string, secret: true, default: open-sesame }
resources:
  rules: { type: firewall, target: aws, with: { ingress: [{ port: 443 }] } }
  host: { type: instance, with: { image: debian-12 } }
  app:
    type: script
    on: host
    with: { start: start.sh, actions: { greet: { inline: echo hello } } }
    ready: { command: "true" }
  salt: { type: random-string }
  till: { type: value, count: "${{ inputs.tills }}", with: { value: "${{ index }}" } }
policies:
  grow: { scale: tills, min: 1, max: 3 }
outputs:
  password: ${{ inputs.password }}
  salt: ${{ salt.value }}
"""
BROKEN = """\
mortise: 1
resources:
  host: { type: instance, with: { image: debian-12 } }
  job: { type: script, on: host, with: { create: { inline: "echo no room; exit 3" } } }
"""
TEMPLATE = """\
heat_template_version: 2018-08-31
resources:
  note: { type: OS::Heat::Value, properties: { value: hello } }
"""
ADOPTING = "mortise: 1\nresources:\n  ip: { type: address }\n"


def flags(mortise: Mortise, *command: str) -> dict[str, list[str]]:
    """Of each command that has no others under it."""
    text = mortise(*command, "-h").stdout
    listed = re.findall(r"^  (\S+)", text.partition("Commands:\n")[2].partition("\n\n")[0], re.M)
    if not listed:
        return {" ".join(command): re.findall(r"(?:^ {2,6}|, )(--?\w[\w-]*)", text, re.M)}
    under = (flags(mortise, *command, name) for name in listed if name != "help")
    return {name: own for each in under for name, own in each.items()}


class Tour:
    def __init__(self, mortise: Mortise) -> None:
        self.mortise = mortise
        self.answers: dict[str, Any] = {}

    def run(self, command: str, *args: Argument, status: int = 0, case: str = "") -> Any:
        answer = self.mortise(*command.split(), "--json", "--yes", *args, status=status).stdout
        folder = str(self.mortise.folder.parent)
        self.answers[f"{command}, {case}" if case else command] = json.loads(
            answer.replace(folder, "/tmp")
        )
        return json.loads(answer)

    def deployments(self, address: str, gate: Gate) -> None:
        run, write = self.run, self.mortise.write
        write("shop/blueprint.yaml", SHOP)
        write("shop/start.sh", "#!/bin/sh\necho open\n")
        run("init", "hello")
        run("check", "shop")
        run("check", write("bad.yaml", "mortise: 1\nresorces: {}\n"), status=1, case="a mistake")
        run("convert", write("stack.yaml", TEMPLATE))
        run("plan", "shop")
        run("up", "shop")
        run("scale", "shop", "--to", "2")
        self.mortise("up", "shop", "-i", "tills=3", "--yes")
        run("rollback", "shop")
        run("heal", "shop", "--restart", "app")
        run("run", "shop", case="listing")
        run("run", "shop", "app", "greet")
        run("ssh", "shop", "app", "--", "echo")
        run("import", write("adopted.yaml", ADOPTING), f"ip={address}", "--target", "aws")
        run("up", "stack.yaml", case="a template")
        run("up", write("broken.yaml", BROKEN), status=1, case="a failure")
        run("resume", "broken", status=1)
        run("explain", "broken")
        run("explain", "cycle", case="a code")
        run("status", "nothing", status=1, case="an error")

        for name, text in gate.files.items():
            write(f"slow/{name}", str(text))
        slow = self.mortise.spawn("up", "slow", "--yes")
        gate.wait()
        run("cancel", "slow")
        slow.wait()
        run("down", "slow")

    def server(self) -> None:
        server = Server(self.mortise)
        server.admin.token = self.run("token create", "ci", "--role", "administrator")["secret"]
        self.run("token create", "spare", case="a viewer")
        self.run("token revoke", "spare")
        self.run("token list")
        server.start()
        server.admin.upload("uploaded", ADOPTING)
        hook = {"name": "hook", "url": "http://127.0.0.1:9/", "deployments": ["none"]}
        server.admin.post("/v1/webhooks", hook, 201)
        Watched(server).sees("app", "healthy")
        server.stop()

    def reports(self) -> None:
        for command in ("status", "outputs", "inventory", "events", "history", "drift"):
            self.run(command, "shop")
        for command in ("list", "doctor", "target list", "plugin list"):
            self.run(command)
        self.run("target add", "spare", "--provider", "aws", "--region", "eu-west-1")
        self.run("target show", "aws")
        self.run("target test", "aws")
        self.run("completions", "bash")
        self.run("man", "pages")

    def plugins(self, registry: str) -> None:
        (self.mortise.folder / "own.wasm").write_bytes(variant("value", "toured"))
        self.run("plugin publish", "own.wasm", f"{registry}/value")
        self.run("plugin install", f"{registry}/value@^0.1")
        for command in ("info", "docs", "revoke", "grant", "test", "update", "remove"):
            self.run(f"plugin {command}", "value")
        self.run("plugin audit", "script")
        self.run("plugin lock", "stack.yaml")
        self.run("plugin new", "notes")

    def stores(self, postgres: Postgres) -> None:
        self.mortise.env["PGPASSWORD"] = PASSWORD
        self.run("store prune", "--older-than", "1d")
        self.run("store rotate-key")
        self.run("backup", "backup.db")
        self.run("restore", "backup.db")
        self.run("store copy", postgres.url)
