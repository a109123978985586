"""Commands in turn on each of several real sshd, beside Ansible and plain `ssh`."""

import json
import shlex
from collections.abc import Callable
from contextlib import closing
from functools import partial

from harness import TOOLS, Sample, Table, runs, timed, timed_mortise, workspace
from testbed.isolation import require_isolation
from testbed.machines.watcher import Machines
from testbed.product import Mortise, configure
from testbed.resources import script

MACHINES = 10
COMMANDS = [f"echo {number} >>/tmp/done" for number in range(20)]
OPTIONS = "-oBatchMode=yes -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null"


def with_mortise(mortise: Mortise, number: int) -> Sample:
    """A resource for each command, so each is a job that is recorded and survives a crash."""
    resources = {}
    for at, command in enumerate(COMMANDS):
        resources[f"c{at}"] = script(f"c{at - 1}" if at else "inventory.all", create=command)
    file = mortise.write("commands.json", json.dumps({"mortise": 1, "resources": resources}))
    source = [str(file), "--inventory", "hosts.ini"]
    mortise("check", *source)
    return timed_mortise(mortise, "up", *source, "--name", f"run{number}", "--yes")


def with_ansible(mortise: Mortise, tuned: bool, number: int) -> Sample:
    tasks = [{"shell": command} for command in COMMANDS]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    settings = {"ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3"}
    if tuned:
        play["strategy"] = "free"
        settings |= {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": str(MACHINES)}
    mortise.write("play.yaml", json.dumps([play]))
    settings |= {
        "ANSIBLE_HOME": str(mortise.folder),
        "ANSIBLE_HOST_KEY_CHECKING": "0",
        "ANSIBLE_SSH_COMMON_ARGS": OPTIONS,
        # So that no run finds the connections of the last.
        "ANSIBLE_SSH_CONTROL_PATH": f"ansible-{tuned}-{number}-%%h",
        "LC_ALL": "C.UTF-8",
    }
    return timed(["ansible-playbook", "-i", "hosts.ini", "play.yaml"], mortise.folder, settings)


def with_ssh(mortise: Mortise, machines: Machines, number: int) -> Sample:
    shared = f"-oControlMaster=auto -oControlPersist=5 -oControlPath=ssh-{number}-%h"
    lines = []
    for machine in machines.running:
        ssh = f"ssh -n -F none {OPTIONS} {shared} -i {machines.key_file} admin@{machine.address}"
        lines.append("(" + " && ".join(f"{ssh} {shlex.quote(it)}" for it in COMMANDS) + ") &")
    return timed(["sh", "-c", "\n".join([*lines, "wait"])], mortise.folder, {})


def main() -> None:
    require_isolation()
    table = Table()
    with workspace() as mortise:
        (folder := mortise.folder / "machines").mkdir()
        with closing(Machines((TOOLS / "guest").resolve(), folder)) as machines:
            hosts = [machines.start_plain() for _ in range(MACHINES)]
            login = f"ansible_user=admin ansible_ssh_private_key_file={machines.key_file}"
            mortise.write("hosts.ini", "".join(f"{it.address} {login}\n" for it in hosts))
            configure(mortise.home, "targets.local.ssh", f'key_file = "{machines.key_file}"')
            tools: dict[str, Callable[[int], Sample]] = {
                "Mortise": partial(with_mortise, mortise),
                "`ssh`, one connection a machine": partial(with_ssh, mortise, machines),
                "Ansible": partial(with_ansible, mortise, False),
                "Ansible, tuned": partial(with_ansible, mortise, True),
            }
            for tool, run in tools.items():
                for number in runs(5):
                    table.add("20 commands on each of 10 machines", tool, run(number))
                    for host in hosts:
                        done = host.run("cat /tmp/done && rm /tmp/done").stdout.split()
                        assert done == [str(it) for it in range(len(COMMANDS))], (tool, done)
    table.print()


if __name__ == "__main__":
    main()
