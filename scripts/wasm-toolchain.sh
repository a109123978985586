#!/usr/bin/env bash
# Prints the bin folder of a Rust that can build for WebAssembly, installing one if need be.
#
#   scripts/wasm-toolchain.sh          find one, or install one
#   scripts/wasm-toolchain.sh --find   find one, or fail at once
set -euo pipefail

target=wasm32-unknown-unknown
conda_rust=1.96.0
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/mortise/rust-wasm
rustup_seconds=${MORTISE_RUSTUP_SECONDS:-20}

# Ends the script if this rustc has the target's standard library.
offer() {
    local libraries
    libraries=$("$1" --print target-libdir --target "$target" 2>/dev/null) || return 0
    if compgen -G "$libraries/libstd-*.rlib" >/dev/null; then
        dirname "$(command -v "$1")"
        exit 0
    fi
}

# As `timeout` does, which macOS lacks.
within() {
    local tenths=$(($1 * 10)) job
    shift
    "$@" &
    job=$!
    while kill -0 "$job" 2>/dev/null; do
        ((tenths-- > 0)) || kill "$job" 2>/dev/null || true
        sleep 0.1
    done
    wait "$job"
}

if [[ $# -gt 1 || ${1:---find} != --find ]]; then
    echo "usage: $0 [--find]" >&2
    exit 2
fi

offer rustc
offer "$prefix/bin/rustc"

if [[ $# -eq 1 ]]; then
    echo "error: no Rust here can build for $target, which the plugins need" >&2
    echo "help: run $(cd "$(dirname "$0")" && pwd)/wasm-toolchain.sh" >&2
    exit 1
fi

if command -v rustup >/dev/null; then
    echo "Asking rustup for $target, for up to $rustup_seconds s" >&2
    within "$rustup_seconds" rustup target add "$target" >&2 || true
    offer rustc
fi

for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null || continue
    echo "Installing Rust $conda_rust with $target from conda-forge into $prefix" >&2
    mkdir -p "$(dirname "$prefix")"
    # Whatever is there has just been found wanting, and would make `create` refuse.
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "rust=$conda_rust" "rust-std-$target=$conda_rust" >&2 || continue
    offer "$prefix/bin/rustc"
done

echo "error: could not install a Rust that builds for $target" >&2
echo "help: run \`rustup target add $target\`, or install micromamba and run this again" >&2
exit 1
