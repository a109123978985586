#!/bin/sh
set -eu

# One try, with no waiting: the signal has said that the database is ready.
psql --no-psqlrc --command 'SELECT count(*) FROM joints'

/sbin/start-stop-daemon --start --oknodo --background --make-pidfile --pidfile "$PWD/rows.pid" \
    --startas /usr/bin/python3 -- "$PWD/web/rows.py"
