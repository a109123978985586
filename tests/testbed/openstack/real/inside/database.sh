# shellcheck shell=bash
# Sourced by the scripts that need MariaDB. It listens on a Unix socket only.

# One small file for all tables is the least that an overlay has to copy.
database_options=(--no-defaults --user=root --datadir=/var/lib/mysql --innodb-file-per-table=0
    --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=2 --innodb-doublewrite=0
    --innodb-flush-method=nosync --character-set-server=utf8 --max-connections=500)

start_database() {
    mariadbd "${database_options[@]}" --skip-networking >/shared/mariadb.log 2>&1 &
    database=$!
    until mariadb --execute 'select 1' >/dev/null 2>&1; do
        if ! kill -0 "$database" 2>/dev/null; then
            echo mariadb >/shared/failed
            exit 1
        fi
        sleep 0.1
    done
}

stop_database() {
    kill "$database"
    wait "$database"
}
