"""Publishing plugins, and installing them from a registry, a URL or a file."""

import json
import os
import shutil
from contextlib import closing

import pytest

from testbed.courier import blueprint, component, digest, marked
from testbed.registry import Registry

pytest_plugins = ["testbed.courier", "testbed.registry", "testbed.server_fixtures"]

WASM_CONFIG = "application/vnd.wasm.config.v0+json"


def publish(mortise, registry, *versions):
    repository = f"{registry.host}/team/courier"
    for version in versions:
        mortise("plugin", "publish", component(version), repository, "--yes")
    return repository


def refusal(mortise, *args):
    return mortise.json("plugin", *args, "--yes", status=1)["error"]


def is_installed(mortise):
    return "courier" in [it["name"] for it in mortise.json("plugin", "list")["plugins"]]


def test_oras_pulls_what_was_published_and_finds_the_cncf_layout(mortise, registry, signing_key):
    file, repository = component("1.1.0"), f"{registry.host}/courier"
    published = mortise.json(
        "plugin", "publish", file, repository, "--sign", signing_key.path, "--yes"
    )
    assert (published["reference"], published["digest"]) == (f"{repository}:1.1.0", digest(file))

    registry.oras("pull", f"{repository}:1.1.0", cwd=mortise.folder)
    assert [it.name for it in mortise.folder.iterdir()] == ["courier.wasm"]
    assert digest(mortise.folder / "courier.wasm") == digest(file)

    manifest = json.loads(registry.oras("manifest", "fetch", f"{repository}:1.1.0"))
    assert manifest["mediaType"] == "application/vnd.oci.image.manifest.v1+json"
    assert manifest["config"]["mediaType"] == WASM_CONFIG
    assert [it["mediaType"] for it in manifest["layers"]] == ["application/wasm"]
    config = json.loads(registry.oras("manifest", "fetch-config", f"{repository}:1.1.0"))
    assert (config["architecture"], config["os"]) == ("wasm", "wasip2")
    assert config["layerDigests"] == [digest(file)]
    assert any(it.startswith("mortise:plugin/") for it in config["component"]["exports"])
    assert any(it.startswith("wasi:http/") for it in config["component"]["imports"])


def test_a_range_installs_its_newest_version_and_an_update_stays_in_it(mortise, registry):
    repository = publish(mortise, registry, "1.0.0", "2.0.0")
    registry.oras("tag", f"{repository}:2.0.0", "latest")
    assert mortise.json("plugin", "install", f"{repository}@^1", "--yes")["version"] == "1.0.0"
    assert mortise.json("plugin", "update", "--yes")["updated"] == []

    publish(mortise, registry, "1.1.0")
    [updated] = mortise.json("plugin", "update", "courier", "--yes")["updated"]
    assert (updated["version"], updated["source"]) == ("1.1.0", f"{repository}@^1")
    assert mortise.json("plugin", "install", repository, "--yes")["version"] == "2.0.0"
    assert mortise.json("plugin", "install", f"{repository}:1.0.0", "--yes")["version"] == "1.0.0"

    assert "2.0.0, 1.1.0, 1.0.0" in refusal(mortise, "install", f"{repository}@^3")["help"]
    for missing in (f"{repository}:3.0.0", f"{registry.host}/absent", "absent.wasm"):
        assert refusal(mortise, "install", missing)["kind"] == "not-found"


def test_a_published_version_never_gets_other_bytes(mortise, registry):
    repository = publish(mortise, registry, "1.0.0")
    before = registry.oras("resolve", f"{repository}:1.0.0")
    assert not mortise.json("plugin", "publish", component("1.0.0"), repository, "--yes")["changed"]

    (mortise.folder / "other.wasm").write_bytes(marked(component("1.0.0")))
    assert refusal(mortise, "publish", "other.wasm", repository)["kind"] == "conflict"
    assert registry.oras("resolve", f"{repository}:1.0.0") == before


def test_name_and_version_come_from_inside_the_component(mortise, registry):
    shutil.copy(component("1.1.0"), mortise.folder / "dns-9.9.9.wasm")
    assert (
        "/courier" in refusal(mortise, "publish", "dns-9.9.9.wasm", f"{registry.host}/dns")["help"]
    )

    repository = publish(mortise, registry, "1.1.0")
    mortise.write("config.json", "{}")
    for lie in (f"{repository}:1.2.0", f"{registry.host}/dns:1.1.0"):
        config = f"config.json:{WASM_CONFIG}"
        layer = "dns-9.9.9.wasm:application/wasm"
        registry.oras("push", lie, "--config", config, layer, cwd=mortise.folder)
        assert "holds plugin `courier` 1.1.0" in refusal(mortise, "install", lie)["message"]
    registry.oras("push", f"{repository}:1.3.0", "config.json", cwd=mortise.folder)
    assert "not a WebAssembly artifact" in refusal(mortise, "install", repository)["message"]
    assert not is_installed(mortise)

    installed = mortise.json("plugin", "install", "dns-9.9.9.wasm", "--yes")
    assert (installed["name"], installed["version"]) == ("courier", "1.1.0")


def test_a_byte_that_changed_in_the_registry_is_refused(mortise, registry):
    repository = publish(mortise, registry, "1.0.0")
    blob = registry.blob(digest(component("1.0.0")))
    blob.write_bytes(blob.read_bytes().replace(b"What to post.", b"What to cost."))
    assert "as it was published" in refusal(mortise, "install", repository)["message"]
    assert not is_installed(mortise)


def test_an_update_refuses_a_tag_that_was_moved_to_other_bytes(mortise, registry):
    repository = publish(mortise, registry, "1.0.0")
    mortise("plugin", "install", repository, "--yes")
    (mortise.folder / "other.wasm").write_bytes(marked(component("1.0.0")))
    mortise.write("config.json", "{}")
    push = ("--config", f"config.json:{WASM_CONFIG}", "other.wasm:application/wasm")
    registry.oras("push", f"{repository}:1.0.0", *push, cwd=mortise.folder)
    assert digest(component("1.0.0")) in refusal(mortise, "update")["message"]


def test_a_private_registry_takes_the_login_in_dockers_file(
    mortise, private_registry, docker_config
):
    repository = f"{private_registry.host}/team/courier"
    denied = refusal(mortise, "publish", component("1.0.0"), repository)
    assert (denied["kind"], "docker login" in denied["help"]) == ("forbidden", True)

    private_registry.log_in()
    publish(mortise, private_registry, "1.0.0")
    mortise("plugin", "install", repository, "--yes")

    wrong = {"username": "publisher", "password": "wrong-secret"}
    docker_config.write_text(json.dumps({"auths": {private_registry.host: wrong}}))
    denied = refusal(mortise, "install", repository)
    assert "refused the user `publisher`" in denied["message"]
    assert "wrong-secret" not in str(denied)
    docker_config.write_text("{")
    assert str(docker_config) in refusal(mortise, "install", repository)["message"]


def test_a_credential_helper_gives_the_login_for_its_registry_alone(
    mortise, registry, private_registry, docker_config, monkeypatch
):
    login = json.dumps({"Username": private_registry.user, "Secret": private_registry.password})
    helper = mortise.write(
        "bin/docker-credential-test",
        f"#!/bin/sh\n[ \"$(cat)\" = {private_registry.host} ] && echo '{login}' && exit\n"
        "echo credentials not found in native keychain; exit 1\n",
    )
    helper.chmod(0o755)
    docker_config.write_text(json.dumps({"credsStore": "test"}))
    assert "helper" in refusal(mortise, "install", f"{registry.host}/courier")["message"]

    monkeypatch.setenv("PATH", str(helper.parent), prepend=os.pathsep)
    for each in (private_registry, registry):
        mortise("plugin", "install", publish(mortise, each, "1.0.0"), "--yes")


def test_a_registry_with_tls_must_have_a_trusted_certificate(
    mortise, tmp_path, docker_config, monkeypatch
):
    with closing(Registry(tmp_path / "tls", tls=True)) as registry:
        refused = refusal(mortise, "publish", component("1.0.0"), f"{registry.host}/courier")
        assert "certificate" in refused["message"]
        monkeypatch.setenv("SSL_CERT_FILE", str(registry.certificate))
        mortise("plugin", "install", publish(mortise, registry, "1.0.0"), "--yes")


def test_a_url_is_installed_with_its_signature_and_followed_by_updates(mortise, site, signing_key):
    def offer(version):
        file = shutil.copy(component(version), mortise.folder / "offered.wasm")
        signing_key.sign(file)
        site.files["/real"] = file.read_bytes()
        site.files["/get.sig"] = (mortise.folder / "offered.wasm.sig").read_bytes()

    signing_key.trust(mortise.home)
    site.redirects["/get"] = "/real"
    offer("1.0.0")
    wrong = digest(component("1.1.0"))
    assert wrong in refusal(mortise, "install", f"{site.url}/get", "--digest", wrong)["message"]
    assert "404" in refusal(mortise, "install", f"{site.url}/absent")["message"]
    assert mortise.json("plugin", "install", f"{site.url}/get", "--yes")["signer"] == "team"

    for version in ("1.1.0", "1.0.0"):
        offer(version)
        mortise("plugin", "update", "--yes")
        assert mortise.json("plugin", "info", "courier")["version"] == "1.1.0"


@pytest.mark.parametrize("source", ["url", "file"])
def test_a_component_past_the_limit_is_refused(mortise, site, source):
    (mortise.home / "config.toml").write_text("[limits]\nbundle_bytes = 1000\n")
    site.files["/big"] = component("1.0.0").read_bytes()
    where = f"{site.url}/big" if source == "url" else component("1.0.0")
    assert "bundle_bytes" in refusal(mortise, "install", where)["help"]


def test_a_core_module_is_published_and_installed_as_a_component(mortise, registry):
    module, repository = component("greeter", "module"), f"{registry.host}/greeter"
    published = mortise.json("plugin", "publish", module, repository, "--yes")
    installed = mortise.json("plugin", "install", module, "--yes")
    assert published["digest"] == installed["digest"] != digest(module)


def test_docs_and_info_describe_a_plugin_without_installing_it(mortise):
    page = mortise("plugin", "docs", component("1.0.0")).stdout
    assert "| `note` | string | What to post. Required. |" in page
    assert "| `replies` | list of string | What each server answered. |" in page
    assert "send requests to 127.0.0.2:*" in mortise("plugin", "info", component("1.0.0")).stdout
    assert not is_installed(mortise)
    assert "## `aws.instance`" in mortise.json("plugin", "docs", "aws")["markdown"]
    assert refusal(mortise, "info", "scrip")["help"] == "did you mean `script`?"


def test_the_commands_work_on_a_server_which_checks_the_signature_itself(
    mortise, new_server, registry, signing_key
):
    signing_key.trust(mortise.home)
    server = new_server.start()
    repository = publish(mortise, registry, "1.0.0")
    assert "not signed" in server.cli("plugin", "install", repository, "--yes", status=1).stderr

    def sign(version):
        file = component(version)
        server.cli("plugin", "publish", file, repository, "--sign", signing_key.path, "--yes")

    sign("1.0.0")
    deployer = server.admin.issue("deployer", "deployer").token
    server.cli("plugin", "install", repository, "--yes", token=deployer, status=1)
    server.cli("plugin", "install", repository, "--yes")
    sign("2.0.0")
    server.cli("plugin", "update", "--yes")
    info = server.cli("plugin", "info", "courier", "--json").json()
    assert (info["version"], info["signer"], info["awaiting"]) == ("2.0.0", "team", [])

    server.cli("plugin", "revoke", "courier", "--yes")
    server.cli("plugin", "grant", "courier", "--yes")
    assert "# courier 2.0.0" in server.cli("plugin", "docs", "courier").stdout
    server.cli("plugin", "remove", "courier", "--yes")
    server.admin.get("/v1/plugins/courier", 404)

    file = mortise.write("a/blueprint.json", blueprint(plugins={"courier": {"source": repository}}))
    server.cli("plugin", "lock", file, "--yes")
    server.cli("up", file, "--yes")
    assert server.cli("outputs", "a", "--json").json()["by"] == "2.0.0"
    assert not (mortise.home.with_name("client-home") / "plugins").exists()
