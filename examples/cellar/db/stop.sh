#!/bin/sh
set -eu
. ./lib/daemon.sh

# On TERM, PostgreSQL would wait for its clients to leave.
stop_daemon INT
