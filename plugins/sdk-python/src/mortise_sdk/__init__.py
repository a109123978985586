"""Write Mortise resource types in Python."""

from . import exec, files, http, signals
from .diff import Change, Diff
from .failure import Failure
from .finding import Finding
from .host import log
from .outcome import Delay, Done, JobEnd, NextSignal, Observed, Outcome, Pending
from .paths import pointer
from .plugin import Capabilities, CloudAccess, Plugin
from .request import Request, Target
from .resource_type import ResourceType
from .schema import Json, prop

__all__ = [
    "Capabilities",
    "Change",
    "CloudAccess",
    "Delay",
    "Diff",
    "Done",
    "Failure",
    "Finding",
    "JobEnd",
    "Json",
    "NextSignal",
    "Observed",
    "Outcome",
    "Pending",
    "Plugin",
    "Request",
    "ResourceType",
    "Target",
    "exec",
    "files",
    "http",
    "log",
    "pointer",
    "prop",
    "signals",
]
