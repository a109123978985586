#!/bin/bash
# Makes the databases, Keystone's keys and administrator, and Nova's cells.
set -eux
# shellcheck source=database.sh
. /testbed/database.sh

manage() { "$1-manage" --config-file "/shared/$1.conf" "${@:2}"; }

mariadb-install-db "${database_options[@]}" --skip-test-db
start_database
for name in keystone placement glance neutron cinder nova nova_api nova_cell0; do
    mariadb --execute "create database $name"
done

manage keystone db_sync
mkdir -p /etc/keystone
manage keystone fernet_setup --keystone-user root --keystone-group root
manage keystone credential_setup --keystone-user root --keystone-group root
manage keystone bootstrap
manage placement db sync
manage glance db sync
neutron-db-manage --config-file /shared/neutron.conf upgrade heads
manage cinder db sync
manage nova api_db sync
manage nova cell_v2 map_cell0
manage nova cell_v2 create_cell --name cell1
manage nova db sync
stop_database
