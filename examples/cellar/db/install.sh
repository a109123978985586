#!/bin/sh
set -eu
. ./lib/packages.sh

need postgres postgresql
