"""Backups, and stores that cannot be used."""

import sqlite3
from contextlib import closing

import pytest

from testbed.blueprints import GREETING
from testbed.resources import address, firewall, instance, value


@pytest.fixture
def greeting(mortise):
    mortise("up", mortise.write("a.yaml", GREETING), "--yes")


def files_of(mortise):
    return {path: path.read_bytes() for path in mortise.home.rglob("*") if path.is_file()}


def test_a_backup_taken_during_a_run_can_finish_it_in_another_home(aws_shop, mortise, cloud):
    aws_shop.resources = {"rules": firewall(22), "host": instance("rules"), "ip": address("host")}
    with cloud.hold("RunInstances") as held:
        up = aws_shop.start_up()
        held.wait()
        mortise("backup", "copy.db")
        up.kill()

    first_home, new_home = mortise.home, mortise.home.with_name("new-home")
    mortise.env["MORTISE_HOME"] = str(new_home)
    assert "key" in mortise("restore", "copy.db", "--yes", status=1).stderr
    mortise("restore", "copy.db", "--key", first_home / "key", "--yes")
    assert aws_shop.ask("status")["status"] == "interrupted"
    aws_shop.run("resume")
    assert cloud.census().counts == (1, 1, 1)
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_every_backup_of_a_store_that_is_being_written_is_whole(shop, mortise):
    shop.resources = {"v0": value(0)}
    shop.up()
    shop.resources |= {f"v{n}": value(n, after=[f"v{n - 1}"]) for n in range(1, 400)}
    up, backups = shop.start_up(), []
    while up.running:
        backups.append(f"{len(backups)}.db")
        mortise("backup", backups[-1])
    up.wait().expect(0)

    for backup in backups[:: len(backups) // 3 + 1]:
        mortise("restore", backup, "--yes")
        shop.up()
        assert set(shop.states().values()) == {"ready"}
        assert len(shop.states()) == 400


def test_restore_goes_back_and_keeps_what_it_replaced(mortise, greeting):
    mortise("backup", "copy.db")
    mortise("up", "a.yaml", "-i", "who=later", "--yes")
    replaced = mortise.json("restore", "copy.db", "--yes")["replaced"]

    assert mortise.json("outputs", "a")["greeting"] == "hello world"
    then = mortise("outputs", "a", "--json", env={"MORTISE_HOME": replaced}).json()
    assert then["greeting"] == "hello later"


def test_restore_is_refused_during_a_run(aws_shop, mortise, cloud, greeting):
    mortise("backup", "copy.db")
    aws_shop.resources = {"host": instance()}
    with cloud.hold("RunInstances") as held:
        up = aws_shop.start_up()
        held.wait()
        mortise("restore", "copy.db", "--yes", status=1)
        held.release()
    up.wait().expect(0)
    assert aws_shop.states() == {"host": "ready"}


def test_a_cut_short_backup_is_refused_and_the_store_stays(mortise, greeting):
    mortise("backup", "copy.db")
    copy = mortise.folder / "copy.db"
    copy.write_bytes(copy.read_bytes()[:-8192])
    assert "damaged" in mortise("restore", "copy.db", "--yes", status=1).stderr
    assert mortise.json("status", "a")["status"] == "ready"


def test_a_store_from_a_newer_release_is_refused_untouched(mortise, greeting):
    with closing(sqlite3.connect(mortise.home / "store.db")) as store:
        store.execute("PRAGMA user_version = 9999")
    before = files_of(mortise)

    for command in ["list", "status a", "plan a.yaml", "up a.yaml", "down a", "backup copy.db"]:
        refused = mortise(*command.split(), "--yes", status=1)
        assert "newer release" in refused.stderr
        assert files_of(mortise) == before
