#!/bin/sh
# Runs inside a new guest root and installs the packages given as arguments.
# What a test machine needs beyond packages is added at boot, so changing that costs no rebuild.
set -eu
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8

# Services must not start during the build: they would run on the building machine's network.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
mkdir -p /etc/postgresql-common/createcluster.d
echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/locale/*' \
    >/etc/dpkg/dpkg.cfg.d/quick

apt-get update -qq </dev/null
apt-get install -y -qq --no-install-recommends "$@" </dev/null
apt-get clean

useradd --create-home --shell /bin/bash --password '*' admin
echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin
rm -f /usr/sbin/policy-rc.d /etc/ssh/ssh_host_*
: >/etc/resolv.conf
