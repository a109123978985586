#!/usr/bin/env bash
# Runs rustfmt and clippy over the host, the fuzz targets, the plugins and the test plugins.
#
# CARGO names the cargo to run.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cargo=${CARGO:-cargo}

for workspace in . fuzz plugins tests/plugins; do
    (cd "$root/$workspace" && cargo fmt --all --check)
done

cd "$root"
"$cargo" clippy --locked --workspace --all-targets -- -D warnings
"$cargo" clippy --locked --manifest-path fuzz/Cargo.toml --no-default-features -- -D warnings
cd plugins
"$cargo" clippy --locked --workspace --exclude mortise-plugin-aws --all-targets -- -D warnings

# `cargo clippy` would go through aws-sdk-ec2 a second time, which takes minutes. As the wrapper of
# an ordinary build, clippy reuses what building the plugins has left.
PATH=$("$root/scripts/wasm-toolchain.sh" --find):$PATH
RUSTC_WORKSPACE_WRAPPER=$(command -v clippy-driver)
export RUSTC_WORKSPACE_WRAPPER CLIPPY_ARGS=-Dwarnings
build=(build --locked --release --target wasm32-unknown-unknown --target-dir "$root/plugins/target")
"$cargo" "${build[@]}" --workspace --exclude mortise-pack
cd "$root/tests/plugins"
"$cargo" "${build[@]}" --workspace
