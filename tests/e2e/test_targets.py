"""`target add`, `target show` and `target test`."""

import tomllib

pytest_plugins = ["testbed.server_fixtures"]

SETTINGS = "# Ours.\n[targets.aws]  # The default account.\nregion   = 'eu-west-1'"
TYPES = {"address", "firewall", "instance", "keypair", "network", "subnet", "volume"}
MACHINES = ["image debian-12", "image ubuntu-24.04", "size small", "size medium", "size large"]


def failures(report):
    """The cause of each check that failed, by the check's name."""
    failed = (check for check in report["checks"] if check["status"] == "failed")
    return {check["with"] or check["type"]: check["diagnostics"][0]["message"] for check in failed}


def assert_all_is_fine(report):
    assert report["ok"]
    assert {check["type"] for check in report["checks"]} >= TYPES
    assert [check["with"] for check in report["checks"] if check["with"]] == MACHINES
    assert {check["status"] for check in report["checks"]} == {"fine"}, report["checks"]


def test_add_appends_a_target_and_show_gives_it_back(mortise):
    config = mortise.home / "config.toml"
    config.write_text(SETTINGS)
    key = mortise.write("id", "")
    flags = "--provider openstack --profile lab --region Two --key-file id --set parallel=4"
    more = ("--set", "settings.images.ubuntu-24.04=Noble 24.04", "--set", 'hosts=["10.0.0.0/8"]')
    mortise("target", "add", "lab.two", *flags.split(), *more, "--yes")

    expected = {
        "provider": "openstack",
        "profile": "lab",
        "region": "Two",
        "parallel": 4,
        "hosts": ["10.0.0.0/8"],
        "ssh": {"key_file": str(key)},
        "settings": {"images": {"ubuntu-24.04": "Noble 24.04"}},
    }
    assert config.read_text().startswith(SETTINGS + "\n")
    assert tomllib.loads(config.read_text())["targets"]["lab.two"] == expected
    shown = mortise.json("target", "show", "lab.two")
    assert (shown["config"], shown["credentials"]) == (expected, None)
    assert "no OpenStack cloud `lab`" in shown["diagnostics"][0]["message"]
    assert "did you mean `lab.two`?" in mortise("target", "show", "lab.tow", status=1).stderr


def test_add_refuses_a_mistake_and_leaves_the_file_as_it_was(mortise):
    config = mortise.home / "config.toml"
    config.write_text(SETTINGS)
    for arguments, status, said in [
        ("aws --provider aws --yes", 1, "already a target `aws`"),
        ("local --provider aws --yes", 1, "already a target `local`"),
        ("a/b --provider aws --yes", 1, "cannot name a target"),
        ("a --provider openstak --yes", 1, "did you mean `openstack`?"),
        ("a --provider aws --set regoin=x --yes", 1, "did you mean `region`?"),
        ("a --provider aws --set key_name=x --yes", 1, "start with `settings.`"),
        ("a --provider aws --set parallel=many --yes", 1, "whole number"),
        ("a --provider aws --endpoint host:1 --yes", 1, "https://"),
        ("a --provider aws --key-file absent --yes", 1, "cannot read absent"),
        ("a --provider aws --region x --set region=y --yes", 2, "set twice"),
        ("a --provider aws --set region --yes", 2, "KEY=VALUE"),
        ("a --provider aws", 2, "--yes"),
    ]:
        assert said in mortise("target", "add", *arguments.split(), status=status).stderr
        assert config.read_text() == SETTINGS


def test_on_aws_a_test_names_the_caller_and_what_it_may_not_do(mortise, cloud):
    shown = mortise("target", "show", "aws").stdout
    assert "AWS_ACCESS_KEY_ID" in shown
    assert cloud.env["AWS_SECRET_ACCESS_KEY"] not in shown
    assert cloud.calls == {}

    report = mortise.json("target", "test", "aws")
    assert report["identity"]["user"].startswith("arn:aws:")
    assert_all_is_fine(report)

    cloud.behaviour.denied = {"CreateVolume"}
    assert list(failures(mortise.json("target", "test", "aws"))) == ["volume"]
    cloud.behaviour.denied = {"RunInstances"}
    report = mortise.json("target", "test", "aws", status=1)
    assert list(failures(report)) == MACHINES
    assert "RunInstances" in failures(report)["size small"]
    assert cloud.changes == {}


def test_on_openstack_a_test_through_a_server_names_the_project_and_what_it_lacks(
    openstack, new_server
):
    new_server.configure(
        '[targets.odd]\nprovider = "openstack"\nsettings.images.debian-12 = "absent"\n'
        '[targets.far]\nprovider = "openstack"\nregion = "Nowhere"'
    )
    server = new_server.start(local=False)
    report = server.cli("target", "test", "openstack", "--json").json()
    assert_all_is_fine(report)
    identity = report["identity"]
    assert (identity["user"], identity["account"]) == (openstack.username, openstack.project_id)
    assert (identity["region"], "member" in identity["roles"]) == (openstack.region, True)
    assert identity["services"]["network"] == f"{openstack.url}/network/v2.0"

    openstack.set_quota("block-storage", gigabytes=0)
    lacking = failures(server.admin.post("/v1/targets/odd/test"))
    assert set(lacking) == {"image debian-12", "volume"}
    assert "`absent`" in lacking["image debian-12"]
    assert "can be used, but 2 checks failed" in server.cli("target", "test", "odd").stdout
    assert "one of: RegionOne" in server.cli("target", "test", "far", status=1).stderr
    assert openstack.changes == {}

    limited = server.admin.issue("limited", "deployer", targets=["odd"])
    assert limited.get("/v1/targets/odd")["credentials"]["details"]["secret_from"] == "OS_PASSWORD"
    limited.get("/v1/targets/openstack", 403)
    limited.post("/v1/targets/openstack/test", status=403)
    assert "allow_local" in limited.server.admin.get("/v1/targets/local", 404)["help"]
