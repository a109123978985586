"""The `ctx` object of the operation that `order.json` describes."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from cloudify.exceptions import NonRecoverableError
from cloudify.instances import Instance, Node, computed, subject
from cloudify.store import Store

FOLDER = Path(__file__).resolve().parents[1]
BLUEPRINT = FOLDER / "blueprint"
ORDER = FOLDER / "order.json"
VERDICT = FOLDER / "verdict.json"
# The job's output, past any `$(...)` or redirection in the script.
LOG_DESCRIPTOR = 197
LEVELS = ["debug", "info", "warn", "warning", "error", "exception", "critical"]


class Context:
    def __init__(self) -> None:
        self._order = order = json.loads(ORDER.read_text())
        targets = {each["target"]["id"]: each["target"] for each in order["relationships"]}
        self._home = home(order["node"]) or home(targets.get(order["target"])) or FOLDER.parent
        self._instances = {
            each["id"]: Instance(each, Store(home(each) or self._home, each["life"]))
            for each in [*targets.values(), order["node"]]
        }
        self._own = self._instances[order["node"]["id"]]
        self._target = self._instances.get(order["target"])
        for each in order["relationships"]:
            types, target = each["types"], subject(self._instances[each["target"]["id"]])
            link = SimpleNamespace(type=(types or [None])[-1], type_hierarchy=types, target=target)
            self._own.relationships.append(link)

        self.type = "relationship-instance" if self._target else "node-instance"
        self.deployment = self.blueprint = SimpleNamespace(id=order["deployment"])
        self.workflow_id = order["workflow"]
        self.execution_id = f"{order['deployment']}-{order['workflow']}"
        self.task_name = "script_runner.tasks.run"
        self.logger = SimpleNamespace(**{level: partial(log, level) for level in LEVELS})
        self.operation = SimpleNamespace(
            **order["operation"], retry_number=order["retry_number"], retry=self.retry_operation
        )

    @property
    def instance(self) -> Instance:
        if self._target:
            raise NonRecoverableError("a relationship's operation has `source` and `target`")
        return self._own

    @property
    def node(self) -> Node:
        return self.instance.node

    @property
    def target(self) -> SimpleNamespace:
        if not self._target:
            raise NonRecoverableError("a node's operation has `node` and `instance`")
        return subject(self._target)

    @property
    def source(self) -> SimpleNamespace:
        return self.target and subject(self._own)

    def download_resource(self, resource_path: str, target_path: str | None = None) -> str:
        source, target = resource(resource_path), destination(resource_path, target_path)
        shutil.copyfile(source, target)
        return target

    def get_resource(self, resource_path: str) -> str:
        return resource(resource_path).read_text(encoding="utf-8")

    def get_resource_and_render(
        self, resource_path: str, template_variables: dict[str, Any] | None = None
    ) -> str:
        try:
            import jinja2
        except ImportError:
            raise NonRecoverableError("rendering needs Jinja2 on this machine") from None
        template = jinja2.Template(self.get_resource(resource_path))
        return template.render({**(template_variables or {}), "ctx": self})

    def download_resource_and_render(
        self,
        resource_path: str,
        target_path: str | None = None,
        template_variables: dict[str, Any] | None = None,
    ) -> str:
        text = self.get_resource_and_render(resource_path, template_variables)
        target = destination(resource_path, target_path)
        Path(target).write_text(text, encoding="utf-8")
        return target

    def send_event(self, event: str) -> None:
        log("info", event)

    def returns(self, value: Any) -> None:
        """The install and uninstall workflows make no use of an operation's result."""

    def abort_operation(self, message: str = "") -> None:
        VERDICT.write_text(json.dumps({"abort": str(message)}))

    def retry_operation(self, message: str = "", retry_after: float | None = None) -> None:
        after = None if retry_after is None else float(retry_after)
        VERDICT.write_text(json.dumps({"retry": {"message": str(message), "after": after}}))

    # The rest is for the runner and the command, and no part of Cloudify's interface.

    @contextmanager
    def running(self) -> Iterator[None]:
        for instance in self._instances.values():
            instance.store.merge(self._order["properties"].get(instance.life, {}))
        os.chdir(self._home)
        with ExitStack() as stack:
            # Several sources may each read, extend and write one property of their target.
            if self._target:
                stack.enter_context(self._target.store.locked("turn"))
            yield

    def inputs(self) -> dict[str, Any]:
        at_hand = {each.node.name: each for each in (self._own, self._target) if each}
        return {name: computed(it, at_hand) for name, it in self.operation.inputs.items()}

    def save(self) -> None:
        for instance in self._instances.values():
            instance.update()

    def stored(self) -> dict[str, Any]:
        return {each.life: each.store.read() for each in self._instances.values()}


def home(described: dict[str, Any] | None) -> Path | None:
    """An instance's folder, if that is on this machine."""
    folder = described and described["home"]
    return Path(folder) if folder and os.access(folder, os.W_OK) else None


def log(level: str, message: Any = "", *values: Any) -> None:
    try:
        text = str(message) % values if values else str(message)
    except (TypeError, ValueError):
        text = " ".join(map(str, [message, *values]))
    line = f"{text}\n" if level == "info" else f"{level}: {text}\n"
    try:
        os.write(LOG_DESCRIPTOR, os.fsencode(line))
    except OSError:
        os.write(2, os.fsencode(line))


def resource(path: str) -> Path:
    found = BLUEPRINT / os.path.normpath(path)
    if not found.is_file():
        raise NonRecoverableError(
            f"`{path}` is not in the blueprint, or was not sent to this machine: a file is sent "
            "if its path or its folder is written in the script, a property or an input"
        )
    return found


def destination(path: str, given: str | None) -> str:
    # Imported late, since every `ctx` command would pay for it.
    import tempfile

    return given or str(Path(tempfile.mkdtemp(dir=FOLDER)) / Path(path).name)
