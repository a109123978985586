# The type `puppet`. Each run has its files in a new folder under runs/, so none is ever stale,
# and `applied` leads to the last that succeeded.
# shellcheck disable=SC2154 # the prelude sets $folder

# The user and password, if any, come in a file, since git puts a URL in its helpers' arguments.
clone() {
    in_turn install_missing git git
    git init --quiet "$checkout"
    set --
    if [ -f "$checkout.credentials" ]; then
        mv "$checkout.credentials" "$checkout/.git/credentials"
        set -- -c credential.helper= -c 'credential.helper=store --file=.git/credentials'
    fi
    fetched=yes
    GIT_TERMINAL_PROMPT=0 git -C "$checkout" "$@" fetch --quiet --depth 1 -- \
        "$url" "refs/tags/$tag" || fetched=
    rm -f "$checkout/.git/credentials"
    [ "$fetched" ] || refuse "$property" "the machine could not fetch tag \`$tag\` of $url" \
        'check that the tag was pushed, and that the machine may read the repository'
    git -C "$checkout" checkout --quiet FETCH_HEAD
    echo "tag $tag of $url is commit $(git -C "$checkout" rev-parse HEAD)"
}

# Takes six arguments for each part that comes from git.
link_repositories() {
    while [ $# -gt 0 ]; do
        property=$1 url=$2 tag=$3 checkout=$run/$4 path=$5 place=$run/$6
        shift 6
        [ -d "$checkout" ] || clone
        [ -e "$checkout/$path" ] ||
            refuse "$property/path" "tag \`$tag\` of $url has no \`$path\`" \
                'a path starts at the top of the repository'
        mkdir -p "${place%/*}"
        ln -s "$checkout/$path" "$place"
    done
}

# Applies $run with its state in $1. It shares no setting, state or lock with another resource or
# with the machine's agent.
apply_with_state() {
    state=$1
    shift
    tell root "$run"
    # Puppet splits the classifier's command at spaces, which a path may have, and drops a last quote.
    export MORTISE_CLASSES="$run/classes.json"
    # shellcheck disable=SC2016 # the classifier's shell expands it
    classifier='/bin/sh -c cat<"${MORTISE_CLASSES:?}";'
    modules=$(while read -r part; do printf '%s:' "$run/$part"; done <"$run/modulepath")
    run_puppet apply "$run/manifest" "$@" \
        --modulepath "$modules\$basemodulepath" --hiera_config "$run/hiera.yaml" \
        --pluginfactdest "$run/facts" --node_terminus exec --external_nodes "$classifier" \
        --confdir "$state/conf" --codedir "$state/code" --vardir "$state/var" \
        --ssldir "$state/ssl" --publicdir "$state/public" --logdir "$state/log" \
        --rundir "$state/run" --reports none
}

converge() {
    run=$folder/$1
    shift
    in_turn install_missing puppet puppet-agent
    link_repositories "$@"
    mkdir -p state
    in_turn apply_with_state "$folder/state"
    ln -sfn "$run" applied
    find "$folder/runs" -mindepth 1 -maxdepth 1 ! -name "${run##*/}" -exec rm -rf {} +
}

compare() {
    [ -d applied ] || { tell gone yes && return; }
    command -v puppet >/dev/null || { tell differs 'Puppet is not installed' && return; }
    run=$(readlink applied)
    scratch=$(mktemp -d "$folder/noop.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    apply_with_state "$scratch" --noop
}

forget() { rm -rf applied runs state; }

"$@"
