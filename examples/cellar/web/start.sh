#!/bin/sh
set -eu
. ./lib/packages.sh
. ./lib/daemon.sh

export PGHOST="$DB_HOST" PGPORT=5432 PGDATABASE=cellar PGUSER=cellar PGPASSWORD="$DB_PASSWORD"
start_daemon 'listening on' python3 web/app.py "$MORTISE_ADDRESS" 8080
