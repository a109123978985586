#!/bin/sh
# Refuses a machine that the later phases could not work on.
set -eu

command -v apt-get >/dev/null || { echo "this example needs Debian or Ubuntu"; exit 1; }
free=$(df -Pm /var | awk 'NR == 2 { print $4 }')
[ "$free" -ge 100 ] || { echo "/var has $free MiB free, and needs 100"; exit 1; }
