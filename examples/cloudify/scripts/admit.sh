#!/bin/sh
# Gives the source a token that the store will accept, and tells it where the store is.
set -eu

tokens=$(ctx target instance runtime_properties folder)/tokens
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
mkdir -p "$tokens"
printf %s "$token" >"$tokens/$(ctx source instance id)"

url=http://$(ctx target instance host_ip):$(ctx target node properties port)
ctx source instance runtime_properties store.url "$url"
ctx source instance runtime_properties store.token "$token"
