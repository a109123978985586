#!/bin/sh
set -eu

if ! command -v psql >/dev/null; then
    sudo apt-get update -qq
    sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql-client
fi
