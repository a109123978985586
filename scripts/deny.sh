#!/usr/bin/env bash
# Checks the licences, sources and duplicates of what the host and the plugins are built from.
#
#   scripts/deny.sh [CHECK...]      `advisories` fetches RustSec's database, so it is not a default
set -euo pipefail

cd "$(dirname "$0")/.."
scripts/setup-tests.sh deny
PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/mortise/deny/bin

[ $# -gt 0 ] || set -- licenses bans sources
for manifest in Cargo.toml plugins/Cargo.toml; do
    # The two share one list of duplicates, and neither has them all.
    cargo-deny --locked --manifest-path "$manifest" check --config deny.toml \
        --allow unmatched-skip --allow unmatched-skip-root --allow unnecessary-skip "$@"
done
