#!/usr/bin/env bash
# Lints and tests the Python and JavaScript SDKs, their templates and their example plugins.
#
#   scripts/test-sdks.sh            install what is missing, then check
#   scripts/test-sdks.sh --install  only install: all that the `full` tests of plugins need offline
#
# It needs Python 3.11, Node.js 20.19 and micromamba, and writes only in the user's cache folder.
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mortise
tools=$cache/sdks
bin=$cache/venv/bin
templates=$repo/plugins/templates
lint=$repo/plugins/sdk-js/tests/lint
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1

say() { echo "test-sdks: $*" >&2; }

# Runs install_NAME, unless it has been run for the present content of this file.
once() {
    cmp -s "$2" "$tools/$1.done" && return 0
    say "installing $1 in $tools"
    "install_$1"
    cp "$2" "$tools/$1.done"
}

install_wheels() {
    "$bin/pip" download --quiet --dest "$tools/wheels" -r "$templates/python/requirements.txt" \
        'flit_core>=3.11,<4'
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --no-index --find-links "$tools/wheels" componentize-py
}

# It fills a cache, from which a new project's `npm install` can then work with no network.
install_jco() {
    rm -rf "$tools/jco"
    cp -RL "$templates/js" "$tools/jco"
    (cd "$tools/jco" && npm install --silent --no-audit --cache "$tools/npm")
    rm -rf "$tools/jco"
}

install_linters() {
    mkdir -p "$tools/js"
    cp "$lint/package.json" "$tools/js"
    (cd "$tools/js" && npm install --silent --no-audit --no-package-lock)
}

install_consul() {
    [ ! -x "$cache/consul/bin/consul" ] || return 0
    say "installing Consul in $cache/consul"
    rm -rf "$cache/consul"
    micromamba create --yes --quiet --prefix "$cache/consul" --override-channels \
        --channel conda-forge consul=1.7.3 >&2
}

# The projects are tested against the wheel, so that a file which it lacks is missed.
check_python() {
    local work=$tools/py project
    rm -rf "$work"
    "$bin/pip" wheel --quiet --no-index --find-links "$tools/wheels" --wheel-dir "$work" \
        "$repo/plugins/sdk-python"
    "$bin/python" -m zipfile --extract "$work"/mortise_sdk-*.whl "$work/site"
    "$tools/python/bin/componentize-py" --wit-path "$templates/wit" --world sdk bindings "$work/site"

    for project in "$repo/plugins/sdk-python" "$templates/python" "$repo/examples/plugins/rest"; do
        say "checking ${project#"$repo/"}"
        cd "$project"
        "$bin/ruff" check --no-cache --quiet src tests
        "$bin/ruff" format --no-cache --quiet --diff src tests
        MYPYPATH=src PYTHONPATH=$work/site "$bin/mypy" --config-file '' --strict \
            --follow-untyped-imports --no-error-summary --cache-dir "$tools/mypy" src tests
        "$bin/pytest" --quiet -p no:cacheprovider -o "pythonpath=src $work/site" tests
    done
}

# Likewise against the packed SDK, on copies that sit under the linters' node_modules.
check_js() {
    local work=$tools/js project
    say "checking plugins/sdk-js, plugins/templates/js and examples/plugins/consul"
    cd "$work"
    rm -rf projects node_modules/mortise-sdk ./*.tgz
    mkdir node_modules/mortise-sdk
    tar -xzf "$(npm pack --silent "$repo/plugins/sdk-js")" --strip-components 1 \
        -C node_modules/mortise-sdk
    for project in "$repo/plugins/sdk-js" "$templates/js" "$repo/examples/plugins/consul"; do
        mkdir -p "projects/${project##*/}"
        cp -R "$project"/{package.json,src,tests} "projects/${project##*/}"
    done
    cp "$lint"/{eslint.config.js,tsconfig.json} .
    npx --no -- eslint --max-warnings 0 projects
    npx --no -- prettier --log-level warn --check 'projects/**/*.{js,ts}'
    npx --no -- tsc
    node --test --test-reporter spec projects/*/tests/*.test.js
}

if [[ $# -gt 1 || ${1:---install} != --install ]]; then
    echo "usage: $0 [--install]" >&2
    exit 2
fi

"$repo/scripts/setup-tests.sh" venv
mkdir -p "$tools"
exec 9>"$tools.lock"
flock 9
once wheels "$templates/python/requirements.txt"
once jco "$templates/js/package.json"
once linters "$lint/package.json"
install_consul
if [ $# -eq 0 ]; then
    check_python
    check_js
fi
