#!/usr/bin/env bash
# Packs the three SDKs: a crate, a wheel and an npm archive.
#
#   scripts/package-sdks.sh OUT_DIR
#
# CARGO names the cargo to run.
set -euo pipefail

mkdir -p "${1:?usage: $0 OUT_DIR}"
out=$(realpath "$1")
cd "$(dirname "$0")/../plugins"

# Cargo builds the packed crate, and so misses a file that was left out. The WIT is read only in a
# build for WebAssembly.
PATH=$(../scripts/wasm-toolchain.sh --find):$PATH "${CARGO:-cargo}" package --quiet --locked \
    --allow-dirty --package mortise-sdk --target wasm32-unknown-unknown
cp target/package/mortise-sdk-*.crate "$out"
python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out" ./sdk-python
npm pack --silent --pack-destination "$out" ./sdk-js
