"""Times how long a signal takes to start the next step, with a warm cache and fsync on.

One plain `up` on `local` goes through a chain of waits. The clock starts before the signal's
connection is opened, and stops at the time of the next resource's `step_started` event.
"""

import json
import os
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from harness import BINARY, workspace

ROUNDS = 50


def blueprint(urls: Path) -> dict[str, Any]:
    """The handles' URLs are secret, so a script hands them over in a file."""
    publish = {
        "create": {"inline": f"echo \"$URLS\" >'{urls}'"},
        "env": {"URLS": "${{ handle.map(it, it.url).join(' ') }}"},
    }
    resources: dict[str, Any] = {
        "handle": {"type": "signal-handle", "count": ROUNDS},
        "host": {"type": "instance", "with": {"image": "debian-12"}},
        "publish": {"type": "script", "on": "host", "with": publish},
        "next0": {"type": "value", "after": "publish", "with": {"value": 0}},
    }
    for n in range(ROUNDS):
        handle, data = f"${{{{ handle[{n}].url }}}}", f"${{{{ wait{n}.data }}}}"
        resources[f"wait{n}"] = {"type": "wait", "after": f"next{n}", "with": {"handle": handle}}
        resources[f"next{n + 1}"] = {"type": "value", "with": {"value": data}}
    return {"mortise": 1, "resources": resources}


def events(kind: str) -> dict[str, float]:
    """When each resource last had an event of this kind."""
    done = subprocess.run([BINARY, "events", "bench", "--json"], capture_output=True)
    return {
        event["resource"]: datetime.fromisoformat(event["at"]).timestamp()
        for event in (json.loads(done.stdout) if done.returncode == 0 else [])
        if event["kind"] == kind
    }


def measure(folder: Path) -> list[float]:
    urls, file = folder / "urls", folder / "blueprint.json"
    file.write_text(json.dumps(blueprint(urls)))
    command = [str(BINARY), "up", str(file), "--name", "bench", "--yes", "--json"]
    sender, sent = build_opener(ProxyHandler({})), []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        try:
            for n in range(ROUNDS):
                while f"wait{n}" not in events("waiting"):
                    if run.poll() is not None:
                        raise SystemExit(f"the run ended before `wait{n}` waited")
                    time.sleep(0.05)
                url = urls.read_text().split()[n]
                sent.append(time.time())
                sender.open(url, data=b"", timeout=10).close()
                # So that looking for the next wait does not compete with what is timed.
                time.sleep(0.1)
            if run.wait(60) != 0:
                raise SystemExit("the run failed")
        finally:
            run.kill()
    started = events("step_started")
    return [(started[f"next{n + 1}"] - at) * 1000 for n, at in enumerate(sent)]


def main() -> None:
    with workspace() as mortise:
        os.environ.update(mortise.env)
        times = measure(mortise.folder)
    print("| Work | Median | Range |\n|---|---|---|")
    print(
        f"| from sending a signal to the start of the next step, {ROUNDS} times"
        f" | {statistics.median(times):.1f} ms | {min(times):.1f} to {max(times):.1f} ms |"
    )


if __name__ == "__main__":
    main()
