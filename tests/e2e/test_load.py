"""The benchmarks that check for lost work, small. Their times are not looked at."""

import os
import subprocess
import sys

from conftest import REPOSITORY


def run(mortise, benchmark, *args):
    env = {
        "MORTISE_BIN": str(mortise.binary),
        "MORTISE_CACHE": mortise.env["MORTISE_CACHE"],
        "PYTHONPATH": str(REPOSITORY / "tests"),
    }
    command = [sys.executable, "-B", REPOSITORY / f"bench/{benchmark}.py", *args]
    done = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_deployments_posted_at_once_all_finish_across_a_kill_and_no_event_is_lost(mortise):
    run(mortise, "server_load", "--deployments", "20", "--followers", "10")


def test_a_killed_server_a_frozen_one_and_a_restart_of_postgresql_lose_nothing(mortise):
    run(mortise, "cluster", "--deployments", "24")
