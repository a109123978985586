#!/bin/bash
# A machine's init: sets up logins, starts sshd and cloud-init, then reaps orphans.
set -eu
cd /

first_boot() {
    local user
    user=$(cat /etc/testbed/user)
    if [ "$user" != admin ]; then
        useradd --create-home --shell /bin/bash --password '*' "$user"
        echo "$user ALL=(ALL) NOPASSWD:ALL" >"/etc/sudoers.d/$user"
    fi
    for user in "$(cat /etc/testbed/default_user)" "$user"; do
        install -d -m 700 -o "$user" -g "$user" "/home/$user/.ssh"
        install -m 600 -o "$user" -g "$user" /etc/testbed/authorized_keys "/home/$user/.ssh"
    done
    if [ -f /etc/testbed/password ]; then chpasswd </etc/testbed/password; fi
    ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
}

# As under systemd, a stage that fails does not stop the next.
run_cloud_init() {
    set +e
    cloud-init init --local
    cloud-init init
    cloud-init modules --mode=config
    cloud-init modules --mode=final
}

# cloud-init takes seconds even with nothing to do, so only leave what `cloud-init status` reads.
skip_cloud_init() {
    mkdir /run/cloud-init
    echo '{"v1": {"stage": null, "init": {"errors": [], "start": 1, "finished": 1}}}' \
        >/run/cloud-init/status.json
    echo '{"v1": {"errors": []}}' >/run/cloud-init/result.json
}

hostname --file /etc/hostname
find /tmp -mindepth 1 -delete
[ -f /etc/ssh/ssh_host_ed25519_key ] || first_boot
rm -r /etc/testbed

if [ -s /var/lib/cloud/seed/nocloud/user-data ]; then
    run_cloud_init &
else
    skip_cloud_init
fi
mkdir /run/sshd
/usr/sbin/sshd -E /var/log/sshd.log

while true; do
    sleep infinity &
    wait $! || true
done
