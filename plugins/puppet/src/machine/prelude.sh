# Starts every program. Its first argument names the function to run.
set -eu
folder=$(pwd -P)
# Puppet's own packages keep their programs off the path.
PATH=$PATH:/opt/puppetlabs/bin:/opt/puppetlabs/puppet/bin
export LANG="${LANG:-C.UTF-8}"

tell() { printf '%s=%s\n' "$1" "$2" >>"$MORTISE_OUTPUTS"; }

# Ends the program with the property at fault, the cause and the fix.
refuse() {
    tell property "$1"
    tell message "$2"
    tell hint "$3"
    exit 1
}

# Runs a command once no other Puppet resource is changing the machine, since two would fight
# over its packages. A daemon that the command starts does not inherit the lock.
in_turn() (
    exec 8>/run/mortise-puppet.lock
    flock -n 8 || { echo 'waiting for another Puppet resource on this machine' && flock 8; }
    ("$@") 8>&-
    # Were the line above the last, the shell would not fork for it, and would let go of the lock.
    exit
)

# Installs program $1 if it is missing, from apt's package $2 or dnf's package $1.
install_missing() {
    ! command -v "$1" >/dev/null || return 0
    wanted=$1
    ! command -v apt-get >/dev/null || wanted=$2
    echo "installing $wanted"
    install_packages "$wanted" || { tell uninstalled "$wanted" && exit 1; }
}

# Runs Puppet and tells what it did. It starts in /, since a command that it runs as another user
# cannot enter the resource's folder. Without `--report`, it would leave none on the machine either.
run_puppet() (
    records=$(mktemp -d "$folder/records.XXXXXX")
    trap 'rm -rf "$records"' EXIT
    cd /
    status=0
    puppet "$@" --detailed-exitcodes --color false --no-show_diff --report \
        --logdest "console,$records/log.jsonl" --lastrunreport "$records/report.yaml" || status=$?
    # Puppet's own Ruby is the one that is sure to be there.
    ruby=/opt/puppetlabs/puppet/bin/ruby
    [ -x $ruby ] || ruby=ruby
    summary=$($ruby "$folder/summarise.rb" "$status" "$records")
    tell report "$summary"
    case $status in 0 | 2) ;; *) exit "$status" ;; esac
)
