#!/usr/bin/env bash
# Runs a command, as root, in a network namespace that has only loopback.
#
#   scripts/isolated.sh COMMAND [ARGS]
set -euo pipefail

# The PID namespace takes every machine and daemon with it, however the run ends. Its first
# process must reap orphans, which bash does and Python does not, so bash must not exec.
# unshare ignores TERM, so it stays a child of this script and dies with it.
# shellcheck disable=SC2016 # the inner shell expands these
setpriv --pdeathsig KILL unshare --net --pid --fork --kill-child --mount-proc \
    bash -c 'ip link set lo up && "$@"; exit $?' isolated "$@"
