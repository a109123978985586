#!/bin/sh
# Runs a command on an overlay of LAYERS. What it writes goes to ./disk, and ./shared is /shared.
# Usage: enter.sh LAYERS COMMAND..., in a folder of its own and in new mount and PID namespaces.
set -eu
layers=$1
shift

rm -rf work
mkdir -p disk work root shared
mount -t overlay -o "lowerdir=$layers,upperdir=disk,workdir=work,volatile" overlay root
mkdir -p root/testbed root/shared
mount --bind -o ro "$(dirname "$0")/inside" root/testbed
mount --bind shared root/shared
mount -t proc proc root/proc
mount -t tmpfs tmpfs root/run
mount -t tmpfs tmpfs root/dev
cp -a /dev/null /dev/zero /dev/random /dev/urandom root/dev
mkdir root/dev/shm root/run/lock root/run/mysqld
# A name that resolves spares every daemon a wait for DNS.
hostname testbed
echo '127.0.0.1 localhost testbed' >root/etc/hosts
exec chroot root "$@"
