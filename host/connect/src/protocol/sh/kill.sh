# Ends the running job with key $only, or all of them, with their children.
field; only=$value

supervisors='' sessions=' ' groups='' sudo=''
for claim in "$jobs"/${only:-*}; do
    inspect "$claim"
    [ "$state" = running ] || continue
    supervisors="$supervisors $supervisor"
    sessions="$sessions$session "
    groups="$groups -$session"
    [ -z "$elevated" ] || sudo='sudo -n'
done
[ "$supervisors" ] || { reply ok; exit; }

# Prints PID:PARENT:SESSION for every live process.
processes() {
    if [ "$procfs" ]; then
        cat /proc/[0-9]*/stat | while read -r stat; do
            # shellcheck disable=SC2086 # split into fields
            set -- ${stat##*) }
            [ "$1" = Z ] || echo "${stat%% *}:$2:$4"
        done
    else
        ps -A -o pid= -o ppid= -o pgid= | while read -r pid parent group; do
            echo "$pid:$parent:$group"
        done
    fi
} 2>/dev/null

# Sets $victims to those that still live, the members of the jobs' sessions, and their children.
gather() {
    table=$(processes) known="$victims " victims='' before=none
    while [ "$victims" != "$before" ]; do
        before=$victims
        for row in $table; do
            pid=${row%%:*} parent=${row#*:}
            case "$victims " in *" $pid "*) continue ;; esac
            case $known in *" $pid "*) victims="$victims $pid"; continue ;; esac
            case $sessions in *" ${row##*:} "*) victims="$victims $pid"; continue ;; esac
            case "$victims " in *" ${parent%:*} "*) victims="$victims $pid" ;; esac
        done
    done
    [ "$victims" ]
}

# shellcheck disable=SC2016,SC2086 # the lists are split, and the inner shell expands "$@"
signal() { $sudo sh -c 'kill "$@"' sh "$@" </dev/null 2>/dev/null; }

victims=$supervisors
gather
# shellcheck disable=SC2086 # the lists are split
{
    # The supervisors go first, so that a killed job is always lost and never has a status.
    kill -KILL $supervisors
    signal -TERM $victims
    round=0
    while gather; do
        round=$((round + 1))
        [ "$round" -lt 80 ] || refuse survivors $victims
        [ "$round" -lt 40 ] || signal -KILL $victims
        pause 0.05
    done
    # /proc may hide root's processes from this user.
    [ -z "$sudo" ] || signal -KILL $groups
}
reply ok
