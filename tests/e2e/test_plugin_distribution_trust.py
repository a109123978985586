"""Signatures, against the real `ssh-keygen -Y`, and lock files."""

import json
import shutil

import pytest

from testbed.courier import blueprint, component, digest, marked
from testbed.registry import NAMESPACE, SigningKey, run

pytest_plugins = ["testbed.courier", "testbed.registry", "testbed.server_fixtures"]


@pytest.fixture
def file(mortise):
    return shutil.copy(component("1.0.0"), mortise.folder / "courier.wasm")


def refusal(mortise, *args):
    return mortise("plugin", *args, "--yes", status=1).stderr


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_ssh_keygen_and_mortise_accept_each_others_signatures(
    mortise, registry, file, tmp_path, kind
):
    key, repository = SigningKey(tmp_path / "key", kind), f"{registry.host}/courier"
    key.trust(mortise.home)
    published = mortise.json("plugin", "publish", file, repository, "--sign", key.path, "--yes")
    assert published["signed_by"] in run("ssh-keygen", "-lf", key.path)
    manifest = json.loads(registry.oras("manifest", "fetch", f"{repository}:1.0.0"))
    signature = mortise.write("signature", manifest["annotations"]["mortise.plugin.signature"])
    signers = mortise.write("signers", f"team {key.public}\n")
    verify = ("-Y", "verify", "-n", NAMESPACE, "-I", "team", "-f", signers, "-s", signature)
    run("ssh-keygen", *verify, stdin=file.read_bytes())
    run("ssh-keygen", *verify, stdin=marked(file), status=255)

    key.sign(file)
    assert mortise.json("plugin", "install", file, "--yes")["signer"] == "team"


def test_with_trusted_keys_only_what_they_signed_is_installed(mortise, file, signing_key, tmp_path):
    signing_key.trust(mortise.home)
    assert "is not signed" in refusal(mortise, "install", file)
    SigningKey(tmp_path / "stranger").sign(file)
    assert "is not trusted" in refusal(mortise, "install", file)
    signing_key.sign(file, namespace="git")
    assert "was made for `git`" in refusal(mortise, "install", file)
    mortise.write("courier.wasm.sig", "a signature")
    assert "not an SSH signature" in refusal(mortise, "install", file)
    signing_key.sign(file)
    file.write_bytes(file.read_bytes().replace(b"What to post.", b"What to cost."))
    assert "does not match" in refusal(mortise, "install", file)
    assert not (mortise.home / "plugins").exists()


def test_with_no_trusted_keys_a_signature_names_nobody_but_must_fit(mortise, file, signing_key):
    signing_key.sign(file)
    assert mortise.json("plugin", "install", file, "--yes")["signer"] is None
    file.write_bytes(marked(file))
    assert "does not match" in refusal(mortise, "install", file)


def test_a_version_can_be_signed_again_and_never_loses_its_signature(
    mortise, registry, file, signing_key, tmp_path
):
    signing_key.trust(mortise.home)
    repository, old = f"{registry.host}/courier", SigningKey(tmp_path / "old", passphrase="words")
    publish = ("plugin", "publish", file, repository, "--yes")
    assert "passphrase" in mortise(*publish, "--sign", old.path, status=1).stderr
    mortise(*publish, "--sign", old.path, env={"MORTISE_KEY_PASSPHRASE": "words"})
    assert "is not trusted" in refusal(mortise, "install", repository)

    signing_key.sign(file)
    mortise(*publish)
    mortise("plugin", "publish", component("1.0.0"), repository, "--yes")
    assert mortise.json("plugin", "install", repository, "--yes")["signer"] == "team"

    shutil.copy(component("1.1.0"), file)
    assert "does not match" in mortise(*publish, status=1).stderr
    assert registry.oras("repo", "tags", repository).split() == ["1.0.0"]


def test_a_file_swapped_by_hand_has_no_signer_no_source_and_no_grant(mortise, file, signing_key):
    signing_key.trust(mortise.home)
    signing_key.sign(file)
    mortise("plugin", "install", file, "--yes")
    (mortise.home / "plugins/courier.wasm").write_bytes(marked(file))
    info = mortise.json("plugin", "info", "courier")
    assert (info["signer"], info["source"], info["granted"]["hosts"]) == (None, None, [])


def test_the_api_checks_a_signature_and_installs_and_grants(
    mortise, new_server, file, signing_key, site, tmp_path
):
    signing_key.trust(mortise.home)
    admin = new_server.start().admin

    def install(key, status):
        key.sign(file)
        query = {"signature": file.with_suffix(".wasm.sig").read_text()}
        return admin.call("POST", "/v1/plugins", status, data=file.read_bytes(), params=query)

    admin.call("POST", "/v1/plugins", 422, data=file.read_bytes())
    install(SigningKey(tmp_path / "stranger"), 422)
    installed = install(signing_key, 201)
    assert (installed["signer"], installed["awaiting"]) == ("team", installed["asks"])

    token = mortise.write("token", "Bearer from-a-file\n")
    header = {"host": site.host, "name": "Authorization", "file": str(token)}
    admin.post("/v1/plugins/courier/grant", {"digest": digest(file), "headers": [header]})
    admin.deploy("a", blueprint(to=[site.url]))
    assert site.authorizations == ["Bearer from-a-file"]


@pytest.fixture
def repository(mortise, registry):
    mortise("plugin", "publish", component("1.0.0"), f"{registry.host}/courier", "--yes")
    return f"{registry.host}/courier"


def need(mortise, version, **more):
    plugins = {"courier": {"version": version, **more}, "value": "*"}
    return mortise.write("blueprint.json", blueprint(plugins=plugins))


def locked_version(mortise, *flags):
    return mortise.json("plugin", "lock", ".", "--yes", *flags)["plugins"]["courier"]["version"]


def test_a_lock_file_brings_the_same_plugin_to_another_home(mortise, repository, tmp_path):
    need(mortise, "^1", source=repository)
    mortise("plugin", "lock", ".", status=2)
    assert not (mortise.folder / "mortise.lock").exists()
    mortise("plugin", "lock", ".", "--yes")
    assert (mortise.folder / "mortise.lock").read_text() == (
        f'version: 1\nplugins:\n  "courier":\n    version: 1.0.0\n'
        f'    digest: {digest(component("1.0.0"))}\n    source: "{repository}"\n'
    )

    for version in ("1.1.0", "2.0.0"):
        mortise("plugin", "publish", component(version), repository, "--yes")
    mortise.env["MORTISE_HOME"] = str(tmp_path / "another-home")
    again = mortise.json("plugin", "lock", ".", "--yes")
    assert (again["changed"], [it["version"] for it in again["installed"]]) == (False, ["1.0.0"])
    mortise("check", ".")

    assert locked_version(mortise, "--update") == "1.1.0"
    need(mortise, "^2", source=repository)
    assert locked_version(mortise) == "2.0.0"
    mortise("check", ".")


def test_a_lock_mismatch_is_refused_by_check_up_and_lock(mortise, repository):
    need(mortise, "^1", source=repository)
    mortise("plugin", "lock", ".", "--yes")
    (mortise.home / "plugins/courier.wasm").write_bytes(marked(component("1.0.0")))
    [found] = [
        it
        for it in mortise.json("check", ".", status=1)["diagnostics"]
        if it["file"] == "mortise.lock"
    ]
    assert (found["code"], found["line"]) == ("lock-mismatch", 5)
    assert "lock-mismatch" in mortise("up", ".", "--yes", status=1).stderr
    assert mortise.json("list") == []
    mortise("plugin", "lock", ".", "--yes")
    mortise("check", ".")

    lock = mortise.folder / "mortise.lock"
    lock.write_text(lock.read_text().replace(digest(component("1.0.0")), "sha256:" + "0" * 64))
    mortise("plugin", "remove", "courier", "--yes")
    assert "the lock file has sha256:000" in refusal(mortise, "lock", ".")
    mortise("plugin", "info", "courier", status=1)


def test_a_lock_meets_the_ranges_of_modules_too(mortise, repository):
    mortise("plugin", "publish", component("1.1.0"), repository, "--yes")
    mortise.write("part/blueprint.json", blueprint(plugins={"courier": "<1.1"}))
    top = {
        "mortise": 1,
        "plugins": {"courier": {"version": "^1", "source": repository}},
        "resources": {"part": {"blueprint": "part"}},
    }
    mortise.write("blueprint.json", json.dumps(top))
    assert locked_version(mortise) == "1.0.0"


def test_a_lock_takes_a_file_beside_the_blueprint_or_what_is_installed(mortise, file):
    need(mortise, "^1")
    assert "blueprint.json:4" in refusal(mortise, "lock", ".")
    mortise("plugin", "install", file, "--yes")
    assert mortise.json("plugin", "lock", ".", "--yes")["plugins"]["courier"]["source"] is None

    def from_file(name, version):
        shutil.copy(component(name), mortise.write("app/vendor/it.wasm", ""))
        plugins = {"courier": {"version": version, "source": "vendor/it.wasm"}}
        mortise.write("app/blueprint.json", blueprint(plugins=plugins))

    from_file("greeter", "*")
    assert "is plugin `greeter`" in refusal(mortise, "lock", "app")
    from_file("1.1.0", "^2")
    assert "needs ^2" in refusal(mortise, "lock", "app")
    from_file("1.1.0", "^1")
    pin = mortise.json("plugin", "lock", "app", "--yes")["plugins"]["courier"]
    assert (pin["version"], pin["source"]) == ("1.1.0", "vendor/it.wasm")
