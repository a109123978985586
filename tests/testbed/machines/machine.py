"""One machine: an overlay on the guest root, in namespaces of its own."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from testbed import addresses
from testbed.machines.network import Network
from testbed.machines.seed import write_seed
from testbed.machines.spec import MachineSpec
from testbed.product import Result
from testbed.waiting import wait_for

BOOT = Path(__file__).with_name("boot.sh")
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
}
HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
SILENCE = """table inet silence {
    chain input { type filter hook input priority 0; iifname eth0 drop; }
    chain output { type filter hook output priority 0; oifname eth0 drop; }
}"""


class Machine:
    def __init__(
        self, spec: MachineSpec, folder: Path, layers: list[Path], network: Network
    ) -> None:
        self.spec = spec
        self.boots = 0
        self._folder = folder
        self._image = ":".join(map(str, layers))
        self._network = network
        self._unshare: subprocess.Popen[bytes] | None = None
        self._init = 0

    @property
    def address(self) -> str:
        """Where a user would reach it."""
        return self.spec.public_ip or self.spec.private_ip

    @property
    def powered(self) -> bool:
        return self._unshare is not None

    @property
    def console(self) -> str:
        """What the boot scripts and cloud-init have printed."""
        return (self._folder / "console.log").read_text(errors="replace")

    def power_on(self) -> None:
        """Returns before sshd listens, as a cloud does."""
        write_seed(self.spec, self._folder / "seed")
        namespaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--fork", "--kill-child"]
        boot = ["sh", str(BOOT), self._image, self.spec.private_ip, addresses.HOST]
        with (self._folder / "console.log").open("ab") as console:
            unshare = subprocess.Popen(
                ["unshare", *namespaces, *boot],
                cwd=self._folder,
                env=ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=console,
                umask=0o022,
                start_new_session=True,
            )
        assert unshare.stdin and unshare.stdout
        with unshare.stdin, unshare.stdout:
            if not unshare.stdout.readline():
                raise RuntimeError(f"{self.spec.id} got no namespaces:\n{self.console}")
            self._init = int(subprocess.check_output(["pgrep", "--parent", str(unshare.pid)]))
            self._network.connect(unshare.pid, self.spec.private_ip)
            unshare.stdin.write(b"connected\n")
        self._unshare = unshare
        self.boots += 1

    def power_off(self) -> None:
        """Ends every process at once, and keeps the disk."""
        if self._unshare and self._unshare.poll() is None:
            os.kill(self._init, signal.SIGKILL)
            self._unshare.wait()
        self._unshare = None

    def destroy(self) -> None:
        """Removes all but the console log."""
        self.power_off()
        for part in ("disk", "work", "seed"):
            shutil.rmtree(self._folder / part, ignore_errors=True)

    def wait_until_up(self) -> None:
        wait_for(self._sshd_listens, f"sshd on {self.spec.id}")

    def run(self, script: str, *, status: int | None = 0, timeout: float = 60) -> Result:
        """Runs shell text as root, without the network, and fails unless it ends in `status`."""
        self.wait_until_up()
        done = subprocess.run(
            ["nsenter", "--target", str(self._init), "--all", "sh", "-c", script],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        result = Result(script, done.returncode, done.stdout, done.stderr)
        return result if status is None else result.expect(status)

    def put(self, file: Path, path: str) -> None:
        self.wait_until_up()
        shutil.copy(file, f"/proc/{self._init}/root{path}")

    def processes(self) -> list[str]:
        """The command line of every process."""
        return self.run("exec ps -e -ww -o args=").stdout.splitlines()

    def files_holding(self, text: str, *folders: str) -> list[str]:
        """Reads again if a file goes meanwhile, as a command's do just after its reply."""
        grep = shlex.join(["grep", "-rlF", "-D", "skip", "-e", text, *folders])
        for _ in range(3):
            scan = self.run(grep, status=None)
            if scan.status in (0, 1):
                return scan.stdout.splitlines()
        raise AssertionError(f"grep could not read every file: {scan.stderr}")

    def host_key(self) -> str:
        return " ".join(self.run(f"cat {HOST_KEY}.pub").stdout.split()[:2])

    def change_host_key(self) -> None:
        """sshd reads the key again for each connection, so it needs no restart."""
        self.run(f"rm {HOST_KEY} {HOST_KEY}.pub && ssh-keygen -q -t ed25519 -N '' -f {HOST_KEY}")

    def stop_answering(self) -> None:
        """Drops every packet, of open connections too, while the processes run on."""
        self._nft(SILENCE)

    def answer_again(self) -> None:
        self._nft("delete table inet silence")

    def admit_only(self, address: str) -> None:
        """Drops every packet that comes from elsewhere."""
        rules = f"type filter hook input priority 0; iifname eth0 ip saddr != {address} drop;"
        self._nft(f"table ip hidden {{\n chain input {{ {rules} }}\n}}")

    def _nft(self, script: str) -> None:
        command = ["nsenter", "--target", str(self._init), "--net", "nft", "--file", "-"]
        subprocess.run(command, input=script, text=True, check=True)

    def _sshd_listens(self) -> bool:
        if self._unshare is None:
            return False
        if self._unshare.poll() is not None:
            raise RuntimeError(f"{self.spec.id} died:\n{self.console}")
        # Until the machine has entered its own root, this path leads to the host's.
        root = Path(f"/proc/{self._init}/root")
        return not root.samefile("/") and (root / "run/sshd.pid").exists()
