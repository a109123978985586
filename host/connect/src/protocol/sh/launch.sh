# Becomes the command, perhaps under sudo. $1 is the outputs file; the rest comes on stdin.
# Values wait in "$@" until the last moment, so that none can replace a variable of this script.
set -- "MORTISE_OUTPUTS=$1"
field; count=$value
while [ "$count" -gt 0 ]; do
    field
    set -- "$@" "$value"
    count=$((count - 1))
done
while [ "$1" != -- ]; do
    export "${1?}"
    shift
done
shift
exec "$@" </dev/null
