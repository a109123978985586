#!/usr/bin/env bash
# Installs what the end-to-end tests and the script linters need, on Debian 12.
# Each part is skipped when it is already in place.
#
#   scripts/setup-tests.sh [packages] [venv] [guest] [oras] [heat] [layers] [openstack] [peers] [deny]
#
# The default is the first four. The slow suites need the next three, and the benchmarks `peers`.
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mortise
testbed=$repo/tests/testbed
suite=bookworm
host_packages=(ansible-core apache2-utils busybox curl debootstrap docker-registry eatmydata git
    iproute2 jq nftables openssh-client openssh-server openssl postgresql procps python3-venv
    shellcheck time util-linux)

say() { echo "setup-tests: $*" >&2; }

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    local package missing=()
    for package in "${host_packages[@]}"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
        install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes the virtual environment $1 hold what the file $2 lists.
fill_venv() {
    local venv=$1 wanted=$2
    if cmp -s "$wanted" "$venv/requirements.txt"; then return 0; fi
    say "installing Python packages in $venv"
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
    cp "$wanted" "$venv/requirements.txt"
}

install_venv() { fill_venv "$cache/venv" "$repo/tests/requirements.txt"; }

# The `heat` and `openstack` commands, apart from the tests' own packages.
install_heat() { fill_venv "$cache/heat" "$repo/tests/heat-requirements.txt"; }

# Installs the remaining arguments from conda-forge in the folder $1, unless it has the program $2.
from_conda() {
    local conda prefix=$cache/$1 program=$2
    shift 2
    [ ! -x "$prefix/bin/$program" ] || return 0
    for conda in micromamba mamba conda; do
        command -v "$conda" >/dev/null || continue
        say "installing $program in $prefix"
        rm -rf "$prefix"
        "$conda" create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge "$@" >&2 && return 0
    done
    say "could not install $program: install micromamba, and run this again"
    return 1
}

# Debian 12 has none.
install_oras() { command -v oras >/dev/null || from_conda oras oras 'oras>=1.2'; }

install_deny() { command -v cargo-deny >/dev/null || from_conda deny cargo-deny cargo-deny; }

install_peers() {
    from_conda opentofu tofu 'opentofu=1.11' 'terraform-provider-aws=6'
    fill_venv "$cache/cfn-lint" "$repo/bench/cfn-lint-requirements.txt"
}

# The archive that this machine's own apt takes the suite from.
debian_archive() {
    # shellcheck disable=SC2016 # apt expands these fields, not the shell
    apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" 'Component: main' | sed -n 1p
}

# Bootstraps Debian in $1, and runs the script $2 in it with the remaining arguments.
build_root() {
    local root=$1 script=$2 archive
    shift 2
    [ -n "$(debian_archive)" ] || as_root apt-get update -qq
    archive=$(debian_archive)
    if [ -z "$archive" ]; then
        say "apt has no source for Debian $suite, which the root is built from" 2>&3
        return 1
    fi
    # A mount namespace keeps an interrupted build from leaving /proc mounted in the cache.
    as_root unshare --mount eatmydata debootstrap --variant=minbase "$suite" "$root" "$archive"
    cat "$testbed/base-image.sh" "$script" |
        as_root unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" sh -es -- "$@"
}

# Prints a name for the contents of these files.
key_of() { cat "$@" | sha256sum | cut -c1-12; }

# Makes the folder $1-$2 with the function $3, unless it is there, and links $1 to it.
# The function takes the folder and the remaining arguments.
cached() {
    local name=$1 key=$2 build=$3 folder=$cache/$1-$2 log=$cache/$1.log
    shift 3
    if [ ! -d "$folder" ]; then
        say "building $folder (a few minutes, once; log in $log)"
        as_root rm -rf --one-file-system "$folder.partial"
        "$build" "$folder.partial" "$@" 3>&2 >"$log" 2>&1
        mv "$folder.partial" "$folder"
    fi
    [ "$(readlink "$cache/$name")" = "$name-$key" ] || ln -sfn "$name-$key" "$cache/$name"
}

install_guest() {
    cached guest "$(key_of "$testbed"/{base-image.sh,guest-{packages.txt,offered.txt,image.sh}})" \
        build_root "$testbed/guest-image.sh" \
        "$(<"$testbed/guest-packages.txt")" "$(<"$testbed/guest-offered.txt")"
}

build_layers() { "$testbed/layers/build.sh" "$1" "$cache/guest/"; }

install_layers() {
    "$repo/scripts/setup-tests.sh" packages guest
    cached layers "$(readlink "$cache/guest" | key_of - "$testbed"/layers/{build.sh,*.py})" build_layers
}

# This starts the services, so it gets a network of its own, and its processes end with it.
build_openstack_data() {
    # shellcheck disable=SC2016 # the inner shell expands these
    as_root env XDG_CACHE_HOME="${cache%/*}" PYTHONPATH="$repo/tests" \
        unshare --net --pid --fork --kill-child --mount-proc \
        bash -c 'ip link set lo up && "$@"; exit $?' prepare \
        "$cache/venv/bin/python" -B -m testbed.openstack.real.prepare "$1"
}

# The databases are a layer of their own, so a change of settings costs no new root.
install_openstack() {
    local real=$testbed/openstack/real
    local image=("$testbed/base-image.sh" "$real/image.sh")
    local data=("$real"/{prepare.py,settings.py,inside/{database,migrate}.sh} "$real/../backend.py")
    "$repo/scripts/setup-tests.sh" packages venv
    cached openstack "$(key_of "${image[@]}")" build_root "$real/image.sh"
    cached openstack-data "$(key_of "${image[@]}" "${data[@]}")" build_openstack_data
}

[ $# -gt 0 ] || set -- packages venv guest oras
mkdir -p "$cache"
for part in "$@"; do
    case $part in
    packages | venv | guest | oras | heat | layers | openstack | peers | deny) ;;
    *)
        say "no part is called '$part'; the top of $0 lists them"
        exit 2
        ;;
    esac
    # The lock lets two runs start together: the second finds the work done.
    (
        flock 9
        "install_$part"
    ) 9>"$cache/$part.lock"
done
