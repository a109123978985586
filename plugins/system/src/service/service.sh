# shellcheck shell=sh
# Usage: claim NAME | apply NAME start|restart|stop enable|disable | read NAME | delete NAME
set -u
PATH=$PATH:/usr/sbin:/sbin
action=$1 name=$2

report() { echo "$1=$2" >>"$MORTISE_OUTPUTS"; }

# `at_boot` prints `enable` or `disable`, or nothing for a unit that leaves no choice.
case $(systemctl is-system-running 2>/dev/null) in
'' | offline | unknown)
    name=${name%.service}
    script=/etc/init.d/$name
    refresh() { :; }
    exists() { [ -x "$script" ]; }
    control() {
        if command -v service >/dev/null; then service "$name" "$1"; else (cd / && "$script" "$1"); fi
    }
    is_running() { control status >/dev/null 2>&1; }
    start() { control start; }
    restart() { if is_running; then control restart; else control start; fi; }
    stop() { ! is_running || control stop; }
    at_boot() {
        for link in /etc/rc[2345].d/S??"$name"; do
            if [ -h "$link" ]; then echo enable; return; fi
        done
        echo disable
    }
    set_at_boot() {
        if command -v update-rc.d >/dev/null; then
            update-rc.d "$name" defaults && update-rc.d "$name" "$1"
        elif [ "$1" = enable ]; then
            chkconfig "$name" on
        else
            chkconfig "$name" off
        fi
    }
    last_lines() {
        # shellcheck disable=SC2012 # only for the newest
        log=$(ls -t "/var/log/$name.log" "/var/log/$name"/*.log 2>/dev/null | head -n 1)
        [ ! -s "$log" ] || { echo "$log ends:"; tail -n 15 "$log"; }
    }
    ;;
*)
    refresh() { systemctl daemon-reload; }
    exists() { [ "$(systemctl show --property LoadState "$name")" != LoadState=not-found ]; }
    is_running() { systemctl is-active --quiet "$name"; }
    # A unit that failed too often is refused a start until that is forgotten.
    start() { systemctl reset-failed "$name" 2>/dev/null; systemctl start "$name"; }
    restart() { systemctl reset-failed "$name" 2>/dev/null; systemctl restart "$name"; }
    stop() { systemctl stop "$name"; }
    at_boot() {
        case $(systemctl is-enabled "$name" 2>/dev/null) in
        enabled) echo enable ;;
        static | indirect | generated | transient | alias) ;;
        *) echo disable ;;
        esac
    }
    set_at_boot() { systemctl "$1" "$name"; }
    last_lines() { journalctl --unit "$name" --lines 15 --output cat --no-pager; }
    ;;
esac

fail() {
    report fault "$1"
    last_lines
    exit 1
}

ensure_at_boot() {
    now=$(at_boot)
    [ "${now:-$1}" = "$1" ] || set_at_boot "$1" || { report fault "$1"; exit 1; }
}

# Most starts return before the daemon has read its config, and some before it has a PID file.
stays_up() {
    for _ in 1 2 3 4 5; do
        sleep 1
        ! is_running || return 0
    done
    return 1
}

must_exist() {
    refresh
    exists || { report fault unknown; exit 1; }
}

case $action in
claim)
    must_exist
    [ ! -e "$CLAIM" ] || exit 0
    { if is_running; then echo running; fi; at_boot; } >"$CLAIM.$$" && mv "$CLAIM.$$" "$CLAIM"
    ;;
apply)
    must_exist
    ensure_at_boot "$4"
    case $3 in
    start) is_running || { start && stays_up; } || fail start ;;
    restart) { restart && stays_up; } || fail start ;;
    stop) { stop && ! is_running; } || fail stop ;;
    esac
    ;;
read)
    [ -e "$CLAIM" ] || exit 0
    report claimed yes
    if is_running; then report running yes; fi
    report boot "$(at_boot)"
    ;;
delete)
    if exists; then
        grep -qx running "$CLAIM" || stop || fail stop
        ! grep -qx disable "$CLAIM" || ensure_at_boot disable
    fi
    rm "$CLAIM"
    ;;
esac
