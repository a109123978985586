"""Fixtures for the end-to-end tests. See docs/testing.md."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest

from testbed.deployment import Deployment
from testbed.ec2.cloud import Cloud
from testbed.isolation import require_isolation
from testbed.machines.watcher import Machines
from testbed.openstack import cloud as openstack_cloud
from testbed.openstack import real
from testbed.openstack.backend import REAL, STAND_IN, Backend
from testbed.openstack.stand_in import StandIn
from testbed.product import Mortise, configure
from testbed.resources import Trace

REPOSITORY = Path(__file__).parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mortise"
BINARY = Path(os.environ.get("MORTISE_BIN") or REPOSITORY / "target/debug/mortise")
COMPILED = Path(os.environ.get("MORTISE_CACHE") or REPOSITORY / "target/e2e-cache")

# Tests import from it before they name it as a plugin.
pytest.register_assert_rewrite("testbed.etcd")


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.option.collectonly:
        return
    try:
        require_isolation()
    except RuntimeError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    """Keeps the developer's own clouds, keys and proxies out of every test."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "OS_", "SSH_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))


@pytest.fixture
def mortise_home(tmp_path: Path) -> Path:
    home = tmp_path / "home"
    home.mkdir()
    return home


@pytest.fixture
def mortise(mortise_home: Path, tmp_path: Path) -> Iterator[Mortise]:
    if not os.access(BINARY, os.X_OK):
        pytest.fail(f"{BINARY} is missing: build it, or set MORTISE_BIN", pytrace=False)
    folder = tmp_path / "work"
    folder.mkdir()
    with closing(Mortise(BINARY, mortise_home, COMPILED, folder)) as product:
        yield product


@pytest.fixture
def cloud(monkeypatch: pytest.MonkeyPatch) -> Iterator[Cloud]:
    """An empty EC2 account, with the `AWS_*` variables pointing at it."""
    with closing(Cloud()) as account:
        for name, value in account.env.items():
            monkeypatch.setenv(name, value)
        yield account


@pytest.fixture(scope="session")
def real_services(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Backend]:
    with closing(real.RealServices(tmp_path_factory.mktemp("openstack"))) as services:
        yield services


@pytest.fixture(params=[STAND_IN, REAL])
def openstack(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[openstack_cloud.Cloud]:
    """A new project with one network, and the `OS_*` variables pointing at it."""
    with ExitStack() as stack:
        if request.param == "real":
            account = openstack_cloud.Cloud(request.getfixturevalue("real_services"))
            stack.callback(account.project.free_capacity)
        else:
            account = openstack_cloud.Cloud(stack.enter_context(closing(StandIn())))
        stack.callback(account.close)
        for name, value in account.env.items():
            monkeypatch.setenv(name, value)
        yield account


@pytest.fixture
def guest() -> Path:
    """The Debian root that machines boot."""
    root = CACHE / "guest"
    if not root.is_dir():
        pytest.fail(f"{root} is missing: run scripts/setup-tests.sh", pytrace=False)
    return root


@pytest.fixture
def plain_machines(tmp_path: Path, guest: Path) -> Iterator[Machines]:
    """Machines with no cloud: only those that the test starts with `start_plain`."""
    folder = tmp_path / "machines"
    folder.mkdir()
    with closing(Machines(guest.resolve(), folder)) as watcher:
        yield watcher


@pytest.fixture
def aws_machines(cloud: Cloud, plain_machines: Machines) -> Machines:
    """A machine for each running instance, which takes only the key it was launched with."""
    cloud.watch(partial(plain_machines.follow, "aws"))
    return plain_machines


@pytest.fixture
def openstack_machines(openstack: openstack_cloud.Cloud, plain_machines: Machines) -> Machines:
    """As `aws_machines`, for each active server."""
    openstack.watch(partial(plain_machines.follow, "openstack"))
    return plain_machines


@pytest.fixture
def machines(cloud: Cloud, aws_machines: Machines, mortise_home: Path) -> Machines:
    """As `aws_machines`, with target `aws` set up to use the test's own key pair."""
    cloud.ec2.import_key_pair(
        KeyName=aws_machines.key_name, PublicKeyMaterial=aws_machines.public_key
    )
    configure(mortise_home, "targets.aws", 'provider = "aws"')
    configure(mortise_home, "targets.aws.settings", f'key_name = "{aws_machines.key_name}"')
    configure(mortise_home, "targets.aws.ssh", f'key_file = "{aws_machines.key_file}"')
    return aws_machines


@pytest.fixture
def shop(mortise: Mortise) -> Deployment:
    """An empty deployment on target `local`."""
    return Deployment(mortise, "local")


@pytest.fixture
def aws_shop(mortise: Mortise, cloud: Cloud) -> Deployment:
    """An empty deployment on target `aws`, which believes sooner that an object is not there."""
    configure(mortise.home, "targets.aws.settings", "lag_seconds = 1")
    return Deployment(mortise, "aws")


@pytest.fixture
def openstack_shop(mortise: Mortise, openstack: openstack_cloud.Cloud) -> Deployment:
    """As `aws_shop`, on target `openstack`."""
    configure(mortise.home, "targets.openstack.settings", "lag_seconds = 1")
    return Deployment(mortise, "openstack")


@pytest.fixture
def hosted_shop(machines: Machines, aws_shop: Deployment) -> Deployment:
    """As `aws_shop`, with a real machine behind each instance."""
    return aws_shop


@pytest.fixture
def trace(tmp_path: Path) -> Trace:
    return Trace(tmp_path / "trace")
