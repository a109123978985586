#!/usr/bin/env bash
# Runs the end-to-end tests in a network namespace with no route out.
#
#   scripts/e2e.sh [PYTEST ARGS]      -m full: the slow suites; -m alone: those for an idle machine
#
# MORTISE_BIN names the binary under test (default: target/debug/mortise). MORTISE_WORKERS says
# how many files run at once, each in a namespace of its own (default: 1).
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

workers=()
if [ "${MORTISE_WORKERS:-1}" -gt 1 ]; then
    # Otherwise each worker would compile the same plugins.
    home=$(mktemp -d)
    MORTISE_HOME=$home MORTISE_CACHE=${MORTISE_CACHE:-$repo/target/e2e-cache} \
        "$MORTISE_BIN" plugin list >/dev/null
    rm -r "$home"
    workers=(--dist loadfile --tx "$MORTISE_WORKERS*popen//python=scripts/isolated.sh '$python'")
fi
exec scripts/isolated.sh "$python" -m pytest "${workers[@]}" "$@"
