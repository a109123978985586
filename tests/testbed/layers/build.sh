#!/usr/bin/env bash
# Makes in $1 the folders that slow tests lay over the guest root in $2.
set -euo pipefail
layers=$1 guest=$2

# MariaDB, and whatever it needs that the guest lacks, as one more source for apt.
mariadb() {
    local offered=$1/srv/mariadb
    mkdir -p "$offered/partial" "$1/etc/apt/sources.list.d"
    apt-get update -qq
    apt-get install -y -qq --download-only --no-install-recommends mariadb-server \
        -o Dir::State::status="$guest/var/lib/dpkg/status" -o Dir::Cache::archives="$offered" \
        -o Dir::Cache::pkgcache= -o Debug::NoLocking=true
    for package in "$offered"/*.deb; do
        dpkg-deb --field "$package"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "${package##*/}" \
            "$(stat -c %s "$package")" "$(sha256sum <"$package" | cut -d' ' -f1)"
    done >"$offered/Packages"
    echo 'deb [trusted=yes] file:/srv/mariadb ./' >"$1/etc/apt/sources.list.d/mariadb.list"
}

# AWS's own tools, where Amazon Linux has them. The last release on PyPI needs Python 2.
aws_tools() {
    local python=$1/opt/aws/python conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        { echo "layers: Python 2 comes from conda-forge, so install micromamba" >&3 && return 1; }
    "$conda" create --yes --quiet --prefix "$python" --override-channels --channel conda-forge \
        python=2.7 pip
    "$python/bin/pip" install --quiet aws-cfn-bootstrap==1.4.post31 pystache==0.5.4 lockfile==0.12.2
    cp "$(dirname "$0")/no_aws.py" "$python/lib/python2.7/sitecustomize.py"
    mkdir "$1/opt/aws/bin"
    for tool in "$python"/bin/cfn-*; do
        sed '1c#!/opt/aws/python/bin/python' "$tool" | install /dev/stdin "$1/opt/aws/bin/${tool##*/}"
    done
}

mariadb "$layers/mariadb"
aws_tools "$layers/aws-tools"
