# Uploads wait among the attempt's files until its key is claimed, so a request that is cut
# short, or that loses a race, changes no file that a job can see.

# Appends the next $1 bytes of stdin to file $2. `head -c` may read past them.
take() {
    dd bs="$1" count=1 iflag=fullblock >>"$2" && return
    # This dd may not know `fullblock`, and then takes only what one read gives.
    while have=$(wc -c <"$2") && [ $((received - have)) -gt 0 ]; do
        dd bs=$((received - have)) count=1 >>"$2" || return
        [ "$(wc -c <"$2")" -gt "$have" ] || return
    done
} 2>/dev/null

# Receives one upload as file $1, and leaves the place that it is meant for in $path.
receive() {
    field; path=$value
    parent=$path
    while [ "$parent" != "${parent%/*}" ]; do
        parent=${parent%/*}
        [ ! -h "./$parent" ] || refuse link "$path"
        [ -d "./$parent" ] || [ ! -e "./$parent" ] || refuse taken "$path"
    done
    [ ! -d "./$path" ] || refuse taken "$path"
    field; permissions=$value
    true >"$1" || refuse disk
    received=0
    while field; [ "$value" -gt 0 ]; do
        received=$((received + value))
        take "$value" "$1" || refuse disk
    done
    chmod "$permissions" "$1" || refuse disk
}

# An earlier job may have handed the destination to root or to a service account.
as_needed() {
    [ "$sudo" ] || { "$@"; return; }
    "$@" 2>/dev/null || $sudo "$@"
}

put_in_place() {
    number=0
    for path; do
        number=$((number + 1))
        path=./$path
        [ -d "${path%/*}" ] || as_needed mkdir -p "${path%/*}" || return
        as_needed mv -f "$attempt/$number" "$path" || return
    done
}
