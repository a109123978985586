# Answers with facts about the machine, a line each, and changes nothing on it.
field; sudo=$value
field; programs=$value

facts() {
    echo "name $(uname -n)"
    for place in "$HOME" /; do
        df -Pk "$place" | { read -r _ && read -r _ _ _ free _ && echo "free $free $place"; }
    done
    if [ "$sudo" ] && [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "sudo missing"
        elif ! sudo -n sh -c :; then
            echo "sudo refused"
        fi
    fi
    PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
    printf '%s\n' "$programs" | while read -r program; do
        [ -z "$program" ] || command -v -- "$program" >/dev/null || echo "lacks $program"
    done
} </dev/null 2>/dev/null

found=$(facts)
part; printf ok >&2
part; printf '%s\n' "$found" >&2
finish
