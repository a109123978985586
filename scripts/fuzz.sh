#!/usr/bin/env bash
# Runs the fuzz targets under libFuzzer, one after another. It needs a C++ compiler.
#
#   scripts/fuzz.sh [SECONDS] [TARGET...]      by default 600 seconds, and every target
#
# The readers' test files seed each run. What it learns stays in fuzz/target/corpus, and an input
# that fails is left in fuzz/target/found. CARGO names the cargo to run.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cd "$root/fuzz"
seconds=${1:-600}
targets=("${@:2}")
[[ ${#targets[@]} -gt 0 ]] || targets=(blueprint expression inventory template)

# Naming the platform keeps the coverage counters out of build scripts.
platform=$(rustc --print host-tuple)
flags=(--cfg fuzzing -Cpasses=sancov-module)
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags+=("-Cllvm-args=-sanitizer-coverage-$option")
done
RUSTFLAGS="${flags[*]}" "${CARGO:-cargo}" build --locked --release --target "$platform"

samples=$root/host/formats/tests/formats
for target in "${targets[@]}"; do
    corpus=target/corpus/$target
    mkdir -p "$corpus" target/found
    case $target in
    blueprint) seeds=("$samples/blueprints") ;;
    inventory) seeds=("$samples/inventories") ;;
    template) seeds=("$samples"/{cloudformation,cloudify,hot}) ;;
    *)
        seeds=()
        grep -rhoP '\$\{\{ \K.*?(?= \}\})' "$samples" "$root/examples" --include='*.yaml' --include='*.snap' |
            sort -u | split --lines=1 --suffix-length=3 - "$corpus/seed-"
        ;;
    esac
    "target/$platform/release/$target" "$corpus" "${seeds[@]}" -max_total_time="$seconds" \
        -max_len=8192 -timeout=5 -rss_limit_mb=1024 -artifact_prefix="target/found/$target-"
done
