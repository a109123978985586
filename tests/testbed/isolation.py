"""The check that nothing a test does can leave this machine."""

import json
import subprocess


def require_isolation() -> None:
    """Fails unless loopback is the only link that is up, as in a new network namespace."""
    listing = subprocess.run(["ip", "-json", "link"], check=True, capture_output=True).stdout
    up = [link["ifname"] for link in json.loads(listing) if "UP" in link["flags"]]
    if up != ["lo"]:
        raise RuntimeError(
            "the tests connect to invented addresses, so they need a network namespace with only "
            f"loopback up, and this one has {', '.join(up) or 'nothing'} up: run scripts/e2e.sh"
        )
