# Waits about 3 s for cloud-init to finish, and answers with its own record of how it went.
# `cloud-init status --wait` would start Python, and never returns where cloud-init never runs.
run=/run/cloud-init

# Some distributions keep the folder from all but root.
has() {
    if [ -x "$run" ] || [ ! -d "$run" ]; then
        [ -e "$run/$1" ]
    else
        sudo -n test -e "$run/$1"
    fi
} </dev/null 2>/dev/null

disabled() {
    read -r options </proc/cmdline
    case " $options " in *" cloud-init=disabled "*) return 0 ;; esac
    [ -e /etc/cloud/cloud-init.disabled ] || has disabled
} 2>/dev/null

# Whether init started in the last minute. In a container, that is later than the kernel did.
young() {
    read -r uptime _ </proc/uptime || return
    stat=
    read -r stat </proc/1/stat
    # shellcheck disable=SC2086 # split into fields
    set -- ${stat##*) }
    [ $((${uptime%.*} - ${20:-0} / 100)) -lt 60 ]
} 2>/dev/null

# Whether more of cloud-init is to come. sshd can be up before it has written anything.
busy() {
    if [ -d /run/systemd/system ] && queue=$(systemctl list-jobs </dev/null 2>/dev/null); then
        # If it has restarted the machine, it goes on afterwards.
        case $queue in *" cloud-final.service "* | *" shutdown.target "*) return 0 ;; esac
        return 1
    fi
    has status.json && return
    command -v cloud-init >/dev/null && ! disabled && young
}

answer() {
    part; printf '%s' "$1" >&2
    part; has "$2" && privileged cat "$run/$2" >&2
    finish
    exit
}

rounds=6
while ! has result.json && busy; do
    [ $((rounds -= 1)) -ge 0 ] || answer running status.json
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        sleep 0.05 2>/dev/null
        [ ! -e "$run/result.json" ] || break
    done
done
has result.json && answer ended result.json
answer ended status.json
