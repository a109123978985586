# shellcheck shell=sh disable=SC2015 # `A && B || C` means that C follows either failure
# Usage: apply ID NAME[=VERSION]... | delete ID | read ID NAME[=VERSION]...
#
# Resources may share a package. $LEDGER/NAME has a file for each that wants it, and `.installed`
# if one of them installed it. The last to let go removes it.
set -u
export LC_ALL=C
action=$1 id=$2
shift 2

report() { echo "$1=$2" >>"$MORTISE_OUTPUTS"; }

# `find_package` prints the installed package that has or provides a name, and each spelling of
# its version.
# shellcheck disable=SC2016 # these are dpkg's and awk's variables
if command -v apt-get >/dev/null; then
    find_package() {
        dpkg-query -W -f '${db:Status-Status} ${Package} ${Architecture} ${Version} ,${Provides},\n' |
            awk -v wanted="$1" '
                $1 !~ /^(installed|triggers-)/ { next }
                $2 == wanted || $2 ":" $3 == wanted { own = $2 ":" $3 " " $4 }
                { provides = $0; gsub(/ \([^)]*\)| /, "", provides) }
                index(provides, "," wanted ",") { other = $2 ":" $3 " " $4 }
                END { if (own other == "") exit 1; print (own == "" ? other : own) }'
    }
    is_half_installed() {
        dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null | grep -Eq '^(half-|unpacked)'
    }
    nothing_needs() { dpkg --no-act --remove "$@" >/dev/null 2>&1; }
    remove() { manage_packages apt-get remove -y -q -o Dpkg::Use-Pty=0 "$@"; }
else
    find_package() {
        format='%{NAME} %{EVR} %{VERSION}-%{RELEASE} %{VERSION}\n'
        rpms=$(rpm -q --qf "$format" "$1") || rpms=$(rpm -q --qf "$format" --whatprovides "$1") ||
            return
        echo "$rpms" | tail -n 1
    }
    is_half_installed() { false; }
    nothing_needs() { rpm -e --test "$@" >/dev/null 2>&1; }
    remove() { manage_packages dnf remove -y --setopt=clean_requirements_on_remove=0 "$@"; }
fi

# Leaves what `find_package` printed in $found.
is_satisfied() {
    found=$(find_package "${1%%=*}") || { found=; return 1; }
    case $1 in *=*) ;; *) return 0 ;; esac
    for version in ${found#* }; do
        # shellcheck disable=SC2254 # it may end in `*`
        case $version in ${1#*=}) return 0 ;; esac
    done
    return 1
}

# The ledger is written first, so it knows of a package whose installation was cut off.
acquire() {
    for wanted; do
        shift
        entry=$LEDGER/${wanted%%=*}
        mkdir -p "$entry" && true >"$entry/$id" || return
        ! is_satisfied "$wanted" || continue
        [ "$found" ] || true >"$entry/.installed" || return
        set -- "$@" "$wanted"
    done
    [ $# = 0 ] || install_packages "$@"
}

# shellcheck disable=SC2086 # these are lists of names
remove_unneeded() {
    going=" $* "
    if ! nothing_needs "$@"; then
        # One may be needed only by another of them, so it takes up to a pass for each.
        going=' '
        for _; do
            for name; do
                case $going in *" $name "*) continue ;; esac
                ! nothing_needs $going "$name" || going="$going$name "
            done
        done
    fi
    for name; do
        case $going in *" $name "*) ;; *) echo "$name stays, since other packages need it" ;; esac
    done
    [ "$going" = ' ' ] || remove $going
}

# Lets go of every package but those in the arguments.
# shellcheck disable=SC2086 # these are lists of names
release() {
    kept=' ' dropped='' unwanted=''
    for wanted; do kept="$kept${wanted%%=*} "; done
    for entry in "$LEDGER"/*; do
        name=${entry##*/}
        case $kept in *" $name "*) continue ;; esac
        [ -e "$entry/$id" ] || continue
        dropped="$dropped $name"
        [ -e "$entry/.installed" ] && [ "$(ls "$entry")" = "$id" ] || continue
        if is_satisfied "$name"; then
            unwanted="$unwanted ${found%% *}"
        elif is_half_installed "$name"; then
            unwanted="$unwanted $name"
        fi
    done
    [ ! "$unwanted" ] || remove_unneeded $unwanted || return
    for name in $dropped; do
        rm "$LEDGER/$name/$id"
        [ "$(ls "$LEDGER/$name")" ] || rm -r "${LEDGER:?}/$name"
    done
}

report_versions() {
    for wanted; do
        is_satisfied "$wanted" || report "unmet $wanted" ''
        version=${found#* }
        [ ! "$found" ] || report "version ${wanted%%=*}" "${version%% *}"
    done
}

case $action in
apply)
    # What is new comes first, so that a mistyped name removes nothing.
    lock_packages && true >"$CLAIM" && acquire "$@" && release "$@" && report_versions "$@"
    ;;
delete) lock_packages && release && rm "$CLAIM" ;;
read) [ ! -e "$CLAIM" ] || { report claimed yes && report_versions "$@"; } ;;
esac
