"""Holds this build to each release in tests/releases, whose README says how to add one."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from conftest import REPOSITORY
from testbed.postgres import PASSWORD
from testbed.promises import demands, lost, sample, without_prose
from testbed.tour import SHOP, TEMPLATE, Tour, flags

pytest_plugins = ["testbed.server_fixtures", "testbed.registry"]

FOLDER = REPOSITORY / "tests/releases"
RELEASES = sorted(path for path in FOLDER.iterdir() if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
# `schema` prints a standard's document, `serve` never ends, and `plugin build` needs a compiler.
NOT_TOURED = {"schema", "serve", "plugin build"}
# Only a compiled plugin is this large, and none is kept in the repository.
LARGEST_BLOB = 50_000


def read(path):
    return json.loads(path.read_text())


def stored(mortise):
    """What a user can read of the tour's store."""
    asked = [["status"], ["history"], ["events"], ["outputs", "--reveal"]]
    names = [it["name"] for it in mortise.json("list", "--all")]
    read = {f"{it[0]} {name}": mortise.json(it[0], name, *it[1:]) for name in names for it in asked}
    # Whether it is stale depends on the day.
    for name in names:
        (read[f"status {name}"]["health"] or {}).pop("stale", None)
    return read


def record(folder, tour, postgres):
    def write(name, document):
        (folder / name).write_text(json.dumps(document, indent=1) + "\n")

    mortise = tour.mortise
    write("answers.json", sample(tour.answers))
    write("flags.json", flags(mortise))
    write("stored.json", stored(mortise))
    for source in ("docs/openapi.json", "wit/plugin.wit", mortise.home / "key"):
        shutil.copyfile(REPOSITORY / source, folder / (REPOSITORY / source).name)

    large = f"FROM blobs WHERE length(sealed) > {LARGEST_BLOB}"
    trim = f"DELETE FROM blob_owners WHERE blob IN (SELECT name {large}); DELETE {large}"
    with closing(sqlite3.connect(mortise.home / "store.db")) as db:
        db.executescript(trim)
        marks = {
            it: db.execute(f"PRAGMA {it}").fetchone() for it in ("application_id", "user_version")
        }
        lines = [*(f"PRAGMA {it} = {mark};" for it, (mark,) in marks.items()), *db.iterdump()]
    (folder / "sqlite.sql").write_text("\n".join(lines) + "\n")
    postgres.sql(trim)
    (folder / "postgres.sql").write_text(
        re.sub(r"(?m)^(--.*|\\(un)?restrict .*)?\n", "", postgres.dump())
    )


def test_each_command_keeps_its_flags_and_its_json(mortise, cloud, gate, registry, postgres):
    tour = Tour(mortise)
    tour.deployments(cloud.ec2.allocate_address()["AllocationId"], gate)
    tour.server()
    tour.reports()
    tour.plugins(registry.host)
    tour.stores(postgres)
    if name := os.environ.get("RECORD_RELEASE"):
        record(FOLDER / name, tour, postgres)

    now = flags(mortise)
    assert now.keys() - tour.answers.keys() == NOT_TOURED
    for release in RELEASES:
        assert list(lost(read(release / "flags.json"), now, exactly=True)) == []
        assert list(lost(read(release / "answers.json"), tour.answers, exactly=False)) == []


@each_release
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_its_store_opens_whole_and_its_deployments_go_on(release, kind, request, new_server, cloud):
    mortise, sql = new_server.mortise, (release / f"{kind}.sql").read_text()
    shutil.copyfile(release / "key", mortise.home / "key")
    if kind == "sqlite":
        with closing(sqlite3.connect(mortise.home / "store.db")) as db:
            db.executescript(sql)
    else:
        postgres = request.getfixturevalue("postgres")
        postgres.restore(sql)
        mortise.env |= {"MORTISE_STORE": postgres.url, "PGPASSWORD": PASSWORD}
    before = read(release / "stored.json")
    assert list(lost(before, stored(mortise), exactly=True)) == []
    assert "ci" in [it["name"] for it in mortise.json("token", "list")]

    # Its cloud and its machines are gone, and so are made again. The rest is as it was.
    (mortise.home / "config.toml").write_text("[targets.aws.settings]\nlag_seconds = 1\n")
    mortise.write("shop/blueprint.yaml", SHOP)
    mortise.write("shop/start.sh", "#!/bin/sh\necho open\n")
    plan = mortise.json("up", "shop", "--upgrade-plugins", "--yes")["plan"]
    assert {it["resource"] for it in plan["changes"]} <= {"rules", "host", "app"}
    assert mortise.json("outputs", "shop", "--reveal") == before["outputs shop"]
    template = mortise.write("stack.yaml", TEMPLATE)
    assert mortise.json("plan", template, "--upgrade-plugins")["changes"] == []

    admin = new_server.start().admin
    admin.token = mortise.json("token", "create", "new", "--role=administrator", "--yes")["secret"]
    assert admin.get("/v1/blueprints/uploaded/versions")["items"]
    assert admin.get("/v1/webhooks/hook")["deployments"] == ["none"]
    assert mortise.json("down", "shop", "--yes")["status"] == "destroyed"
    assert cloud.census().counts == (0, 0, 0)


@each_release
def test_its_api_is_all_there_and_demands_nothing_new(release, server):
    old, new = read(release / "openapi.json"), server.admin.get("/v1/openapi.json")
    assert list(lost(without_prose(old), without_prose(new), exactly=True)) == []
    # What a new field or operation demands within itself is no burden to an old client.
    known = demands(old) | {
        it["operationId"] for path in old["paths"].values() for it in path.values()
    }
    assert {it for it in demands(new) - known if it.rpartition("/")[0] in known} == set()


@each_release
def test_each_item_of_its_wit_is_unchanged(release):
    def items(path):
        """An interface may gain functions and types. A record or a variant may not change."""
        code = " ".join(re.sub(r"//.*", "", path.read_text()).split())
        bodies = re.findall(r"(interface|world) ([\w-]+) \{((?:[^{}]|\{[^{}]*\})*)\}", code)
        item = r"\s*((?:record|variant|enum|flags)[^{]*\{[^}]*\}|[^;]+;)"
        return {(name, it) for _, name, body in bodies for it in re.findall(item, body)}

    old = items(release / "plugin.wit")
    assert len(old) > 40
    assert old - items(REPOSITORY / "wit/plugin.wit") == set()


def test_the_comparison_sees_a_loss_and_allows_a_gain():
    old = {"a": 1, "list": [{"b": "x"}], "maybe": None}
    assert (
        list(lost(old, {"a": 2.5, "list": [{"b": "y", "c": 1}], "maybe": 1}, exactly=False)) == []
    )
    assert list(lost(old, {"a": "1", "list": [{}]}, exactly=False)) == [
        "/a was 1, and is '1'",
        "/list/*/b is gone",
        "/maybe is gone",
    ]
    assert list(lost({"a": 1}, {"a": 2}, exactly=True)) == ["/a was 1, and is 2"]
