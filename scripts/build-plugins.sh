#!/usr/bin/env bash
# Builds the first-party plugins as components, each as OUT_DIR/NAME.wasm.
#
#   scripts/build-plugins.sh [OUT_DIR] [NAME...]
#
# By default it builds all of them, into target/components. A file is rewritten only if its bytes
# change. CARGO names the cargo to run.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/target/components}
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$root/plugins"

names=("${@:2}")
if [[ ${#names[@]} -eq 0 ]]; then
    for manifest in */Cargo.toml; do
        if grep -q cdylib "$manifest"; then names+=("${manifest%/*}"); fi
    done
fi
for name in "${names[@]}"; do
    if ! grep -qs cdylib "$name/Cargo.toml"; then
        echo "error: there is no plugin \`$name\` in $PWD" >&2
        exit 2
    fi
done

# A build script inherits settings that are meant for the host's build, its own cargo among them.
if [[ -n ${CARGO_MANIFEST_DIR:-} ]]; then unset CARGO; fi
for variable in $(compgen -e); do
    case $variable in
    CARGO_BUILD_JOBS) ;;
    CARGO_BUILD_* | CARGO_CFG_* | CARGO_ENCODED_* | CARGO_FEATURE_* | CARGO_MANIFEST_* | \
        CARGO_PKG_* | CARGO_PROFILE_* | CARGO_TARGET_DIR | CARGO_INCREMENTAL | CLIPPY_* | \
        RUSTC | RUSTC_WORKSPACE_WRAPPER | RUSTC_WRAPPER | RUSTDOC | RUSTFLAGS | \
        DEBUG | HOST | OPT_LEVEL | OUT_DIR | PROFILE | TARGET | LD_LIBRARY_PATH)
        unset "$variable"
        ;;
    esac
done

toolchain=$("$root/scripts/wasm-toolchain.sh" --find)
export PATH=$toolchain:$PATH
cargo=("${CARGO:-cargo}" build --locked --release --target-dir target)
target=wasm32-unknown-unknown

"${cargo[@]}" --target "$target" "${names[@]/#/--package=mortise-plugin-}"
# Optimising it would take longer than it will ever run.
"${cargo[@]}" --package mortise-pack --config profile.release.opt-level=0

pack=target/release/mortise-pack
mkdir -p target/components
for name in "${names[@]}"; do
    module=target/$target/release/mortise_plugin_${name//-/_}.wasm
    component=target/components/$name.wasm
    if [[ ! $component -nt $module || ! $component -nt $pack ]]; then
        "$pack" "$module" "$component"
    fi
    if ! cmp -s "$component" "$out/$name.wasm"; then
        cp "$component" "$out/.$name.$$"
        mv "$out/.$name.$$" "$out/$name.wasm"
    fi
done
