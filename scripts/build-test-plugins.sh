#!/usr/bin/env bash
# Builds the plugins in tests/plugins as components, each as target/test-components/NAME.wasm.
# The core module that each was made from is left beside it, as NAME.module.
#
# CARGO names the cargo to run.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/target/test-components
built=$root/plugins/target
target=wasm32-unknown-unknown

toolchain=$("$root/scripts/wasm-toolchain.sh" --find)
export PATH=$toolchain:$PATH
cargo=("${CARGO:-cargo}" build --locked --release --target-dir "$built")

cd "$root/plugins"
"${cargo[@]}" --package mortise-pack --config profile.release.opt-level=0
cd "$root/tests/plugins"
"${cargo[@]}" --workspace --target "$target"

mkdir -p "$out"
for manifest in */Cargo.toml; do
    name=${manifest%/*}
    cp "$built/$target/release/$name.wasm" "$out/$name.module"
    "$built/release/mortise-pack" "$out/$name.module" "$out/$name.wasm"
done
