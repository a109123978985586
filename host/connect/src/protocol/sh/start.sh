# Starts a command once for its key. Nothing is claimed until the whole request is here, and
# from the claim onwards nothing depends on the host or the connection. A detached job is answered
# for twice: once it runs, and again when it has ended, if the host still listens.
field; detach=$value
field; sudo=$value
field; launcher=$value

inspect "$jobs/$key"
[ "$state" = absent ] || report

if [ "$sudo" ] && [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || refuse no-sudo
    sudo='sudo -n'
    $sudo sh -c : </dev/null || refuse sudo
else
    sudo=
fi

attempt=$jobs/$token.d
clean_up() {
    [ "$detach" ] || rm -f "$jobs/$key"
    rm -rf "$attempt"
}
trap clean_up EXIT
trap 'exit 1' HUP INT PIPE TERM
# shellcheck disable=SC2174 # the parents are meant to have the usual mode
mkdir -p -m 700 "$folder" "$jobs" "$attempt" || refuse disk
cd "$folder" || refuse disk
# The mode lets a service account open /dev/stderr. The folder keeps everyone else out.
mkfifo -m 666 "$attempt/alive" "$attempt/out.pipe" "$attempt/err.pipe" || refuse disk
for file in out outputs; do true >"$attempt/$file" || refuse disk; done

set --
field; uploads=$value
while [ $# -lt "$uploads" ]; do
    receive "$attempt/$(($# + 1))"
    set -- "$@" "$path"
done
# This comes last, so it proves that all the rest arrived. It never touches the disk.
field; launch=$value

# Output passes through a pipe, since `echo >/dev/stderr` would empty a plain file.
relay() {
    trap '' HUP TERM
    exec cat <"$attempt/$1.pipe" >>"$attempt/$1" 2>/dev/null 4>&-
}

# A child may hold the pipe open for ever, so a mark shows when all before it has been written.
settle() {
    echo "<end of $key>" || return
    tries=500
    until grep -qF "<end of $key>" "$attempt/$1" || [ $((tries -= 1)) = 0 ]; do pause 0.01; done
}

execute() {
    exec >&4 2>&5 4>&- 5>&- 9>&-
    put_in_place "$@" || exit 126
    set -- "$attempt/outputs"
    # shellcheck disable=SC2086 # split into words
    [ -z "$sudo" ] || exec $sudo sh -c "$launcher" sh "$1"
    eval "$launcher"
}

supervise() {
    # Caught and not ignored, so that the command gets the defaults. `kill 0` must not lose it.
    trap : HUP INT PIPE TERM
    relay out &
    exec 4>"$attempt/out.pipe" 5>&4
    if [ -z "$detach" ]; then
        relay err 5>&- &
        exec 5>"$attempt/err.pipe"
    fi
    # Only the supervisor holds this, so followers see it close however the supervisor ends.
    exec 9<>"$attempt/alive"

    if [ "$procfs" ]; then
        read -r self _ </proc/self/stat
    else
        self=$(exec sh -c 'echo $PPID')
    fi
    identify "$self" || return
    echo "$token.d $self $born $$ ${sudo:+yes}" >"$attempt/claim" || return
    # A link appears whole or not at all, and only one of two racing links is made.
    ln "$attempt/claim" "$jobs/$key" || return

    [ -z "$detach" ] || reply running
    exec </dev/null >/dev/null 2>&5
    (execute "$@") <<END
$launch
END
    status=$?
    settle out >&4
    [ "$detach" ] || settle err >&5
    echo "$status $(wc -c <"$attempt/out")" >"$attempt/exit"
}

trap : HUP INT PIPE TERM
if [ "$detach" ]; then
    # `&` would leave the job deaf to SIGINT, so it is this shell that goes when the host hangs up.
    exec 3<&0
    { trap '' HUP TERM; read -r _ <&3; kill -9 $$; } >/dev/null 2>&1 &
    exec 3<&-
fi
(supervise "$@")
inspect "$jobs/$key"
[ -z "$detach" ] || [ "$files" != "$attempt" ] || trap - EXIT
[ "$state" != absent ] || refuse disk
report
