"""Routes each exported function to the type that the request names."""

import json
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import mortise_plugin_types as wit

from .. import host
from ..calls import Calls, Step
from ..outcome import Delay, Done, JobEnd, Outcome, Wake
from ..plugin import Plugin
from ..request import RawRequest, parse
from ..schema import to_json
from .failures import lower
from .imports import Imports


def exports_of(plugin: Plugin) -> tuple[type, type, type]:
    """The classes that componentize-py looks for: `Lifecycle`, `Preflight` and `Migration`."""
    host.connect(Imports())
    manifest = to_json(plugin.manifest)

    def route(text: str) -> tuple[Calls, RawRequest]:
        request = parse(json.loads(text))
        return plugin.type_named(request.type), request

    def answer(text: str, call: Callable[[Calls, RawRequest], object]) -> str:
        try:
            return to_json(call(*route(text)))
        except Exception as error:
            raise Err(lower(error)) from None

    def step(name: Step, text: str) -> wit.Outcome:
        try:
            calls, request = route(text)
            return _outcome(calls.step(name, request))
        except Exception as error:
            return wit.Outcome_Failed(lower(error))

    class Lifecycle(exports.Lifecycle):
        def describe(self) -> str:
            return manifest

        def validate(self, request: str) -> str:
            return answer(request, lambda calls, it: calls.check("validate", it))

        def diff(self, request: str) -> str:
            return answer(request, Calls.diff)

        def create(self, request: str) -> wit.Outcome:
            return step("create", request)

        def configure(self, request: str) -> wit.Outcome:
            return step("configure", request)

        def start(self, request: str) -> wit.Outcome:
            return step("start", request)

        def stop(self, request: str) -> wit.Outcome:
            return step("stop", request)

        def update(self, request: str) -> wit.Outcome:
            return step("update", request)

        def delete(self, request: str) -> wit.Outcome:
            return step("delete", request)

        def read(self, request: str) -> str | None:
            observed = answer(request, Calls.read)
            return None if observed == "null" else observed

    class Preflight(exports.Preflight):
        def preflight(self, request: str) -> str:
            return answer(request, lambda calls, it: calls.check("preflight", it))

    class Migration(exports.Migration):
        def migrate(self, request: str, from_version: str) -> str:
            return answer(request, lambda calls, it: calls.migrate(it, from_version))

    return Lifecycle, Preflight, Migration


def _outcome(outcome: Outcome[Any, Any]) -> wit.Outcome:
    state = to_json(outcome.state)
    if isinstance(outcome, Done):
        outputs = None if outcome.outputs is None else to_json(outcome.outputs)
        return wit.Outcome_Done(wit.Done(state, outputs))
    return wit.Outcome_Pending(wit.Pending(state, outcome.why, _wake(outcome.wake)))


def _wake(wake: Wake) -> wit.Wake:
    if isinstance(wake, Delay):
        return wit.Wake_Delay(wake.milliseconds)
    return wit.Wake_Job(wake.key) if isinstance(wake, JobEnd) else wit.Wake_Signal(wake.url)
