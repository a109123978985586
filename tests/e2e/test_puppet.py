"""The type `puppet`, with real Puppet on the test bed's machines."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from testbed.resources import ssh_firewall

pytest_plugins = ["testbed.puppet"]
pytestmark = pytest.mark.usefixtures("no_cloud_facts")

EXAMPLE = Path(__file__).parents[2] / "examples/puppet"
# Hiera, SQL and a shell would each make something else of it.
PASSWORD = "it's-%{facts.kernel}-$HOME"
RULES = "/etc/postgresql/15/main/pg_hba.conf"


@pytest.fixture
def site(hosted_shop):
    """A deployment with one instance, `box`."""
    hosted_shop.resources = {
        "firewall": ssh_firewall(),
        "box": {
            "type": "instance",
            "with": {"image": "debian-12", "size": "small", "firewalls": ["${{ firewall.id }}"]},
        },
    }
    return hosted_shop


def applying(**config):
    return {"type": "puppet", "on": "box", "with": config}


def test_the_example_serves_postgresql_stays_put_and_mends_an_edited_file(
    hosted_shop, machines, repository
):
    shutil.copytree(EXAMPLE / "database", repository.folder, dirs_exist_ok=True)
    repository.release("v1.0.0")
    repository.write("manifests/init.pp", "fail('this is not the tag')\n")
    repository.release("later")
    hosted_shop.file = EXAMPLE / "blueprint.yaml"
    inputs = [f"-irepository={repository.url}", f"-ipassword={PASSWORD}"]

    first = hosted_shop.up(*inputs)
    outputs = first.report["outputs"]
    app, db = machines[outputs["app_host"]], machines[hosted_shop.made()["db_host"]["id"]]
    app.run(f"cat >/root/password <<'END'\n{PASSWORD}\nEND")
    query = f"PGPASSWORD=$(cat /root/password) psql {outputs['database']} -tAc 'select user'"
    assert app.run(query).stdout == "shop\n"

    assert "facts.kernel" not in json.dumps(first.events)
    folders = ["/home", "/etc", "/var/log", "/var/cache", "/var/lib/puppet", "/tmp"]
    holders = db.files_holding("facts.kernel}-", *folders)
    assert [db.run(f"stat -c %a {path}").stdout for path in holders] == ["600\n", "600\n"]

    again = hosted_shop.mortise.json("up", *hosted_shop.source, *inputs, "--yes")
    assert again["plan"]["changes"] == []

    before = db.run(f"cat {RULES}").stdout
    db.run(f"echo 'host all all all trust' >>{RULES}")
    [drifted] = hosted_shop.ask("drift")["resources"]
    assert drifted["resource"] == "db"
    assert drifted["properties"][0]["after"] == [
        f"File[{RULES}] (file: manifests/init.pp, line: 21): content"
    ]
    assert "trust" in db.run(f"cat {RULES}").stdout

    assert hosted_shop.up(*inputs).planned == {"db": "update"}
    assert db.run(f"cat {RULES}").stdout == before
    assert app.run(query).stdout == "shop\n"
    hosted_shop.down()


def test_each_failure_names_its_file_and_line(site, mortise, repository):
    mortise.write("site.pp", "include app\n")
    mortise.write("modules/app/manifests/init.pp", "class app {\n  file { '/a' ensure }\n}\n")
    repository.write("site/db.pp", "# Cannot work.\n\nexec { 'load': command => '/bin/false' }\n")
    repository.release("v1")
    site.resources |= {
        "syntax": applying(manifest="site.pp", modules=["modules"]),
        "command": applying(manifest={"git": repository.url, "tag": "v1", "path": "site"}),
        "property": applying(manifest={"inline": "\nfile { '/a': colour => red }"}),
        "tag": applying(manifest={"git": repository.url, "tag": "v2"}),
    }
    errors = {each["message"].split("`")[1]: each for each in site.failing_up().errors}
    lines = (mortise.folder / "blueprint.json").read_text().splitlines()

    assert "Syntax error" in errors["syntax"]["message"]
    assert (
        "(file: modules/app/manifests/init.pp, line: 2, column: 15)" in errors["syntax"]["message"]
    )
    assert lines[errors["syntax"]["line"] - 1].strip() == '"modules"'
    assert "Exec[load] (file: site/db.pp, line: 3)" in errors["command"]["message"]
    assert "returned 1" in errors["command"]["message"]
    assert errors["command"]["help"] == f"the file is in {repository.url} at tag `v1`"
    assert "(file: the inline manifest, line: 2) on File[/a]" in errors["property"]["message"]
    assert "could not fetch tag `v2`" in errors["tag"]["message"]
    site.down()


def test_two_resources_install_puppet_once_and_take_turns(site, machines, mortise, repository):
    site.up()
    box = machines[site.made()["box"]["id"]]
    box.run("dpkg --purge puppet-agent && ! command -v puppet")
    # Each run fails if it finds the other at work.
    alone = "exec { '/bin/mkdir /busy && /bin/sleep 2 && /bin/rmdir /busy': creates => '%s' }"
    mortise.write("one.pp", alone % "/one" + " -> file { '/one': content => lookup('word') }")
    repository.write("two.pp", alone % "/two" + " -> file { '/two': content => lookup('word') }")
    repository.release("v1")
    repository.login = "deploy:s3cret/token"
    url = repository.url.replace("//", "//deploy:s3cret%2Ftoken@")
    site.resources |= {
        "one": applying(manifest="one.pp", hiera={"word": "first on %{facts.kernel}"}),
        "two": applying(
            manifest={"git": url, "tag": "v1", "path": "two.pp"}, hiera={"word": "second"}
        ),
    }
    said = [each["line"] for each in site.up().of_kind("log")]
    assert said.count("installing puppet-agent") == 1
    assert box.run("cat /one /two").stdout == "first on Linuxsecond"
    assert box.files_holding("s3cret", "/home") == []

    del site.resources["one"], site.resources["two"]
    site.up()
    assert box.run("cat /one; find /home -name data.json").stdout == "first on Linux"


@pytest.mark.full
def test_a_file_removed_from_a_module_is_gone_from_the_next_run(site, machines, mortise):
    mortise.write("site/a.pp", "file { '/a': content => 'a' }")
    stale = mortise.write("site/b.pp", "file { '/b': content => 'b' }")
    site.resources["files"] = applying(manifest="site")
    site.up()
    box = machines[site.made()["box"]["id"]]
    box.run("rm /a /b")
    stale.rename(stale.with_name("c.pp")).write_text("broken {")
    site.failing_up()
    stale.with_name("c.pp").unlink()
    site.up()
    box.run("test -f /a && test ! -e /b")


@pytest.mark.full
def test_the_applier_conforms(mortise, plain_machines):
    """The kit runs commands where it is, so it is run on a machine that has Puppet."""
    box = plain_machines.start_plain()
    options = ["-F", "none", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    copy = ["scp", *options, "-i", plain_machines.key_file, mortise.binary]
    subprocess.run([*copy, f"admin@{box.address}:mortise"], check=True)
    command = "/home/admin/mortise plugin test puppet --type puppet --yes --json"
    [tested] = box.run(command, timeout=1200).json()["types"]
    assert {check["status"] for check in tested["checks"]} == {"passed"}


def test_check_finds_a_certname_with_capitals(site, mortise):
    site.resources["agent"] = {
        "type": "puppet-agent",
        "on": "box",
        "with": {"server": "puppet", "certname": "Web1.example.test"},
    }
    file = site.source[0]
    [found] = mortise.json("check", file, status=1)["diagnostics"]
    assert found["code"] == "bad-certname"
    assert "Web1" in file.read_text().splitlines()[found["line"] - 1]
