# shellcheck shell=sh
# Functions that manage packages by apt or dnf, as root. They keep a file in the working folder.

# Sets $package_manager, and waits until no other job that called this is at work. The lock is on
# descriptor 9, and lasts until the job ends or closes that.
lock_packages() {
    for package_manager in apt-get dnf ''; do
        [ "$package_manager" ] || { echo 'found neither apt-get nor dnf' >&2; return 1; }
        ! command -v "$package_manager" >/dev/null || break
    done
    [ ! "${packages_locked-}" ] && command -v flock >/dev/null || return 0
    exec 9<"$(command -v "$package_manager")"
    flock 9 && packages_locked=yes
}

# Runs the package manager, and again for as long as another program has its lock. A daemon that
# it starts must not inherit ours. Its complaints are left in .package-errors.
manage_packages() {
    package_waited=
    while
        LC_ALL=C DEBIAN_FRONTEND=noninteractive "$@" 2>.package-errors 9<&-
        package_status=$?
        [ $package_status != 0 ] && package_error 'Could not get lock|locked by another process'
    do
        [ "$package_waited" ] || echo 'waiting for another program to release the package lock'
        package_waited=yes
        sleep 1
    done
    cat .package-errors >&2
    return $package_status
}

package_error() { grep -Eq "$1" .package-errors; }

# Without Pattern-Only, apt takes an unknown name that has a dot for a regular expression.
apt_install() {
    manage_packages apt-get install -y -q --no-remove --allow-downgrades \
        -o APT::Cmd::Pattern-Only=true -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# Each argument is NAME or NAME=VERSION. The index is refreshed only if the one at hand fails.
install_packages() {
    lock_packages || return
    if [ "$package_manager" = dnf ]; then
        for package; do
            shift
            case $package in *=*) package=${package%%=*}-${package#*=} ;; esac
            set -- "$@" "$package"
        done
        manage_packages dnf install -y "$@" || manage_packages dnf install -y --refresh "$@"
        return
    fi
    apt_install "$@" && return
    # A package's own script failed, which no new index mends.
    ! package_error 'dpkg returned an error code' || return "$package_status"
    ! package_error 'dpkg was interrupted' ||
        manage_packages dpkg --force-confdef --force-confold --configure -a
    echo 'refreshing the package index'
    manage_packages apt-get update -q -o Acquire::Retries=3
    apt_install "$@"
}
