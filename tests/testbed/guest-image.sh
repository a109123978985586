#!/bin/sh
# Runs inside a new guest root, after base-image.sh, and installs the packages in $1. Those in $2
# are put in a folder, which becomes apt's only source.
# What a test machine needs beyond packages is added at boot, so changing that costs no rebuild.

mkdir -p /etc/postgresql-common/createcluster.d
echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf

# shellcheck disable=SC2086 # each is a list of words
apt-get install -y -qq --no-install-recommends apt-utils $1 </dev/null
apt-get clean

# shellcheck disable=SC2086
apt-get install -y -qq --no-install-recommends --download-only --reinstall $2 </dev/null
mkdir /srv/packages
mv /var/cache/apt/archives/*.deb /srv/packages
(cd /srv/packages && apt-ftparchive packages . >Packages)
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
apt-get update -qq </dev/null

useradd --create-home --shell /bin/bash --password '*' admin
echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin
rm -f /usr/sbin/policy-rc.d /etc/ssh/ssh_host_*
: >/etc/resolv.conf
