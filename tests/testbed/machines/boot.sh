#!/bin/sh
# The first process of a machine: mounts its root, enters it and hands over to init.sh.
# Usage: boot.sh LAYER:...:GUEST_ROOT ADDRESS GATEWAY, in the machine's folder and new namespaces.
set -eu
guest=$1 address=$2 gateway=$3

# The watcher can add eth0 only once the network namespace exists.
echo ready
exec >&2
read -r _
exec </dev/null
ip -batch - <<END
link set lo up
address add $address/32 dev eth0
link set eth0 up
route add default via $gateway dev eth0 onlink
END

# `volatile` skips every sync to the host's disk, and needs a new work folder for each mount.
rm -rf work
mkdir -p disk work root
mount -t overlay -o "lowerdir=$guest,upperdir=disk,workdir=work,volatile" overlay root
mount -t proc proc root/proc
mount --bind -o ro root/proc/sys root/proc/sys
mount -t sysfs -o ro sysfs root/sys
mount -t tmpfs -o mode=755 tmpfs root/run
mount -t tmpfs -o mode=755 tmpfs root/dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty root/dev
mkdir -m 1777 root/dev/pts root/dev/shm root/run/lock
mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts root/dev/pts
ln -s pts/ptmx /proc/self/fd root/dev
ln -s fd/0 root/dev/stdin
ln -s fd/1 root/dev/stdout
ln -s fd/2 root/dev/stderr
cp -R seed/. root

cd root
pivot_root . mnt
hash -r
umount --lazy /mnt
# Root on a machine shares the host's kernel, and must not set its clock or reach its disks.
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-mknod bash /usr/local/sbin/init
