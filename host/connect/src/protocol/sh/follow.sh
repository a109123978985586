# Streams a job's output from byte $offset, and then says how the job stands.
field; offset=$value
field; block=$value

inspect "$jobs/$key"
case $state/$block in
running/yes)
    # Holding both ends for a moment keeps the open from waiting for a writer that has gone.
    # shellcheck disable=SC2094
    exec 8<>"$files/alive" 7<"$files/alive" 8>&- 3<&0
    tail -c +$((offset + 1)) -f "$files/out" 2>/dev/null &
    streamer=$!
    read -r _ <&7 &
    waiter=$!
    # The host keeps stdin open for as long as it listens.
    { read -r _ <&3; kill "$streamer" "$waiter"; } >/dev/null 2>&1 &
    watcher=$!
    wait "$waiter"
    kill "$streamer" "$watcher"
    inspect "$jobs/$key"
    ;;
running/*)
    tail -c +$((offset + 1)) "$files/out"
    ;;
exited/* | lost/*)
    measure
    excerpt "$offset" "$from"
    ;;
esac
report
