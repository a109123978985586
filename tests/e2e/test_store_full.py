"""A full disk stops the run with a clear error, and loses nothing."""

import errno
import sqlite3
import subprocess
from contextlib import closing

import pytest

from testbed.audit import made_twice
from testbed.resources import address, firewall, instance

FULL = "the disk that holds the store is full"


@pytest.fixture
def mortise_home(tmp_path):
    """A small disk of its own, mounted in the namespace that `e2e.sh` made for this run."""
    home = tmp_path / "home"
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home], check=True)
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


@pytest.fixture
def shop(aws_shop):
    aws_shop.resources = {"rules": firewall(22), "host": instance("rules"), "ip": address("host")}
    return aws_shop


def fill(home, spare=0):
    """Gives the file whose removal makes room again."""
    # SQLite reuses its log, which a large write such as a plugin leaves with room to spare.
    with closing(sqlite3.connect(home / "store.db")) as store:
        assert store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    filler = home / "filler"
    with filler.open("wb", buffering=0) as file:
        with pytest.raises(OSError) as error:
            while True:
                file.write(bytes(1 << 20))
        assert error.value.errno == errno.ENOSPC
        file.truncate(file.tell() - spare)
    return filler


def assert_whole(shop, cloud):
    with closing(sqlite3.connect(shop.mortise.home / "store.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert cloud.census().counts == (1, 1, 1)
    assert cloud.census().orphans(str(shop.made())) == set()
    assert made_twice(cloud) == []


@pytest.mark.parametrize("action", ["CreateSecurityGroup", "RunInstances", "AllocateAddress"])
def test_a_disk_that_fills_during_a_run_stops_it_and_resume_goes_on(shop, mortise, cloud, action):
    with cloud.hold(action) as held:
        up = shop.start_up()
        held.wait()
        filler, made = fill(mortise.home), cloud.census().ids
        held.release()
    assert FULL in up.wait().expect(1).stderr
    assert cloud.census().ids == made, "it went on creating with nowhere to record it"
    assert FULL in mortise("resume", shop.name, "--yes", status=1).stderr

    filler.unlink()
    shop.run("resume")
    assert_whole(shop, cloud)


def test_a_disk_that_fills_during_down_stops_it_and_down_goes_on(shop, mortise, cloud):
    shop.up()
    with cloud.hold("TerminateInstances") as held:
        down = mortise.spawn("down", shop.name, "--yes", "--json")
        held.wait()
        filler = fill(mortise.home)
        held.release()
    assert FULL in down.wait().expect(1).stdout

    filler.unlink()
    shop.down()
    assert cloud.census().counts == (0, 0, 0)


@pytest.mark.parametrize("spare", [0, 8 << 10, 48 << 10, 256 << 10])
def test_a_first_up_on_a_full_disk_makes_nothing_and_spoils_nothing(shop, mortise, cloud, spare):
    filler = fill(mortise.home, spare)
    assert FULL in mortise("up", *shop.source, "--yes", status=1).stderr
    assert not cloud.changes

    filler.unlink()
    shop.up()
    assert_whole(shop, cloud)
