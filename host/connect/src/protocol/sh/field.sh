# Reads the next value into $value: a count of lines, then the lines. `read` takes no byte past
# the end of its line, so raw bytes may follow. A request that was cut short ends the shell.
field() {
    IFS= read -r lines || exit 1
    IFS= read -r value || exit 1
    while [ "$lines" -gt 1 ]; do
        IFS= read -r line || exit 1
        value="$value
$line"
        lines=$((lines - 1))
    done
}
