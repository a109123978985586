"""What an idle server costs while it watches 1,000 checks on ten real sshd, every ten seconds."""

import json
import os
import time
from contextlib import closing
from pathlib import Path

from harness import TOOLS, workspace
from testbed.isolation import require_isolation
from testbed.machines.watcher import Machines
from testbed.policies import Watched
from testbed.product import configure
from testbed.server import Server

MACHINES, DEPLOYMENTS, CHECKS_EACH = 10, 100, 10
SECONDS = 60


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    require_isolation()
    with workspace() as mortise:
        (folder := mortise.folder / "machines").mkdir()
        with closing(Machines((TOOLS / "guest").resolve(), folder)) as machines:
            hosts = [machines.start_plain() for _ in range(MACHINES)]
            for host in hosts:
                host.run("setsid python3 -m http.server 8080 >/dev/null 2>&1 &")
            configure(mortise.home, "targets.local.ssh", f'key_file = "{machines.key_file}"')
            app = {"type": "script", "on": "box", "count": CHECKS_EACH, "ready": {"tcp": 8080}}
            names = [f"d{number}" for number in range(DEPLOYMENTS)]
            for number, name in enumerate(names):
                login = {"address": hosts[number % MACHINES].address, "user": "admin"}
                resources = {"box": {"type": "host", "with": login}, "app": app | {"with": {}}}
                blueprint = {"resources": resources, "policies": {"up": {"heal": ["app"]}}}
                file = mortise.write(f"{name}.json", json.dumps({"mortise": 1, **blueprint}))
                mortise("up", file, "--yes")

            # It has run nothing, so its memory is that of watching alone.
            server = Server(mortise).start()
            for name in names:
                Watched(server, name).sees("box", "healthy", "cpu")
            before = cpu_seconds(server.process.pid)
            time.sleep(SECONDS)
            busy, peak = cpu_seconds(server.process.pid) - before, server.peak_megabytes

            checks = DEPLOYMENTS * CHECKS_EACH
            for name in names:
                series = server.admin.get(f"/v1/deployments/{name}/metrics")
                passed = [len(it["points"]) for it in series if it["metric"] == "ready_ms"]
                assert len(passed) == CHECKS_EACH and min(passed) >= SECONDS // 10, name
            print(
                f"\n{checks:,} checks: {busy / SECONDS:.1%} of one core, and {peak:.0f} MB at most"
            )


if __name__ == "__main__":
    main()
