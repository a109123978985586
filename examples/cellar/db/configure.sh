#!/bin/sh
# Makes the database if there is none, then sets its password and loads the wines.
set -eu
. ./lib/packages.sh
. ./lib/daemon.sh
. ./db/postgres.sh

# sql FOLDER DATABASE: runs standard input with no server listening.
sql() {
    $as_owner postgres --single -j -D "$1" -c exit_on_error=on -c log_min_error_statement=panic \
        -c log_error_verbosity=terse -c log_checkpoints=off "$2" >/dev/null
}

# Built under another name, so that an attempt that is cut short leaves no half of a database.
if [ ! -d "$data" ]; then
    rm -rf "$data.new"
    $as_owner initdb --pgdata="$data.new" --username=postgres --auth=reject --encoding=UTF8 \
        --no-sync >/dev/null
    echo 'host cellar cellar all scram-sha-256' >"$data.new/pg_hba.conf"
    printf '%s;\n\n' 'CREATE ROLE cellar LOGIN' 'CREATE DATABASE cellar' | sql "$data.new" postgres
    mv "$data.new" "$data"
fi

# In hexadecimal, no password can break out of the statement.
hex=$(printf %s "$DB_PASSWORD" | od -An -v -tx1 | tr -d ' \n')
sql "$data" cellar <<SQL
DO \$\$ BEGIN
    EXECUTE format('ALTER ROLE cellar PASSWORD %L', convert_from(decode('$hex', 'hex'), 'UTF8'));
END \$\$;
SQL
sql "$data" cellar <db/wines.sql
