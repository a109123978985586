#!/bin/bash
# Runs the services until TERM, or until one ends, whose name is then left in /shared/failed.
set -eu
# shellcheck source=database.sh
. /testbed/database.sh

declare -A names
start() {
    python3 "${@:2}" --config-file "/shared/$1.conf" >>"/shared/$1.log" 2>&1 &
    names[$!]=$1
}

start_database
names[$database]=mariadb
start keystone /testbed/run_wsgi.py "$KEYSTONE_PORT" \
    keystone.server.wsgi:initialize_public_application
# Placement reads no arguments.
export OS_PLACEMENT_CONFIG_DIR=/shared
start placement /testbed/run_wsgi.py "$PLACEMENT_PORT" placement.wsgi:init_application
start glance -m glance.cmd.api
start neutron /testbed/run_neutron.py
start cinder /testbed/run_cinder.py
start nova /testbed/run_nova.py

trap 'stop_database; exit' TERM
wait -n -p ended || true
# shellcheck disable=SC2154 # wait sets it
echo "${names[$ended]}" >/shared/failed
exit 1
