"""The root that scripts/setup-tests.sh builds, and how to run a command in it."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise"
PACKAGES = CACHE / "openstack"
# What migrating and seeding wrote on top of the packages.
DATA = CACHE / "openstack-data" / "disk"

ENTER = Path(__file__).with_name("enter.sh")
NAMESPACES = ["--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}


def enter(
    layers: Sequence[Path],
    folder: Path,
    command: Sequence[str],
    env: Mapping[str, str],
    output: IO[str] | int | None = None,
) -> subprocess.Popen[str]:
    """Starts `command` on an overlay of `layers`, the top one first, in this network namespace."""
    for layer in layers:
        if not layer.is_dir():
            raise RuntimeError(f"{layer} is missing: run scripts/setup-tests.sh openstack")
    lower = ":".join(str(layer.resolve()) for layer in layers)
    return subprocess.Popen(
        ["unshare", *NAMESPACES, "sh", str(ENTER), lower, *command],
        cwd=folder,
        env={**ENVIRONMENT, **env},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        text=True,
        umask=0o022,
    )
