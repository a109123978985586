"""The load benchmark, small."""

import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "bench/server_load.py"


def test_deployments_posted_at_once_all_finish_across_a_kill_and_no_event_is_lost(mortise):
    size = ["--deployments", "20", "--resources", "20", "--followers", "10"]
    command = [sys.executable, BENCHMARK, mortise.binary, "--cache", mortise.env["MORTISE_CACHE"]]
    result = subprocess.run([*command, *size], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
