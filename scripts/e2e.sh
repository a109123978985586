#!/usr/bin/env bash
# Runs the end-to-end tests in a network namespace with no route out.
#
#   scripts/e2e.sh [PYTEST ARGS]      -m full: only the slow suites; -m '': everything
#
# MORTISE_BIN names the binary under test (default: target/debug/mortise).
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
python=${XDG_CACHE_HOME:-$HOME/.cache}/mortise/venv/bin/python

if [ "$(id -u)" -ne 0 ]; then
    echo "e2e: the test bed makes namespaces and mounts, which needs root" >&2
    echo "help: sudo --preserve-env=HOME,MORTISE_BIN $0 $*" >&2
    exit 1
fi
if [ ! -x "$python" ]; then
    echo "e2e: $python is missing" >&2
    echo "help: run scripts/setup-tests.sh" >&2
    exit 1
fi

MORTISE_BIN=$(realpath -m "${MORTISE_BIN:-$repo/target/debug/mortise}")
export MORTISE_BIN
cd "$repo"

# The PID namespace takes every machine and daemon with it, however the run ends. Its first
# process must reap orphans, which bash does and pytest does not, so bash must not exec.
# unshare ignores TERM, so it stays a child of this script and dies with it.
# shellcheck disable=SC2016 # the inner shell expands these
setpriv --pdeathsig KILL unshare --net --pid --fork --kill-child --mount-proc \
    bash -c 'ip link set lo up && "$@"; exit $?' e2e "$python" -m pytest "$@"
