"""The inputs of the operation that a Python script is running."""

from __future__ import annotations

from typing import Any

from cloudify import ctx

__all__ = ["ctx", "ctx_parameters"]


class Parameters(dict):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


ctx_parameters = Parameters()
