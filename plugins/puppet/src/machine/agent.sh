# The type `puppet-agent`. Its keys are in a folder of their own, so that it neither uses nor
# deletes those that the machine had before. $2 is the object's ID.
# shellcheck disable=SC2154 # the prelude sets $folder

id=$2
facts=/etc/facter/facts.d/mortise.json

locate() {
    config=$(puppet config print --section agent config)
    home=${config%/*}/mortise
    ssl=$home/ssl
}

is_ours() { [ "$(readlink "$home.owner")" = "$id" ]; }

claim() {
    ln -sT "$id" "$home.owner" 2>/dev/null || is_ours ||
        refuse '' "another \`puppet-agent\` resource has this machine" \
            "a machine has one agent; if that resource no longer exists, remove $home.owner there"
}

# Takes NAME=VALUE pairs. Puppet needs a second to start, so it sets only those that differ.
set_up() {
    for setting; do
        name=${setting%%=*} value=${setting#*=}
        sed -n '/^\[agent\]/,/^\[/p' "$config" 2>/dev/null | grep -qxF "$name = $value" ||
            puppet config set --section agent "$name" "$value"
    done
}

request_certificate() {
    set -- --color false --csr_attributes "$folder/csr_attributes.yaml" \
        ${CA_FINGERPRINT:+--ca_fingerprint "$CA_FINGERPRINT"}
    request=$ssl/certificate_requests/$certname.pem
    [ -f "$request" ] || puppet ssl submit_request --waitforcert 0 "$@" ||
        refuse /server "the Puppet server did not take a certificate request for \`$certname\`" \
            "if it has that name already, run \`puppetserver ca clean --certname $certname\` there"
    [ -f "$request" ] || return 0
    echo "waiting for \`puppetserver ca sign --certname $certname\` on the server"
    echo "the request's fingerprint is $(puppet agent --fingerprint)"
    puppet ssl bootstrap --waitforcert 2 "$@"
}

enrol() {
    certname=$2
    shift 2
    in_turn install_missing puppet puppet-agent
    locate
    claim
    set_up "ssldir=$ssl" "certname=$certname" "$@"
    install -D -m 600 facts.json $facts
    install -d -m 700 "$home"
    if [ -f key.pem ]; then
        # The list of revoked certificates may be an earlier authority's.
        cmp -s certificate.pem "$ssl/certs/$certname.pem" || rm -rf "$ssl"
        install -D -m 600 key.pem "$ssl/private_keys/$certname.pem"
        install -D -m 644 authority.pem "$ssl/certs/ca.pem"
        install -D -m 644 certificate.pem "$ssl/certs/$certname.pem"
    elif [ ! -f "$ssl/certs/$certname.pem" ]; then
        request_certificate
    fi
    rm -f key.pem csr_attributes.yaml
}

# Without strict mode, an agent whose environment does not exist goes on with `production`.
run_agent() {
    run_puppet agent --onetime --no-daemonize --no-splay --no-usecacheonfailure \
        --no-use_cached_catalog --strict_environment_mode --waitforcert 0 \
        --waitforlock 1 --maxwaitforlock 1h "$@"
}

converge() { in_turn run_agent --no-noop; }

enrol_and_converge() {
    enrol "$@"
    converge
}

compare() {
    command -v puppet >/dev/null || { tell differs 'Puppet is not installed' && return; }
    locate
    is_ours || { tell gone yes && return; }
    # Without one, the agent would send the server a request.
    [ -f "$ssl/certs/$2.pem" ] || { tell differs 'the certificate is no longer there' && return; }
    run_agent --noop
}

leave() {
    command -v puppet >/dev/null || return 0
    locate
    is_ours || return 0
    for name in ssldir certname server serverport environment; do
        puppet config delete --section agent $name
    done
    rm -rf "$home" $facts
    rm "$home.owner"
}

"$@"
