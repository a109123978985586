#!/usr/bin/env bash
# Lints the Python and shell in the repository. Every linter runs, even after one has failed.
set -uo pipefail

cd "$(dirname "$0")/.." || exit
bin=${XDG_CACHE_HOME:-$HOME/.cache}/mortise/venv/bin
if [ ! -x "$bin/ruff" ] || ! command -v shellcheck >/dev/null; then
    echo "lint-scripts: ruff, mypy or shellcheck is missing" >&2
    echo "help: run scripts/setup-tests.sh packages venv" >&2
    exit 1
fi

mapfile -t python_files < <(git ls-files '*.py')
mapfile -t shell_files < <(git ls-files '*.sh' .ci/run)

status=0
"$bin/ruff" check --quiet "${python_files[@]}" || status=1
"$bin/ruff" format --quiet --diff "${python_files[@]}" || status=1
"$bin/mypy" --no-error-summary || status=1
shellcheck --external-sources --source-path=SCRIPTDIR:SCRIPTDIR/.. "${shell_files[@]}" || status=1
exit "$status"
