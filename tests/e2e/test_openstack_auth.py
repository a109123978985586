"""The host signs in to OpenStack, and keeps the password and the token to itself."""

import json
from contextlib import closing
from pathlib import Path

from testbed.openstack.backend import only_stand_in
from testbed.resources import ssh_firewall
from testbed.tls import SecureFront

pytest_plugins = ["testbed.server_fixtures"]

COMPONENT = Path(__file__).parents[2] / "target/components/openstack.wasm"
FIREWALL = ssh_firewall()
SIGN_IN = "POST /auth/tokens"


def files_holding(folder, secrets):
    """Commands' output is in files under the test's folder too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(each.encode() in path.read_bytes() for each in secrets)]


def test_a_token_that_expires_during_a_run_goes_unnoticed_and_no_secret_is_kept(
    openstack_shop, openstack, mortise, tmp_path
):
    mortise.env["MORTISE_LOG"] = "debug"
    openstack_shop.resources = {f"wall{number}": FIREWALL for number in range(4)}
    with openstack.hold("POST /security-groups") as hold:
        up = openstack_shop.start_up()
        hold.wait()
        assert openstack.calls[SIGN_IN] == 1
        openstack.expire_tokens()
        hold.release()
    up.wait().expect(0)

    assert openstack.calls[SIGN_IN] == 2
    assert openstack.census().kinds == {"groups": 4}
    assert not [event for event in openstack_shop.ask("events") if "retr" in event["kind"]]
    audit = mortise.json("plugin", "audit", "openstack")
    assert {"network:POST /security-groups"} < {call["action"] for call in audit}
    assert "401" not in {call["outcome"] for call in audit}
    openstack_shop.down()
    assert files_holding(tmp_path, [openstack.password, *openstack.tokens]) == []


def test_a_wrong_password_is_offered_once_and_no_credentials_fail_at_once(
    openstack_shop, openstack, mortise, monkeypatch, tmp_path
):
    openstack_shop.resources = {"wall": FIREWALL, "ip": {"type": "address"}}
    monkeypatch.setenv("OS_PASSWORD", "not-the-password")
    [refused] = openstack_shop.plan(status=1)["diagnostics"]
    assert f"refused user `{openstack.username}`" in refused["message"]
    assert "OS_PASSWORD" in refused["help"]
    assert openstack.calls == {SIGN_IN: 1}
    assert files_holding(tmp_path, ["not-the-password"]) == []

    for name in openstack.env:
        monkeypatch.delenv(name)
    [missing] = openstack_shop.plan(status=1)["diagnostics"]
    assert "no OpenStack credentials" in missing["message"]
    assert "OS_CLOUD" in missing["detail"]
    assert openstack.calls == {SIGN_IN: 1}


def test_application_credentials_work_from_variables_and_from_files_behind_a_private_ca(
    openstack, mortise, monkeypatch, tmp_path
):
    credential = openstack.application_credential()
    secret = credential["OS_APPLICATION_CREDENTIAL_SECRET"]
    for name in openstack.env:
        monkeypatch.delenv(name)
    mortise.write("a.json", json.dumps({"mortise": 1, "resources": {"wall": FIREWALL}}))
    mortise("up", "a.json", "--target", "openstack", "--yes", env=credential)
    assert openstack.census().kinds == {"groups": 1}

    with closing(SecureFront(openstack.url, tmp_path)) as front:
        by_name = {
            "auth_url": f"{front.url}/identity",
            "username": openstack.username,
            "user_domain_name": "Default",
            "application_credential_name": "credential-0",
        }
        cloud = {"auth": by_name, "auth_type": "v3applicationcredential"}
        clouds = {"untrusting": cloud, "lab": {**cloud, "cacert": str(front.authority)}}
        secure = {name: {"auth": {"application_credential_secret": secret}} for name in clouds}
        # The working directory is first in the search.
        for name in ("OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"):
            monkeypatch.delenv(name, raising=False)
        mortise.write("clouds.yaml", json.dumps({"clouds": clouds}))
        secure_file = mortise.write("secure.yaml", json.dumps({"clouds": secure}))

        refused = mortise("target", "test", "openstack", status=1, env={"OS_CLOUD": "untrusting"})
        assert "cannot trust Keystone" in refused.stderr
        assert "set `cacert` for cloud `untrusting`" in refused.stderr
        shown = mortise("target", "show", "openstack", env={"OS_CLOUD": "lab"}).stdout
        assert f"{secure_file}:1" in shown
        mortise("down", "a", "--yes", env={"OS_CLOUD": "lab"})
    assert openstack.census().kinds == {}
    assert files_holding(tmp_path, [secret, *openstack.tokens]) == [secure_file]


@only_stand_in
def test_a_server_without_the_plugin_deploys_to_openstack_once_it_is_installed(
    openstack, new_server
):
    new_server.configure('[plugins]\nwithout = ["openstack"]')
    server = new_server.start(local=False)
    host = {"type": "instance", "with": {"image": "debian-12", "firewalls": ["${{ wall.id }}"]}}
    blueprint = json.dumps({"mortise": 1, "resources": {"wall": FIREWALL, "host": host}})
    refusal = server.admin.apply("shop", blueprint, 422, target="openstack")["diagnostics"][0]
    assert "`openstack`, the provider of target `openstack`" in refusal["message"]
    assert "install" in refusal["help"]
    assert "is not installed" in server.cli("target", "test", "openstack", status=1).stderr

    consent = server.cli("plugin", "install", COMPONENT, "--yes").output
    assert "create keypairs, servers;" in consent
    assert not server.admin.get("/v1/plugins/openstack")["built_in"]
    server.admin.deploy("shop", blueprint, target="openstack")
    assert openstack.census().kinds["instances"] == 1
    server.cli("down", "shop", "--yes")
    assert openstack.census().kinds == {}
