"""A real OCI registry on loopback, `oras` to look into it, and SSH keys to sign with.

A test module asks for the fixtures with

pytest_plugins = ["testbed.registry"]

It may import the module first, which PYTEST_DONT_REWRITE keeps pytest from warning of.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from testbed.product import Argument, Process
from testbed.waiting import wait_for

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise"
NAMESPACE = "mortise-plugin"


def run(
    tool: str, *args: Argument, cwd: Path | None = None, stdin: bytes = b"", status: int = 0
) -> str:
    """Runs a tool that the test bed needs, and gives its stdout."""
    done = subprocess.run(
        [_find(tool), *args], cwd=cwd, input=stdin, capture_output=True, timeout=120
    )
    assert done.returncode == status, f"{tool} {args}: {done.stderr.decode()}"
    return done.stdout.decode()


def _find(tool: str) -> str:
    found = shutil.which(tool) or shutil.which(tool, path=CACHE / "oras/bin")
    if found is None:
        pytest.fail(f"{tool} is missing: run scripts/setup-tests.sh", pytrace=False)
    return found


class Registry:
    """Debian's docker-registry. `f"{registry.host}/NAME"` is a repository in it."""

    user = "publisher"
    password = "a password for tests"

    def __init__(self, folder: Path, private: bool = False, tls: bool = False) -> None:
        folder.mkdir()
        self._storage = folder / "storage"
        self.certificate = folder / "certificate.pem"
        config = (
            f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {self._storage}}}}}\n"
            "http:\n  addr: 127.0.0.1:0\n"
        )
        if tls:
            request = (
                "req -x509 -newkey rsa:2048 -nodes -subj /CN=registry -keyout key.pem"
                " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
            )
            run("openssl", *request.split(), "-out", self.certificate, cwd=folder)
            config += f"  tls: {{certificate: {self.certificate}, key: key.pem}}\n"
        if private:
            run("htpasswd", "-Bbc", folder / "users", self.user, self.password)
            config += "auth: {htpasswd: {realm: tests, path: users}}\n"
        (folder / "config.yml").write_text(config)
        self._process = Process(
            [_find("docker-registry"), "serve", "config.yml"], {}, folder, folder, stdin=""
        )

        def listening() -> re.Match[str] | None:
            assert self._process.running, self._process.output
            return re.search(r"listening on (127\.0\.0\.1:\d+)[,\"]", self._process.output)

        self.host = wait_for(listening, "the registry to listen")[1]

    def oras(self, *args: Argument, cwd: Path | None = None) -> str:
        return run("oras", *args, "--plain-http", cwd=cwd)

    def log_in(self) -> None:
        """Leaves the login in Docker's credential file."""
        self.oras("login", self.host, "--username", self.user, "--password", self.password)

    def blob(self, digest: str) -> Path:
        """The file in which the registry keeps a blob."""
        digits = digest.removeprefix("sha256:")
        return self._storage / f"docker/registry/v2/blobs/sha256/{digits[:2]}/{digits}/data"

    def close(self) -> None:
        self._process.kill()


class SigningKey:
    """A key pair from `ssh-keygen`."""

    def __init__(self, path: Path, kind: str = "ed25519", passphrase: str = "") -> None:
        run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path)
        self.path = path
        self.public = Path(f"{path}.pub").read_text().strip()

    def sign(self, file: Path, namespace: str = NAMESPACE) -> None:
        """Writes FILE.sig."""
        Path(f"{file}.sig").unlink(missing_ok=True)
        run("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", self.path, file)

    def trust(self, home: Path, name: str = "team") -> None:
        """Makes it the one trusted key of that home."""
        with (home / "config.toml").open("a") as config:
            config.write(f'\n[plugins.trusted_keys]\n{name} = "{self.public}"\n')


@pytest.fixture
def docker_config(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Docker's credential file, which does not exist yet. It hides the developer's own."""
    (tmp_path / "docker").mkdir()
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    return tmp_path / "docker/config.json"


@pytest.fixture
def registry(tmp_path: Path, docker_config: Path) -> Iterator[Registry]:
    with closing(Registry(tmp_path / "registry")) as running:
        yield running


@pytest.fixture
def private_registry(tmp_path: Path, docker_config: Path) -> Iterator[Registry]:
    """One that wants a password, even to read."""
    with closing(Registry(tmp_path / "private-registry", private=True)) as running:
        yield running


@pytest.fixture
def signing_key(tmp_path: Path) -> SigningKey:
    return SigningKey(tmp_path / "signing-key")
