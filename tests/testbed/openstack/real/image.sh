#!/bin/sh
# Runs inside a new root, after base-image.sh, and installs OpenStack.

# The packages named for the daemons add only start-up scripts, uWSGI and hypervisor tools.
packages='python3-keystone python3-placement glance-common neutron-common nova-common cinder-common
    python3-openstackclient python3-pymysql mariadb-server-core mariadb-client-core'

# Most of these modules are never imported. The others are compiled when they first run.
dpkg-divert --quiet --no-rename /usr/bin/py3compile
ln -s /bin/true /usr/bin/py3compile

# Two of the packages look up this name as they are set up.
echo "127.0.0.1 localhost $(hostname)" >/etc/hosts

# shellcheck disable=SC2086 # a list of words
apt-get install -y -qq --no-install-recommends --download-only $packages </dev/null
# shellcheck disable=SC2086
unshare --net apt-get install -y -qq --no-install-recommends $packages </dev/null
apt-get clean
# The policies in the code are enough, and every project would read the one Cinder puts in /etc.
rm -r /etc/policy.d /etc/*/policy.d
: >/etc/resolv.conf
