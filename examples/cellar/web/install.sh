#!/bin/sh
set -eu
. ./lib/packages.sh

need python3 python3
need psql postgresql-client
