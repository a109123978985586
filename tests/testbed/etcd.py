"""A real etcd on loopback. Name this module in `pytest_plugins`."""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from testbed.product import Mortise
from testbed.waiting import wait_for

ETCD = "http://127.0.0.1:12379"
REGISTRY = "v2/keys/_etcd/registry"


def grant(mortise: Mortise, url: str) -> None:
    """Adds a host to the plugin's grant, as docs/clusters.md says to."""
    mortise("plugin", "info", "etcd-discovery")
    grants = mortise.home / "grants.toml"
    public = '"discovery.etcd.io"'
    assert public in grants.read_text()
    grants.write_text(grants.read_text().replace(public, f'{public}, "{urlsplit(url).netloc}"'))


@pytest.fixture
def start_etcd(tmp_path: Path, guest: Path) -> Iterator[Callable[..., None]]:
    """Starts the guests' etcd in the tests' own namespace, where machines can reach it too."""
    started = []

    def answers() -> bool:
        try:
            with urlopen(f"{ETCD}/health", timeout=30) as answer:
                return bool(json.load(answer)["health"] == "true")
        except (URLError, ConnectionError):
            return False

    def start(*flags: str) -> None:
        command = [f"{guest}/usr/bin/etcd", "--data-dir", f"{tmp_path}/etcd", *flags]
        command += ["--listen-client-urls", "http://0.0.0.0:12379", "--advertise-client-urls", ETCD]
        started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        wait_for(answers, "etcd")

    yield start
    for process in started:
        process.kill()
        process.wait()
