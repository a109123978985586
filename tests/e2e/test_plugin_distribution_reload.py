"""A deployment keeps its plugin, and a server follows its plugin directory."""

import re
import shutil

import pytest

from testbed.courier import blueprint, component, digest

pytest_plugins = ["testbed.courier", "testbed.server_fixtures"]


def up(mortise, note, *flags, to=None, name="a"):
    file = mortise.write(f"{name}.json", blueprint(note, to))
    return mortise.json("up", file, "--yes", *flags)["outputs"]


def test_a_deployment_keeps_its_plugin_and_its_grant_after_an_update_and_a_removal(
    mortise, site, tmp_path
):
    mortise("plugin", "install", component("1.0.0"), "--yes")
    up(mortise, "one", to=[site.url])
    mortise("plugin", "install", component("2.0.0"), "--yes")
    assert up(mortise, "two", to=[site.url])["by"] == "1.0.0"
    assert up(mortise, "one", name="b")["by"] == "2.0.0"

    mortise("plugin", "remove", "courier", "--yes")
    assert list((mortise.home / "plugins").iterdir()) == []
    mortise.env["MORTISE_CACHE"] = str(tmp_path / "empty-cache")
    assert up(mortise, "three", to=[site.url])["state"] == {"count": 3}
    mortise("down", "a", "--yes")
    assert "unknown-type" in mortise("check", "a.json", status=1).stderr


@pytest.mark.parametrize("with_a_change", [False, True])
def test_upgrade_plugins_moves_a_deployment_and_migrates_its_state(mortise, with_a_change):
    mortise("plugin", "install", component("1.0.0"), "--yes")
    up(mortise, "one")
    mortise("plugin", "install", component("1.1.0"), "--yes")
    mortise("plan", "a.json", "--upgrade-plugins")
    assert mortise.json("status", "a")["plugins"]["courier"] == digest(component("1.0.0"))

    up(mortise, "two" if with_a_change else "one", "--upgrade-plugins")
    assert mortise.json("status", "a")["plugins"]["courier"] == digest(component("1.1.0"))
    outputs = up(mortise, "three")
    assert outputs["by"] == "1.1.0"
    assert outputs["state"] == {"rounds": 2 + with_a_change, "migrated_from": "1.0.0"}


def drop(server, name, content):
    folder = server.mortise.home / "plugins"
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


def delivered_by(server, name):
    return server.cli("outputs", name, "--json").json()["by"]


def test_a_server_follows_its_directory_and_a_run_under_way_ends_on_the_old_plugin(server, gate):
    admin = server.admin
    admin.apply("early", blueprint(), 422)
    file = drop(server, "dropped.wasm", component("1.0.0").read_bytes())
    server.cli("plugin", "grant", "courier", "--yes")
    files = {**gate.files}
    files["blueprint.yaml"] += (
        "  post: { type: delivery, after: [job], with: { note: late } }\n"
        "outputs:\n  by: ${{ post.by }}\n"
    )
    admin.apply("under-way", files)
    gate.wait()

    shutil.copy(component("1.1.0"), file)
    server.cli("plugin", "grant", "courier", "--yes")
    admin.deploy("later", blueprint())
    file.unlink()
    admin.apply("too-late", blueprint(), 422)
    gate.open()

    admin.settle("under-way", "ready")
    assert (delivered_by(server, "under-way"), delivered_by(server, "later")) == ("1.0.0", "1.1.0")


def test_an_unusable_file_is_named_with_its_cause_and_harms_nothing_else(server):
    good = component("greeter").read_bytes()
    server.cli("plugin", "install", component("1.0.0"), "--yes")
    unusable = {
        "empty.wasm": (b"", "empty"),
        "text.wasm": (b"<html>", "not WebAssembly"),
        "half.wasm": (good[: len(good) // 2], "cut short"),
        "module.wasm": (component("greeter", "module").read_bytes(), "core WebAssembly module"),
        "future.wasm": (re.sub(rb"(mortise:plugin/[a-z-]+@)\d", rb"\g<1>9", good), "contract"),
    }
    for name, (content, cause) in unusable.items():
        file = drop(server, name, content)
        [found] = [
            it for it in server.admin.get("/v1/plugins")["diagnostics"] if name in it["message"]
        ]
        assert cause in found["message"]
        if name != "module.wasm":
            assert cause in server.cli("plugin", "install", file, "--yes", status=1).stderr
    server.admin.deploy("a", blueprint())

    drop(server, "half.wasm", good)
    assert server.admin.get("/v1/plugins/greeter")["digest"] == digest(component("greeter"))
