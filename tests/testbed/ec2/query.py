"""Requests, replies and errors of the EC2 Query protocol."""

import re
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree
from xml.sax.saxutils import escape

NAMESPACE = "http://ec2.amazonaws.com/doc/2016-11-15/"


@dataclass(frozen=True)
class Call:
    params: dict[str, str]
    service: str
    region: str
    access_key: str

    @property
    def action(self) -> str:
        return self.params.get("Action", "")

    @property
    def is_dry_run(self) -> bool:
        return self.params.get("DryRun") == "true"

    @property
    def mutates(self) -> bool:
        return not self.is_dry_run and not self.action.startswith(("Describe", "Get", "List"))

    def members(self, name: str) -> list[str]:
        """The list that is sent as `name.1`, `name.2` and so on."""
        pattern = re.compile(rf"{re.escape(name)}\.\d+")
        return [value for key, value in self.params.items() if pattern.fullmatch(key)]

    def without(self, *names: str) -> "Call":
        return replace(self, params={k: v for k, v in self.params.items() if k not in names})

    def plus(self, **params: str) -> "Call":
        return replace(self, params=self.params | params)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status == 200

    def tree(self) -> ElementTree.Element:
        """The body, with namespaces taken off the tags so that paths stay short."""
        root = ElementTree.fromstring(self.body)
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return root

    @staticmethod
    def of(root: ElementTree.Element) -> "Reply":
        root.set("xmlns", NAMESPACE)
        return Reply(200, ElementTree.tostring(root, encoding="utf-8"))


class Ec2Error(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.reply = Reply(
            status,
            f'<?xml version="1.0" encoding="UTF-8"?>\n<Response><Errors><Error><Code>{code}</Code>'
            f"<Message>{escape(message)}</Message></Error></Errors>"
            "<RequestID>00000000-0000-0000-0000-000000000000</RequestID></Response>".encode(),
        )
