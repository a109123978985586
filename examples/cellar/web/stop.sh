#!/bin/sh
set -eu
. ./lib/daemon.sh

stop_daemon TERM
