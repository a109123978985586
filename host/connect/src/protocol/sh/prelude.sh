# Starts every program. The token is random, so neither a login script's chatter nor a job's
# output can pass for a reply. Streamed bytes go to stdout after it, and the reply to stderr.
field; token=$value
field; folder=$value
case $folder in /*) ;; *) folder=$HOME/$folder ;; esac
jobs=$folder.jobs
echo "$token"

part() { printf '\n%s\n' "$token" >&2; }
finish() { printf '\n%s.\n' "$token" >&2; }
reply() { printf '\n%s\n%s\n%s.\n' "$token" "$*" "$token" >&2; }
refuse() { reply refused "$@"; exit 1; }
pause() { sleep "$1" 2>/dev/null || sleep 1; }
