"""The fleet example: a phased install over an inventory of five real machines."""

import re
import shutil
from pathlib import Path

from testbed.deployment import Deployment

EXAMPLE = Path(__file__).parents[2] / "examples/fleet"
PHASES = ["prepare", "install", "configure", "start", "connect"]


def test_resume_finishes_the_host_that_was_unreachable_and_repeats_nothing(mortise, plain_machines):
    folder = shutil.copytree(EXAMPLE, mortise.folder / "fleet")
    inventory = folder / "hosts.ini"
    text, hosts = inventory.read_text(), {}
    for name, placeholder in re.findall(r"(\w+) ansible_host=(\S+)", text):
        hosts[name] = plain_machines.start_plain()
        text = text.replace(placeholder, hosts[name].address)
    inventory.write_text(f"{text}ansible_ssh_private_key_file={plain_machines.key_file}\n")
    fleet = Deployment(mortise, "local", "fleet")
    fleet.file = folder
    assert mortise.json("check", folder)["diagnostics"] == []
    assert mortise.json("check", folder, "--inventory", inventory)["diagnostics"] == []

    hosts["cache2"].stop_answering()
    failed = mortise("up", folder, "--inventory", inventory, "--yes", status=1)
    assert 'in phase `prepare`, `prepared["cache2"]` could not be created' in failed.stderr
    assert re.search(r"mortise resume fleet +go on from phase `prepare`", failed.stderr)
    assert re.search(r'"cache2"\] +0 of 4 done, 1 unreachable, 3 blocked', failed.stdout)
    assert re.search(r'"cache3"\] +4 of 4 done\n', failed.stdout)
    assert re.findall(r"^(\w+) +[\d.]+m?s +\d of \d done", failed.stdout, re.M) == PHASES
    missed = [f'{name}["cache2"]' for name in ("prepared", "memcached", "settings", "cache")]
    assert {name for name, state in fleet.states().items() if state != "ready"} == set(missed)

    hosts["cache2"].answer_again()
    resumed = fleet.run("resume")
    assert {step.rpartition(" ")[0] for step in resumed.steps} == set(missed)
    assert list(resumed.report["recap"]["hosts"]) == ['hosts["cache2"]']
    assert fleet.plan("--inventory", inventory)["changes"] == []

    ask = """for cache in $(cat /etc/shop/caches); do
        printf 'stats settings\\r\\nquit\\r\\n' | curl -s "telnet://$cache" | grep maxbytes
    done"""
    sizes = re.findall(r"\d+", hosts["web1"].run(ask).stdout)
    assert [int(size) >> 20 for size in sizes] == [64, 64, 128]

    fleet.down()
    for machine in hosts.values():
        left = "ls -d /usr/bin/memcached /etc/shop/caches /home/admin/.mortise/*"
        assert machine.run(left, status=None).stdout == ""
