#!/bin/sh
# Runs inside every new root, in the same shell as the script that fills it, and just before it.
set -eu
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8

# Services must not start during the build: they would run on the building machine's network.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' 'path-exclude=/usr/share/locale/*' \
    >/etc/dpkg/dpkg.cfg.d/quick
apt-get update -qq </dev/null
