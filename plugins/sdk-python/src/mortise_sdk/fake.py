"""A host for ordinary unit tests: files in memory, and scripted machines and servers."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace

from . import host, http
from .calls import Calls, Step
from .diff import Diff
from .exec import Command, Exit, Job
from .failure import Failure
from .finding import Finding
from .outcome import Pending, Wake
from .paths import clean, is_within
from .plugin import Plugin
from .request import RawRequest, Request, Target
from .schema import Effect, Json, to_json

# A step that is still pending after this many calls is taken to be stuck.
_PATIENCE = 1000


class Object:
    """One object, driven through its life as the engine would drive it."""

    def __init__(self, calls: Calls, request: RawRequest) -> None:
        self._calls = calls
        self.request = request
        """What the next call is given. Set its `unknown`, `changed_files`, `state` or `import_`."""
        self.outputs: Json = None

    def validate(self) -> list[Finding]:
        return self._calls.check("validate", self.request)

    def preflight(self) -> list[Finding]:
        return self._calls.check("preflight", self.request)

    def read(self) -> Json:
        """A dict with `state`, `outputs` and `config`, or None if the object is gone."""
        return _carried(self._calls.read(self.request))

    def migrate(self, from_version: str) -> None:
        self.request.state = _carried(self._calls.migrate(self.request, from_version))

    def diff(self, config: Json) -> Diff:
        return self._calls.diff(replace(self.request, config=config, previous=self.request.config))

    def up(self) -> None:
        self._run_listed("create", "configure", "start")

    def down(self) -> None:
        self._run_listed("stop", "delete")

    def change(self, config: Json) -> Effect | None:
        """Takes the steps that the diff asks for, and returns its effect."""
        effect = self.diff(config).effect
        if effect == "restart":
            self._run_listed("stop")
        elif effect == "replace":
            self.down()
        self.request.previous, self.request.config = self.request.config, config
        if effect == "update":
            self._run_listed("update")
        elif effect == "restart":
            self._run_listed("update", "configure", "start")
        elif effect == "replace":
            self.request.id, self.request.state = uuid.uuid4().hex, None
            self.up()
        self.request.changed_files = []
        return effect

    def run(self, step: Step) -> None:
        """Calls a step under a new key until it is no longer pending, without waiting."""
        self.request.key = uuid.uuid4().hex
        if all(self.call(step) for _ in range(_PATIENCE)):
            raise Failure("fatal", f"`{step}` is still pending")

    def call(self, step: Step) -> Wake | None:
        """Calls a step once under the present key, and returns what it waits for, if anything."""
        try:
            outcome = self._calls.step(step, self.request)
        except Failure as failure:
            if failure.state is not None:
                self.request.state = _carried(failure.state)
            raise
        self.request.state = _carried(outcome.state)
        if isinstance(outcome, Pending):
            return outcome.wake
        if outcome.outputs is not None:
            self.outputs = _carried(outcome.outputs)
        return None

    def _run_listed(self, *steps: Step) -> None:
        for step in steps:
            if step in self._calls.spec["steps"]:
                self.run(step)


def _carried(value: object) -> Json:
    return json.loads(to_json(value))


class Host:
    """The newest one serves every call.

    `machine` says how each command ends. A job is running when it is first spawned, and has
    ended by the next time. `server` answers every HTTP request.
    """

    def __init__(
        self,
        plugin: Plugin,
        *,
        files: Mapping[str, bytes] | None = None,
        machine: Callable[[Command], Job] | None = None,
        server: Callable[[http.Request], http.Response] | None = None,
    ) -> None:
        self._plugin = plugin
        self._jobs: dict[str, Job] = {}
        self.files = dict(files or {})
        self.machine = machine
        self.server = server
        self.signals: dict[str, list[Json]] = {}
        """By each URL that was issued, the bodies sent to it. Append to send one."""
        self.commands: list[Command] = []
        self.requests: list[http.Request] = []
        self.log: list[str] = []
        host.connect(self)

    def object(self, type_name: str, config: Json) -> Object:
        """An object that is yet to be created."""
        request: RawRequest = Request(
            config,
            type=type_name,
            name="example",
            deployment="test",
            id=uuid.uuid4().hex,
            key=uuid.uuid4().hex,
            target=Target("test", self._plugin.name),
        )
        return Object(self._plugin.type_named(type_name), request)

    def line(self, text: str) -> None:
        self.log.append(text)

    def read(self, path: str) -> bytes:
        if clean(path) not in self.files:
            raise Failure("not-found", f"there is no file `{path}`")
        return self.files[clean(path)]

    def walk(self, folder: str) -> list[str]:
        folder = clean(folder)
        return sorted(path for path in self.files if path != folder and is_within(path, folder))

    def run(self, command: Command) -> Exit:
        end = self._execute(command)
        if not isinstance(end, Exit):
            raise Failure("transient", "the command did not end")
        return end

    def spawn(self, key: str, command: Command) -> Job:
        if key in self._jobs:
            return self._jobs[key]
        self._jobs[key] = self._execute(command)
        return "running"

    def send(self, request: http.Request) -> http.Response:
        if self.server is None:
            raise Failure("denied", "the test gave the fake host no server")
        self.requests.append(request)
        return self.server(request)

    def issue(self, seconds: int) -> str:
        url = f"http://mortise.invalid/signals/{uuid.uuid4().hex}"
        self.signals[url] = []
        return url

    def received(self, url: str) -> list[str]:
        if url not in self.signals:
            raise Failure("not-found", "this deployment issued no such URL")
        return [to_json(body) for body in self.signals[url]]

    def _execute(self, command: Command) -> Job:
        if self.machine is None:
            raise Failure("denied", "the test gave the fake host no machine")
        self.commands.append(command)
        return self.machine(command)
