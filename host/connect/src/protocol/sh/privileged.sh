# Runs a command that only reads, and again as root if this user may not.
privileged() { "$@" || sudo -n "$@"; } </dev/null 2>/dev/null
