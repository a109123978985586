#!/usr/bin/env bash
# Deploys the cellar example on this machine and checks its page.
#
#   scripts/demo.sh BINARY
set -euo pipefail

if [ $# -ne 1 ]; then
    echo "usage: $0 BINARY" >&2
    exit 2
fi
mortise=$1
example=$(realpath --relative-base=. "$(dirname "$0")/../examples/cellar")

# Done here first, where sudo has a terminal to ask for a password on.
(cd "$example" && db/install.sh && web/install.sh)

"$mortise" up "$example/blueprint.yaml" --name cellar --yes

url=$("$mortise" outputs cellar --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["url"])')
wines=$(no_proxy='*' python3 -c '
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1], timeout=10).read().count(b"<li class=\"wine "))' "$url")
if [ "$wines" -eq 0 ]; then
    echo "demo: $url answers, but shows no wines" >&2
    exit 1
fi

cat <<END

The cellar is up, with $wines wines read from PostgreSQL:

    $url

Take it down with:

    $mortise down cellar --yes
END
