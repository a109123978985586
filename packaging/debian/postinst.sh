#!/bin/sh
set -e

[ "$1" = configure ] || exit 0
getent passwd mortise >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/mortise --shell /usr/sbin/nologin mortise
install -d -o mortise -g mortise -m 700 /var/lib/mortise

# A server that was running goes on with the new binary. Its runs resume by themselves.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    deb-systemd-invoke try-restart mortise.service
fi
