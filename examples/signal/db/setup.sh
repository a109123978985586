#!/bin/sh
# Run once by cloud-init. However it ends, it signals: with the database's name, or with the stage
# that failed.
set -eu
database=shop

# signal STATUS REASON
signal() {
    id=$(cat /var/lib/cloud/data/instance-id)
    if [ "$SIGNAL_WITH" = cfn-signal ] && command -v cfn-signal >/dev/null; then
        if [ "$1" = SUCCESS ]; then success=true; else success=false; fi
        # It does not retry by itself.
        for _ in $(seq 150); do
            cfn-signal --success "$success" --id "$id" --reason "$2" --data "$database" \
                "$SIGNAL_URL" && return
            sleep 2
        done
        return 1
    fi
    printf '{"status": "%s", "id": "%s", "reason": "%s", "data": "%s"}' "$1" "$id" "$2" "$database" |
        curl --fail --silent --show-error --retry 150 --retry-delay 2 --retry-connrefused \
            --data-binary @- "$SIGNAL_URL"
}

# need PROGRAM PACKAGE
need() {
    if command -v "$1" >/dev/null; then return 0; fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2"
}

stage="install its packages"
trap 'signal FAILURE "could not $stage; see /var/log/cloud-init-output.log"' EXIT
if [ "$SIGNAL_WITH" = cfn-signal ]; then need cfn-signal heat-cfntools; fi
need pg_createcluster postgresql

stage="start PostgreSQL"
version=$(ls /usr/lib/postgresql)
if [ -d "/etc/postgresql/$version/main" ]; then pg_dropcluster --stop "$version" main; fi
pg_createcluster "$version" main --pgoption listen_addresses='*' --pgoption ssl=off -- --no-sync
echo "host $database shop all scram-sha-256" >>"/etc/postgresql/$version/main/pg_hba.conf"
pg_ctlcluster "$version" main start

stage="load the database"
runuser -u postgres -- psql --quiet --set ON_ERROR_STOP=1 <<SQL
\getenv password DB_PASSWORD
CREATE ROLE shop LOGIN PASSWORD :'password';
CREATE DATABASE $database OWNER shop;
\connect $database
SET ROLE shop;
CREATE TABLE joints (name text);
INSERT INTO joints VALUES ('mortise and tenon'), ('dovetail'), ('bridle');
SQL

trap - EXIT
signal SUCCESS "PostgreSQL $version is ready"
