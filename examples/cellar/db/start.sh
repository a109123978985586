#!/bin/sh
set -eu
. ./lib/packages.sh
. ./lib/daemon.sh
. ./db/postgres.sh

# shellcheck disable=SC2086 # as_owner is a list of words
start_daemon 'ready to accept connections' $as_owner postgres -D "$data" \
    -h "$MORTISE_ADDRESS" -p 5432 -c unix_socket_directories= -c shared_buffers=16MB
