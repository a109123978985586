"""Carries a request as the host wrote it to a type's typed methods."""

import inspect
from dataclasses import is_dataclass, replace
from typing import Any, Literal, get_args, get_origin

from .diff import Diff, by_annotations
from .failure import Failure
from .finding import Finding
from .outcome import Done, Observed, Outcome, Pending
from .paths import is_within
from .request import RawRequest, Request
from .resource_type import ResourceType
from .schema import Json, Misfit, load, schema_of

Step = Literal["create", "configure", "start", "stop", "update", "delete"]


class Calls:
    def __init__(self, resource_type: ResourceType[Any, Any, Any]) -> None:
        self._type = resource_type
        subclass = type(resource_type)
        self._config, outputs, self._state = _shapes(subclass)

        def defined(*names: str) -> list[str]:
            return [it for it in names if getattr(subclass, it) is not getattr(ResourceType, it)]

        self.spec: dict[str, Json] = {
            "description": inspect.cleandoc(subclass.__doc__ or ""),
            "config": schema_of(self._config),
            "outputs": schema_of(outputs),
            "steps": defined(*get_args(Step)),
            "hooks": defined("validate", "read", "preflight"),
            "aliases": list(subclass.aliases),
            "machine": subclass.machine,
            "needs_machine": subclass.needs_machine,
            "delete_first": subclass.delete_first,
            "examples": list(subclass.examples),
        }

    def check(self, hook: Literal["validate", "preflight"], request: RawRequest) -> list[Finding]:
        def is_about_a_stand_in(finding: Finding) -> bool:
            return any(is_within(finding.property or "", it) for it in request.unknown)

        findings = getattr(self._type, hook)(self._typed(request))
        return [finding for finding in findings if not is_about_a_stand_in(finding)]

    def diff(self, request: RawRequest) -> Diff:
        spec = self.spec
        can_update = "update" in spec["steps"]
        annotated = by_annotations(
            request, spec["config"], spec["outputs"], "update" if can_update else "replace"
        )
        return self._type.diff(request, annotated)

    def step(self, step: Step, request: RawRequest) -> Outcome[Any, Any]:
        outcome = getattr(self._type, step)(self._typed(request))
        if not isinstance(outcome, Done | Pending):
            raise TypeError(f"`{step}` must return Done or Pending, not {type(outcome).__name__}")
        return outcome

    def read(self, request: RawRequest) -> Observed[Any, Any] | None:
        return self._type.read(self._typed(request))

    def migrate(self, request: RawRequest, from_version: str) -> Json:
        return None if request.state is None else self._type.migrate(request.state, from_version)

    def _typed(self, request: RawRequest) -> Request[Any, Any]:
        try:
            config = load(self._config, request.config, request.unknown)
        except Misfit as misfit:
            message = f"`with{misfit.place.replace('/', '.')}` is wrong: {misfit}"
            raise Failure("invalid", message, at=misfit.place) from None
        try:
            state = None if request.state is None else load(self._state, request.state)
        except Misfit as misfit:
            raise Failure(
                "fatal",
                f"the recorded `state{misfit.place}` cannot be read: {misfit}",
                hint="another version of the plugin wrote it, and this one does not migrate it",
            ) from None
        return replace(request, config=config, state=state)


def _shapes(subclass: type) -> tuple[Any, ...]:
    bases = (base for it in subclass.__mro__ for base in vars(it).get("__orig_bases__", ()))
    shapes = next((get_args(base) for base in bases if get_origin(base) is ResourceType), ())
    if not shapes or not all(map(is_dataclass, shapes[:2])):
        raise TypeError(
            f"{subclass.__name__} must extend ResourceType[Config, Outputs, State], "
            "where the first two are dataclasses"
        )
    return shapes
