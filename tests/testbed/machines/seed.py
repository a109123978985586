"""The files that are laid over a machine's root at each boot."""

import json
from pathlib import Path

from testbed.machines.spec import MachineSpec

HERE = Path(__file__).parent


def write_seed(spec: MachineSpec, folder: Path) -> None:
    name = "ip-" + spec.private_ip.replace(".", "-")
    default_user = "admin" if spec.admin_logs_in else spec.user
    cloud_init = (HERE / "cloud-init.cfg").read_text()
    files: dict[str, str | bytes] = {
        "etc/hostname": f"{name}\n",
        "etc/hosts": f"127.0.0.1 localhost\n{spec.private_ip} {name}\n",
        "etc/ssh/sshd_config.d/testbed.conf": (
            "HostKey /etc/ssh/ssh_host_ed25519_key\n"
            f"PasswordAuthentication {'yes' if spec.password else 'no'}\n"
        ),
        "etc/cloud/cloud.cfg.d/99-testbed.cfg": cloud_init.replace("DEFAULT_USER", default_user),
        "etc/testbed/user": spec.user,
        "etc/testbed/default_user": default_user,
        "etc/testbed/authorized_keys": spec.authorized_key.strip() + "\n",
        "usr/local/sbin/init": (HERE / "init.sh").read_text(),
        "var/lib/cloud/seed/nocloud/meta-data": json.dumps({"instance-id": spec.id}),
        "var/lib/cloud/seed/nocloud/user-data": spec.user_data,
        # Without it, Debian's cfn-signal asks a metadata service for the ID.
        "var/lib/heat-cfntools/nova_meta.json": json.dumps({"uuid": spec.id}),
    }
    if spec.password:
        files["etc/testbed/password"] = f"{spec.user}:{spec.password}\n"
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
