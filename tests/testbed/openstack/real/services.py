"""Starts and stops the real services, and runs the real client."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from testbed.openstack.real.root import DATA, PACKAGES, enter
from testbed.openstack.real.settings import URLS, VARIABLES, write_settings
from testbed.openstack.wire import Request, send
from testbed.product import Result
from testbed.waiting import wait_for

PROJECTS = {
    "identity": "keystone",
    "placement": "placement",
    "image": "glance",
    "network": "neutron",
    "block-storage": "cinder",
    "compute": "nova",
}
# The client has no `-f` for these, and prints nothing.
SILENT_VERBS = {"add", "delete", "remove", "resize", "set", "start", "stop", "unset"}


class RealServices:
    """Keystone, Placement, Glance, Neutron, Cinder and Nova. One set fits a network namespace."""

    def __init__(self, folder: Path, layers: Sequence[Path] = (DATA, PACKAGES)) -> None:
        self.urls = {service: url for service, url in URLS.items() if service != "placement"}
        # Holds NAME.log and NAME.conf for each project, and outlives `close`.
        self.logs = folder / "shared"
        self._folder = folder
        self._layers = layers
        self.logs.mkdir(parents=True, exist_ok=True)
        write_settings(self.logs)
        with (self.logs / "start.log").open("w") as log:
            self._unshare = enter(layers, folder, ["/testbed/start.sh"], VARIABLES, log)
        try:
            for service in URLS:
                self._wait_for(service)
        except BaseException:
            self.close()
            raise

    def log(self, name: str, lines: int = 40) -> str:
        """The end of the log of a project, such as `nova`, or of `mariadb`."""
        text = (self.logs / f"{name}.log").read_text(errors="replace")
        return "\n".join(text.splitlines()[-lines:])

    def client(self, env: Mapping[str, str], *args: str) -> Any:
        """Runs `openstack ARGS` with the `OS_*` variables in `env`, and returns what it printed.

        A command that prints nothing gives `None`, and one that fails raises.
        """
        silent = not SILENT_VERBS.isdisjoint(args[:4])
        command = ["openstack", *args, *([] if silent else ["-f", "json"])]
        with (
            tempfile.TemporaryDirectory(prefix="client-", dir=self._folder) as folder,
            enter(self._layers, Path(folder), command, env, subprocess.PIPE) as client,
        ):
            try:
                stdout, stderr = client.communicate(timeout=180)
            finally:
                client.kill()
        Result(shlex.join(command), client.returncode, stdout, stderr).expect(0)
        return None if silent else json.loads(stdout)

    def stop(self) -> None:
        """Ends every process, the database in good order, and keeps the disk."""
        children = ["pgrep", "--parent", str(self._unshare.pid)]
        if self._unshare.poll() is None:
            for first in subprocess.run(children, stdout=subprocess.PIPE).stdout.split():
                os.kill(int(first), signal.SIGTERM)
        try:
            self._unshare.wait(60)
        finally:
            self._unshare.kill()

    def close(self) -> None:
        """Removes all but the logs."""
        self.stop()
        for part in ("disk", "work"):
            shutil.rmtree(self._folder / part, ignore_errors=True)

    def _wait_for(self, service: str) -> None:
        project = PROJECTS[service]
        try:
            wait_for(partial(self._answers, URLS[service]), project, timeout=300)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log(project)}") from None

    def _answers(self, url: str) -> bool:
        if self._unshare.poll() is not None:
            failed = self.logs / "failed"
            name = failed.read_text().strip() if failed.exists() else "start"
            raise RuntimeError(f"{name} ended:\n{self.log(name)}")
        try:
            return send(url, Request("GET", "/", {})).ok
        except OSError:
            return False
