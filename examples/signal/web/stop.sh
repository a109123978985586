#!/bin/sh
set -eu

/sbin/start-stop-daemon --stop --oknodo --retry 10 --remove-pidfile --pidfile "$PWD/rows.pid" \
    --name python3
