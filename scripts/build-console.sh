#!/usr/bin/env bash
# Builds the web console into web/dist, which the next build of the binary embeds.
# It touches nothing when its sources are as they were, so that cargo has nothing to redo.
set -euo pipefail

cd "$(dirname "$0")/../web"

if ! command -v node >/dev/null || ! command -v npm >/dev/null; then
    echo "build-console: the console is built with Node.js and npm, which are not both on PATH" >&2
    echo "help: install Node.js 20.19, 22.12 or later" >&2
    exit 1
fi
if ! node -e 'const [a, b] = process.versions.node.split(".").map(Number);
    process.exit((a === 20 && b >= 19) || (a === 22 && b >= 12) || a > 22 ? 0 : 1)'; then
    echo "build-console: Node.js $(node --version) is too old for Vite" >&2
    echo "help: install Node.js 20.19, 22.12 or later" >&2
    exit 1
fi

# One checksum of the names and contents of all the files under these paths.
checksum() {
    find "$@" -type f -exec cksum {} + 2>/dev/null | LC_ALL=C sort | cksum || true
}

packages=$(checksum package.json package-lock.json)
if [ "$packages" != "$(cat node_modules/.installed 2>/dev/null)" ]; then
    npm ci --ignore-scripts
    echo "$packages" >node_modules/.installed
fi

# The output counts too, so that a missing or altered file is built again.
state() {
    checksum ../docs/openapi.json index.html tsconfig.json vite.config.ts public src dist
}

if [ "$(state)" = "$(cat node_modules/.built 2>/dev/null)" ]; then
    echo "build-console: web/dist is up to date"
    exit 0
fi

npm run --silent generate
npm run --silent types
npm run --silent build -- --logLevel warn
state >node_modules/.built
echo "build-console: built web/dist"
