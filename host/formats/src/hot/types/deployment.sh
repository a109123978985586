#!/bin/sh
# Applies a Heat software config, as Heat's agent and its hooks would.
# The config's inputs are in the environment, so this script's own variables start with `_`.
_step=@STEP@
deploy_action=CREATE
[ ! -e created ] || deploy_action=UPDATE
[ "$_step" != delete ] || deploy_action=DELETE
case " $HEAT_ACTIONS " in
*" $deploy_action "*) ;;
*) touch created && exit ;;
esac

# The deployments on one machine take turns. A daemon must not inherit the lock.
exec 9>"/var/run/heat-config-$MORTISE_ADDRESS.lock"
! command -v flock >/dev/null || flock 9
rm -rf run && mkdir run || exit
heat_outputs_path=$PWD/run/output
export deploy_action heat_outputs_path
_config=run/config
[ "$HEAT_GROUP" != puppet ] || _config=run/config.pp
printf %s "$HEAT_CONFIG" >"$_config" && chmod 700 "$_config" || exit
unset HEAT_CONFIG

if [ "$HEAT_GROUP" = puppet ]; then
    PATH=$PATH:/opt/puppetlabs/bin
    if ! command -v puppet >/dev/null; then
        if command -v apt-get >/dev/null; then
            apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y puppet-agent
        else
            dnf install -y puppet
        fi 9>&- || exit
    fi
    for _name in $HEAT_INPUTS deploy_action deploy_server_id deploy_stack_id deploy_resource_name heat_outputs_path; do
        # The dot keeps the value's own last line ends.
        _value=$(printenv "$_name" && echo .)
        export "FACTER_$_name=${_value%??}"
    done
    # shellcheck disable=SC2086 # Each option is one word.
    puppet apply --color=false --detailed-exitcodes $HEAT_PUPPET_OPTIONS "$_config" >run/output.deploy_stdout 2>run/output.deploy_stderr 9>&-
    _status=$?
    # Puppet says that it changed something.
    [ $_status != 2 ] || _status=0
else
    "./$_config" >run/output.deploy_stdout 2>run/output.deploy_stderr 9>&-
    _status=$?
fi
cat run/output.deploy_stdout
cat run/output.deploy_stderr >&2
[ $_status = 0 ] || exit $_status
for _name in $HEAT_ERRORS; do
    [ -s "run/output.$_name" ] || continue
    echo "$_name: $(cat "run/output.$_name")" >&2
    exit 1
done

printf 0 >run/output.deploy_status_code
for _file in run/output.*; do
    printf %s= "${_file#run/output.}"
    # An output is one line, and a log is cut to its end.
    case $_file in *.deploy_std*) tail -c 65536 "$_file" ;; *) cat "$_file" ;; esac | { cat && echo; } |
        awk '{ gsub(/%/, "%25"); gsub(/\r/, "%0D"); printf "%s%s", (NR > 1 ? "%0A" : ""), $0 } END { print "" }'
done >>"$MORTISE_OUTPUTS"
touch created
