# shellcheck shell=sh
# One daemon for the working directory, with no init system and no root.
#
# The daemon and its children hold a lock for as long as they live. A process ID alone would
# mislead: after a reboot it may be another program's.

daemon_runs() {
    ! flock --nonblock daemon.lock true
}

# start_daemon TEXT COMMAND...: returns once the daemon has logged TEXT, and fails if it exits.
start_daemon() {
    if daemon_runs; then return 0; fi
    text=$1
    shift
    : >daemon.log
    {
        flock 9
        setsid "$@" </dev/null >>daemon.log 2>&1 &
        echo $! >daemon.pid
    } 9>daemon.lock
    until grep -qF "$text" daemon.log; do
        if ! daemon_runs; then
            cat daemon.log >&2
            return 1
        fi
        sleep 0.05
    done
}

# stop_daemon SIGNAL: returns once the daemon and all its children have ended.
stop_daemon() {
    if ! daemon_runs; then return 0; fi
    kill -s "$1" "$(cat daemon.pid)"
    if ! flock --wait 60 daemon.lock true; then
        echo "process $(cat daemon.pid) is still running a minute after SIG$1" >&2
        return 1
    fi
}
