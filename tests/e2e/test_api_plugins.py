"""Plugins on a running server. Each here is a first-party one with another digest."""

from testbed.blueprints import GREETING
from testbed.components import variant

pytest_plugins = ["testbed.server_fixtures"]


def test_a_plugin_installed_over_http_has_no_capability_until_it_is_granted(server, gate):
    admin, component = server.admin, variant("script", "one")
    offered = admin.call("POST", "/v1/plugin-inspections", 200, data=component)
    assert admin.get("/v1/plugins/script")["built_in"]

    installed = admin.call("POST", "/v1/plugins", 201, data=component)
    assert (installed["digest"], installed["built_in"]) == (offered["digest"], False)
    assert admin.post("/v1/plugins/script/revoke")["awaiting"] == offered["asks"] != []
    admin.post("/v1/plugins/script/grant", {"digest": "sha256:another"}, 409)
    assert admin.post("/v1/plugins/script/grant", {"digest": offered["digest"]})["awaiting"] == []

    gate.open()
    admin.deploy("a", gate.files)
    assert admin.get("/v1/deployments/a")["plugins"]["script"] == offered["digest"]
    calls = admin.get("/v1/plugins/script/calls")
    assert ("admin", "a", "exec") in {
        (it["who"], it["deployment"], it["capability"]) for it in calls
    }
    for name, limit in (("by-name", {"deployments": ["b"]}), ("by-target", {"targets": ["aws"]})):
        assert admin.issue(name, "viewer", **limit).get("/v1/plugins/script/calls") == []

    admin.call("DELETE", "/v1/plugins/script", 204)
    assert admin.get("/v1/plugins/script")["built_in"]


def test_a_changed_plugin_directory_is_picked_up_and_a_run_ends_on_its_old_plugin(server, gate):
    admin, folder = server.admin, server.mortise.home / "plugins"
    folder.mkdir(exist_ok=True)
    files = {**gate.files}
    files["blueprint.yaml"] += "  last: { type: value, after: [job], with: { value: 1 } }\n"

    (folder / "dropped.wasm").write_bytes(variant("value", "old"))
    old = admin.get("/v1/plugins/value")["digest"]
    admin.apply("under-way", files)
    gate.wait()

    (folder / "dropped.wasm").write_bytes(variant("value", "newer"))
    new = admin.get("/v1/plugins/value")["digest"]
    admin.deploy("later", GREETING)
    (folder / "dropped.wasm").unlink()
    built_in = admin.get("/v1/plugins/value")["digest"]
    gate.open()

    assert len({old, new, built_in}) == 3
    assert admin.settle("under-way", "ready")["plugins"]["value"] == old
    assert admin.get("/v1/deployments/later")["plugins"]["value"] == new


def test_a_half_copied_plugin_is_named_and_harms_nothing_else(server):
    half = variant("value", "half")[:5000]
    server.admin.call("POST", "/v1/plugins", 422, data=half)
    (server.mortise.home / "plugins").mkdir(exist_ok=True)
    (server.mortise.home / "plugins/half.wasm").write_bytes(half)

    assert "half.wasm" in str(server.admin.get("/v1/plugins")["diagnostics"])
    assert ("value", "value") in {
        (it["name"], it["plugin"]) for it in server.admin.get("/v1/types")
    }
    server.admin.deploy("a", GREETING)
