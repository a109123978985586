# The type `puppet-node`, on the server's machine. A certificate or a request is this resource's
# only if it has the public key in public.pem: no other is signed, handed out or cleaned.

id=$2 certname=$3

locate() {
    command -v puppetserver >/dev/null ||
        refuse '' 'this machine has no Puppet server' \
            "put a \`puppet-node\` \`on\` the server's machine, and \`after\` what starts the server"
    settings=$(puppet config print --section server cacert csrdir environmentpath signeddir)
    request=$(setting csrdir)/$certname.pem
    certificate=$(setting signeddir)/$certname.pem
}

setting() { printf '%s\n' "$settings" | sed -n "s/^$1 = //p"; }

# $1 is `req` or `x509`.
is_ours() { [ -f "$2" ] && openssl "$1" -in "$2" -noout -pubkey | cmp -s - public.pem; }

# With a comma for each line's end.
tell_pem() { tell "$1" "$(tr '\n' , <"$2")"; }

taken() {
    refuse /certname "the Puppet server has another $1 for \`$certname\`" \
        "choose another name, or run \`puppetserver ca clean --certname $certname\` there"
}

# One at a time, since older servers do not guard their serial number and revocation list.
authority() { flock /run/mortise-puppet-ca.lock puppetserver ca "$1" --certname "$certname"; }

unanswered() {
    refuse '' "the Puppet server did not $1 the certificate of \`$certname\`" \
        "it must be running, and \`puppetserver ca list\` must work on its machine"
}

sign() {
    locate
    [ -f "$(setting cacert)" ] || unanswered sign
    if [ ! -f public.pem ]; then
        (umask 077 && openssl genrsa -out key.pem 4096 2>/dev/null)
        openssl rsa -in key.pem -pubout -out public.new 2>/dev/null
        mv public.new public.pem
    fi
    if [ ! -f "$certificate" ]; then
        openssl req -new -key key.pem -subj "/CN=$certname" -out "${request%.pem}.$$"
        chown --reference "${request%/*}" "${request%.pem}.$$"
        # A link appears whole, and never takes the place of another's request.
        ln "${request%.pem}.$$" "$request" 2>/dev/null || true
        rm "${request%.pem}.$$"
        is_ours req "$request" || taken request
        authority sign || unanswered sign
    fi
    is_ours x509 "$certificate" || taken certificate
    tell_pem key key.pem
    tell_pem certificate "$certificate"
    tell_pem authority "$(setting cacert)"
}

# The link `placed` leads to the file of the node's classes, which a successor may have taken over.
unclassify() {
    ! grep -qsF "$id" placed || rm "$(readlink placed)"
    rm -f placed
}

classify() {
    environment=$3
    rm -f key.pem
    locate
    manifests=$(puppet config print --section server --environment "$environment" manifest) ||
        refuse /environment "the Puppet server has no environment \`$environment\`" \
            "make a folder of that name in $(setting environmentpath), and put this \`after\` it"
    [ -s classes.pp ] || { unclassify && return; }
    case $manifests in *.pp)
        refuse /classes "the main manifest of environment \`$environment\` is the one file $manifests" \
            "classes need it to be a folder: change \`manifest\` in environment.conf" ;;
    esac
    # The name sorts last, so that the site's own variables and defaults come first.
    place=$manifests/zz-mortise-$certname.pp
    [ "$(readlink placed)" = "$place" ] || unclassify
    ln -sfn "$place" placed
    [ -d "$manifests" ] || install -d -m 755 "$manifests"
    install -m 640 -g "$(stat -c %g "$certificate")" classes.pp "$place.new"
    mv "$place.new" "$place"
}

compare() {
    command -v puppetserver >/dev/null || { tell gone yes && return; }
    locate
    is_ours x509 "$certificate" || { tell gone yes && return; }
    [ ! -h placed ] || cmp -s classes.pp placed ||
        tell differs "$(readlink placed) was changed or removed"
}

clean() {
    unclassify
    [ -f public.pem ] && command -v puppetserver >/dev/null || return 0
    locate
    if is_ours x509 "$certificate"; then
        authority clean || unanswered clean
    elif is_ours req "$request"; then
        rm "$request"
    fi
}

"$@"
