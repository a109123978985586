#!/usr/bin/env bash
# Lints and tests the web console, and then drives it in Chromium against the real binary.
#
#   scripts/test-console.sh [PLAYWRIGHT ARGS]
#
# MORTISE_BIN names the binary under test (default: target/debug/mortise). It must have been built
# after scripts/build-console.sh. CHROMIUM names the browser (default: the one on PATH).
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
MORTISE_BIN=$(realpath -m "${MORTISE_BIN:-$repo/target/debug/mortise}")
MORTISE_CACHE=$(realpath -m "${MORTISE_CACHE:-$repo/target/e2e-cache}")
export MORTISE_BIN MORTISE_CACHE

if [ ! -x "$MORTISE_BIN" ]; then
    echo "test-console: $MORTISE_BIN is missing" >&2
    echo "help: run scripts/build-console.sh, then cargo build -p mortise" >&2
    exit 1
fi

if [ -z "${CHROMIUM:-}" ] && ! command -v chromium >/dev/null; then
    if ! command -v apt-get >/dev/null; then
        echo "test-console: chromium is not on PATH" >&2
        echo "help: install it, or set CHROMIUM to the path of Chromium or Chrome" >&2
        exit 1
    fi
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium >/dev/null
fi
CHROMIUM=${CHROMIUM:-$(command -v chromium)}
export CHROMIUM

"$repo/scripts/build-console.sh"
cd "$repo/web"
npm run --silent lint
npm run --silent types
npm run --silent test
npm run --silent e2e -- "$@"
