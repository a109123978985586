# shellcheck shell=sh disable=SC2015 # `A && B || C` means that C follows either failure
# Usage: write PATH UPLOAD MODE OWNER GROUP PRIVATE | read PATH | delete PATH
set -u
export LC_ALL=C
umask 022
action=$1 path=$2
case $path in /*) ;; *) path=$PWD/$path ;; esac
folder=${path%/*}/

report() { echo "$1=$2" >>"$MORTISE_OUTPUTS"; }
fail() { report fault "$1"; exit 1; }
is_plain() { [ -f "$path" ] && [ ! -h "$path" ]; }

# A folder beside the file, so on its file system, that no other user can enter.
make_stage() {
    mkdir -p "$folder" && stage=$(mktemp -d "$folder.mortise-XXXXXX") || fail path
    trap 'rm -rf "$stage"' EXIT
    trap 'exit 1' HUP INT TERM
}

# The claim appears whole and only once, so a second write cannot pass for the original.
claim() {
    [ ! -e "$CLAIM" ] || return 0
    draft=$(mktemp -d "$CLAIM.XXXXXX") && true >"$draft/made" || return
    if [ -e "$path" ] || [ -h "$path" ]; then cp -a "$path" "$draft/original" || return; fi
    mv -T "$draft" "$CLAIM" || [ -e "$CLAIM" ]
}

report_attributes() {
    report path "$path"
    stat --printf 'mode=%a\nuid=%u\nowner=%U\ngid=%g\ngroup=%G\n' "$path" >>"$MORTISE_OUTPUTS"
}

case $action in
write)
    upload=$3 mode=$4 owner=$5 group=$6 private=$7
    exec <"$upload"
    rm -f "$upload"
    [ ! -e "$path" ] || [ -f "$path" ] || fail kind
    make_stage
    if is_plain; then
        : "${owner:=$(stat -c %u "$path")}" "${group:=$(stat -c %g "$path")}"
        kept=$(stat -c %a "$path")
        [ ! "$private" ] || kept=${kept%?}0
        : "${mode:=$kept}"
    fi
    [ ! "$private" ] || : "${mode:=600}"
    cat >"$stage/new" || fail path
    [ ! "$owner" ] || chown -- "$owner" "$stage/new" || fail owner
    [ ! "$group" ] || chgrp -- "$group" "$stage/new" || fail group
    # After the owner, whose change clears the set-ID bits.
    chmod "${mode:-644}" "$stage/new" && sync "$stage/new" || fail path
    claim && mv -fT "$stage/new" "$path" || fail path
    report_attributes
    ;;
read)
    [ -e "$CLAIM" ] || exit 0
    report claimed yes
    is_plain || exit 0
    digest=$(sha256sum <"$path")
    report digest "${digest%% *}"
    report_attributes
    ;;
delete)
    [ ! -d "$path" ] || [ -h "$path" ] || { rm -rf "$CLAIM"; exit; }
    if [ -e "$CLAIM/original" ] || [ -h "$CLAIM/original" ]; then
        make_stage
        cp -a "$CLAIM/original" "$stage/old" && mv -fT "$stage/old" "$path" || fail path
    else
        rm -f "$path" || fail path
    fi
    # In one move, since a claim that had lost only its original would say to remove the file.
    mv -T "$CLAIM" "$CLAIM.$$" && rm -rf "$CLAIM.$$"
    ;;
esac
