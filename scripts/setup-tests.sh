#!/usr/bin/env bash
# Installs what the end-to-end tests and the script linters need, on Debian 12.
# Each part is skipped when it is already in place.
#
#   scripts/setup-tests.sh [packages] [venv] [guest] [oras]     (default: all)
set -euo pipefail

repo=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mortise
suite=bookworm
host_packages=(ansible-core apache2-utils busybox curl debootstrap docker-registry eatmydata git
    iproute2 jq nftables openssh-client openssh-server openssl postgresql procps python3-venv
    shellcheck util-linux)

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

install_venv() {
    local venv=$cache/venv wanted=$repo/tests/requirements.txt
    if cmp -s "$wanted" "$venv/requirements.txt"; then return 0; fi
    say "installing Python packages in $venv"
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted"
    cp "$wanted" "$venv/requirements.txt"
}

# Debian 12 has no oras, so it comes from conda-forge unless it is on the PATH.
install_oras() {
    local conda prefix=$cache/oras
    if [ -x "$prefix/bin/oras" ] || command -v oras >/dev/null; then return 0; fi
    for conda in micromamba mamba conda; do
        command -v "$conda" >/dev/null || continue
        say "installing oras in $prefix"
        rm -rf "$prefix"
        "$conda" create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge 'oras>=1.2' >&2 && return 0
    done
    say "could not install oras: put it on the PATH, or install micromamba and run this again"
    return 1
}

# The archive that this machine's own apt takes the suite from.
debian_archive() {
    # shellcheck disable=SC2016 # apt expands these fields, not the shell
    apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" 'Component: main' | sed -n 1p
}

build_guest() {
    local root=$1 archive testbed=$repo/tests/testbed
    [ -n "$(debian_archive)" ] || as_root apt-get update -qq
    archive=$(debian_archive)
    if [ -z "$archive" ]; then
        say "apt has no source for Debian $suite, which the guest root is built from" 2>&3
        return 1
    fi
    # A mount namespace keeps an interrupted build from leaving /proc mounted in the cache.
    as_root unshare --mount eatmydata debootstrap --variant=minbase "$suite" "$root" "$archive"
    as_root unshare --mount --pid --fork --mount-proc="$root/proc" \
        chroot "$root" sh -es -- "$(<"$testbed/guest-packages.txt")" \
        "$(<"$testbed/guest-offered.txt")" <"$testbed/guest-image.sh"
}

# A root is named for what went into it, and `guest` links to the current one.
install_guest() {
    local key root log=$cache/guest.log
    key=$(cat "$repo"/tests/testbed/guest-{packages.txt,offered.txt,image.sh} | sha256sum | cut -c1-12)
    root=$cache/guest-$key
    if [ ! -d "$root" ]; then
        say "building the guest root in $root (a few minutes, once; log in $log)"
        as_root rm -rf --one-file-system "$root.partial"
        build_guest "$root.partial" 3>&2 >"$log" 2>&1
        mv "$root.partial" "$root"
    fi
    [ "$(readlink "$cache/guest")" = "guest-$key" ] || ln -sfn "guest-$key" "$cache/guest"
}

[ $# -gt 0 ] || set -- packages venv guest oras
mkdir -p "$cache"
for part in "$@"; do
    case $part in
    packages | venv | guest | oras) ;;
    *)
        say "no part is called '$part'; the parts are packages, venv, guest and oras"
        exit 2
        ;;
    esac
    # The lock lets two runs start together: the second finds the work done.
    (
        flock 9
        "install_$part"
    ) 9>"$cache/$part.lock"
done
