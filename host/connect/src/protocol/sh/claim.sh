# A job's claim is the file $jobs/KEY. It names the job's files, and the supervisor that will
# write its exit status.

# Another PID namespace's /proc would name strangers.
procfs=
{ read -r self _ </proc/self/stat; } 2>/dev/null && [ "$self" = $$ ] && procfs=yes

# Sets $born to what tells live process $1 from any other that has had its number.
identify() {
    if [ "$procfs" ]; then
        read -r stat <"/proc/$1/stat" || return
        read -r boot </proc/sys/kernel/random/boot_id
        # shellcheck disable=SC2086 # split into fields
        set -- ${stat##*) }
        born=$boot/${20}
        [ "$1" != Z ]
    else
        born=$(TZ=UTC LC_ALL=C ps -o lstart= -p "$1" | tr -d ' ')
        [ "$born" ]
    fi
} 2>/dev/null

ended() { read -r status size <"$files/exit"; } 2>/dev/null

# Sets $state from claim $1. A supervisor writes the status before it dies, so a job is lost
# only if there is still none after its supervisor was seen dead.
inspect() {
    state=absent
    [ -f "$1" ] || return 0
    read -r files supervisor birth session elevated <"$1"
    files=$jobs/$files
    if ended; then state=exited
    elif identify "$supervisor" && [ "$born" = "$birth" ]; then state=running
    elif ended; then state=exited
    else state=lost
    fi
}
