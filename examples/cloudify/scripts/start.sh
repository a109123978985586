#!/bin/sh
set -eu

cd "$(ctx instance runtime_properties folder)"
address=$(ctx instance host_ip)
port=$(ctx node properties port)

# The program returns once it listens, and prints the ID of the process that goes on.
pid=$(
    TITLE=$(ctx node properties title) SETTINGS=$(ctx -j instance runtime_properties) \
        python3 program.py "$address" "$port" 2>>program.log
)
ctx instance runtime_properties pid "$pid"
ctx logger info "listening on $address:$port"
