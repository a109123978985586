# shellcheck shell=sh
# Finding and installing programs.

# Debian keeps PostgreSQL's own programs off the PATH. The last to be put first wins.
for folder in /usr/lib/postgresql/*/bin; do
    PATH=$folder:$PATH
done

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# need PROGRAM PACKAGE: asks for root only when the program is missing.
need() {
    if command -v "$1" >/dev/null; then return 0; fi
    if ! command -v apt-get >/dev/null; then
        echo "$1 is missing: install $2 and try again" >&2
        return 1
    fi
    echo "installing $2"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
        install -y -qq --no-install-recommends "$2"
}
