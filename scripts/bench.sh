#!/usr/bin/env bash
# Runs benchmarks one at a time, each in a network namespace with no route out. It needs root.
#
#   scripts/bench.sh [NAME...]      such as `cloud` for bench/cloud.py; by default all of them
#
# MORTISE_BIN names the binary (default: target/release/mortise).
set -euo pipefail

cd "$(dirname "$0")/.."
python=${XDG_CACHE_HOME:-$HOME/.cache}/mortise/venv/bin/python

[ $# -gt 0 ] ||
    set -- cloud values ssh checks critical_path refusals signal_latency server_load cluster watching
for name; do
    PYTHONPATH=tests scripts/isolated.sh "$python" -B "bench/$name.py"
done
