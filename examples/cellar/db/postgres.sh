# shellcheck shell=sh
# Sets `data`, the server's data folder, and `as_owner`, the words to put before its commands.
#
# PostgreSQL refuses to run as root, so root hands over to an ordinary user. That user may not
# be allowed through the folders above this one, and is given the folder already open instead.

mkdir -p postgres
if [ "$(id -u)" -eq 0 ]; then
    owner=nobody
    if id postgres >/dev/null 2>&1; then owner=postgres; fi
    chown "$owner" postgres
    exec 8<postgres
    data=/proc/self/fd/8/data
    as_owner="setpriv --reuid=$owner --regid=$(id -g "$owner") --clear-groups env --chdir=/"
else
    data=$PWD/postgres/data
    as_owner=
fi

# The server has no use for the password, and its messages are read in English.
as_owner="env -u DB_PASSWORD LC_ALL=C $as_owner"

# A machine that lost power leaves this file, naming a process that may be another's by now.
daemon_runs || rm -f "$data/postmaster.pid"
