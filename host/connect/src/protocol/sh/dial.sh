# Joins stdin and stdout to a TCP port, where the SSH server will not forward one.
field; host=$value
field; port=$value

if command -v bash >/dev/null; then
    # Under sshd, bash would read .bashrc again, and what that prints would join the stream.
    # shellcheck disable=SC2016 # bash expands these
    bash --norc -c '
        exec 3<>"/dev/tcp/$1/$2" || exit 1
        printf "\n%s\nok\n%s.\n" "$3" "$3" >&2
        exec 4<&0
        { cat <&4 >&3; kill $$; } >/dev/null 2>&1 &
        exec cat <&3' bash "$host" "$port" "$token"
    [ $? != 1 ] || reply closed
elif command -v nc >/dev/null; then
    if nc -z -w 3 "$host" "$port" 2>/dev/null || nc -w 3 "$host" "$port" >/dev/null; then
        reply ok
    else
        reply closed
        exit
    fi </dev/null
    exec nc -w 5 "$host" "$port"
else
    refuse no-dialler
fi
