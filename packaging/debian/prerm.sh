#!/bin/sh
set -e

# The store and its key stay, even after a purge: they are the only record of what is deployed.
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    deb-systemd-invoke stop mortise.service
    systemctl disable mortise.service
fi
