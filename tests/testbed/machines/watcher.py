"""Keeps a real machine behind each instance of one cloud or several."""

import subprocess
import threading
import traceback
from collections import Counter
from pathlib import Path

from testbed import addresses
from testbed.machines.machine import Machine
from testbed.machines.network import Network
from testbed.machines.ruleset import ruleset
from testbed.machines.spec import MachineSpec
from testbed.product import Result
from testbed.waiting import wait_for


class Machines:
    key_name = "testbed"
    # The address at which a machine reaches a server that the test or the product runs.
    host_address = addresses.HOST

    def __init__(self, guest: Path, folder: Path) -> None:
        # Set these before the first launch. By default the cloud is seen from the internet:
        # private addresses are out of reach, and a public one is gone once it is replaced.
        self.reach_private = False
        self.keep_old_addresses = False

        self.key_file = folder / "id_ed25519"
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key_file], check=True
        )
        self.public_key = self.key_file.with_suffix(".pub").read_text().strip()
        self._layers = [guest]
        self._folder = folder
        self._network = Network()
        self._instances: dict[str, Machine] = {}
        self._specs: dict[str, list[MachineSpec]] = {}
        self._plain: list[Machine] = []
        self._plain_addresses = addresses.pool(addresses.PLAIN)
        self._public: dict[str, str] = {}
        self._crashes: list[str] = []
        self._closed = False
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Machine:
        """The running machine with this instance ID or address, once its sshd listens."""
        machine = wait_for(lambda: self._find(name), f"a running machine called {name}")
        machine.wait_until_up()
        return machine

    @property
    def running(self) -> list[Machine]:
        with self._lock:
            return [each for each in [*self._instances.values(), *self._plain] if each.powered]

    def add_layer(self, name: str) -> None:
        """Lays a folder from `setup-tests.sh layers` over the root of each later machine."""
        layer = self._layers[-1].parent / "layers" / name
        if not layer.is_dir():
            raise RuntimeError(f"{layer} is missing: run scripts/setup-tests.sh layers")
        self._layers.insert(0, layer.resolve())

    def start_plain(
        self, *, user: str = "admin", password: str | None = None, key: str | None = None
    ) -> Machine:
        """A machine of no cloud, with no firewall. It takes `key_file` unless `key` is given."""
        spec = MachineSpec(
            id=f"plain-{len(self._plain)}",
            private_ip=next(self._plain_addresses),
            user=user,
            password=password,
            authorized_key=self.public_key if key is None else key,
        )
        machine = self._new(spec)
        self._plain.append(machine)
        machine.power_on()
        machine.wait_until_up()
        return machine

    def ssh(
        self, address: str, script: str, *, user: str = "admin", status: int | None = 0
    ) -> Result:
        """Runs shell text over the network with OpenSSH, trusting any host key."""
        options = [
            "BatchMode=yes",
            "ConnectTimeout=10",
            "IdentitiesOnly=yes",
            "KexAlgorithms=curve25519-sha256",
            "LogLevel=ERROR",
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
        ]
        command = ["ssh", "-n", "-F", "none", "-i", str(self.key_file), "-l", user]
        command += [f"-o{option}" for option in options]
        done = subprocess.run(
            [*command, address, script], capture_output=True, text=True, timeout=120
        )
        result = Result(f"ssh {address} {script}", done.returncode, done.stdout, done.stderr)
        return result if status is None else result.expect(status)

    def follow(self, cloud: str, specs: list[MachineSpec]) -> None:
        """Makes the machines of `cloud` match `specs`. A failure is kept for `close`."""
        with self._lock:
            if self._closed:
                return
            self._specs[cloud] = specs
            specs = [spec for each in self._specs.values() for spec in each]
            try:
                _refuse_shared_addresses(specs)
                self._match_power(specs)
                self._match_network(specs)
            except Exception:
                self._crashes.append(traceback.format_exc())

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for machine in [*self._instances.values(), *self._plain]:
                machine.destroy()
            self._network.close()
        if self._crashes:
            raise RuntimeError("the machines could not follow the cloud:\n" + self._crashes[0])

    def _match_power(self, specs: list[MachineSpec]) -> None:
        for gone in self._instances.keys() - {spec.id for spec in specs}:
            self._instances.pop(gone).destroy()
        for spec in specs:
            machine = self._instances.setdefault(spec.id, self._new(spec))
            if not spec.running or spec.reboots != machine.spec.reboots:
                machine.power_off()
            machine.spec = spec
            if spec.running and not machine.powered:
                machine.power_on()

    def _match_network(self, specs: list[MachineSpec]) -> None:
        current = {spec.public_ip: spec.private_ip for spec in specs if spec.public_ip}
        self._public = self._public | current if self.keep_old_addresses else current
        self._network.enforce(ruleset(specs, self._public, self.reach_private))

    def _new(self, spec: MachineSpec) -> Machine:
        return Machine(spec, self._folder / spec.id, self._layers, self._network)

    def _find(self, name: str) -> Machine | None:
        for machine in self.running:
            if name in (machine.spec.id, machine.spec.private_ip, machine.spec.public_ip):
                return machine
        return None


def _refuse_shared_addresses(specs: list[MachineSpec]) -> None:
    """Clouds allow it in separate networks, but here one router serves every machine."""
    for address, count in Counter(spec.private_ip for spec in specs).items():
        if count > 1:
            raise RuntimeError(f"{count} machines have {address}: give their subnets other ranges")
