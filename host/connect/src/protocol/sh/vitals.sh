# Answers with how busy the machine is, a line each, and changes nothing on it.
figures() {
    read -r line </proc/stat && echo "$line"
    read -r load _ </proc/loadavg && echo "load $load"
    grep -E '^Mem(Total|Available):' /proc/meminfo
    df -Pk / "$HOME" | while read -r _ _ used free _; do echo "disk $used $free"; done
} </dev/null 2>/dev/null

found=$(figures)
part; printf ok >&2
part; printf '%s\n' "$found" >&2
finish
