"""This machine's copy of one instance's runtime properties. `ledger.rs` explains the versions."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Store:
    def __init__(self, home: Path, life: str) -> None:
        self._folder = home / ".cloudify" / "runtime"
        self._name = life.encode().hex()[-200:]
        self._file = self._folder / f"{self._name}.json"

    def read(self) -> dict[str, Any]:
        return json.loads(self._file.read_text()) if self._file.exists() else {}

    def merge(self, copy: dict[str, Any]) -> None:
        with self._editing() as stored:
            for name, theirs in copy.items():
                if theirs["version"] > version(stored, name):
                    stored[name] = theirs

    def write(self, changed: dict[str, Any], deleted: set[str]) -> None:
        with self._editing() as stored:
            for name, value in changed.items():
                stored[name] = {"version": version(stored, name) + 1, "value": value}
            for name in deleted:
                stored[name] = {"version": version(stored, name) + 1, "deleted": True}

    @contextmanager
    def locked(self, purpose: str) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / f"{self._name}.{purpose}").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        with self.locked("edit"):
            stored = self.read()
            yield stored
            draft = self._file.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(stored))
            draft.replace(self._file)


def version(stored: dict[str, Any], name: str) -> int:
    return stored[name]["version"] if name in stored else 0
