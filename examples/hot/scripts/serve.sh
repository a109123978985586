#!/bin/sh
# Heat's inputs are environment variables.
set -eu
: "${deploy_action:?}" "${root:?}" "${port:?}"

start-stop-daemon --stop --quiet --oknodo --retry 5 --pidfile /run/site.pid --remove-pidfile
[ "$deploy_action" != DELETE ] || exit 0

start-stop-daemon --start --background --chuid site --make-pidfile --pidfile /run/site.pid \
    --startas /usr/bin/python3 -- -m http.server "$port" --directory "$root"
curl --silent --fail --retry 30 --retry-delay 1 --retry-connrefused --output /dev/null "http://127.0.0.1:$port/"
echo "$deploy_action: serving $root on port $port"
