field; key=$value
field; keep=$value
field; keep_outputs=$value

# Sets $from to where the last $keep bytes of an ended job's output start.
measure() {
    if [ "$state" = lost ]; then
        status=0 size=0
        [ ! -f "$files/out" ] || size=$(wc -c <"$files/out")
    fi
    from=$((size > keep ? size - keep : 0))
}

# Prints the job's output from byte $1 up to byte $2.
excerpt() {
    if [ "$1" -ge "$2" ]; then return
    elif [ "$1" -eq 0 ]; then head -c $(($2)) "$files/out"
    else tail -c +$(($1 + 1)) "$files/out" | head -c $(($2 - $1))
    fi
} 2>/dev/null

report() {
    case $state in absent | running) reply "$state"; exit ;; esac
    measure
    part; printf '%s' "$state $status $from" >&2
    part; excerpt "$from" "$size" >&2
    part; [ ! -s "$files/err" ] || tail -c "$keep" "$files/err" >&2
    part; [ ! -s "$files/outputs" ] || head -c $((keep_outputs + 1)) "$files/outputs" >&2
    finish
    exit
}
