"""The example plugins: `rest` against a small API, and `consul` against a real Consul."""

import json
import shutil
import subprocess
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from testbed.authoring import CACHE, REPOSITORY, code_blocks
from testbed.waiting import wait_for

pytest_plugins = ["testbed.authoring_fixtures"]
pytestmark = pytest.mark.full

TOKEN = "0b1e6a52-a-token-for-tests"
# More than one write or one read of a stream carries.
LONG = "grün 🪵 " * 20_000


@pytest.fixture
def install(mortise, shell):
    """Builds and installs a copy of an example, as its README says."""

    def run(name):
        project = mortise.folder / name
        litter = shutil.ignore_patterns("node_modules", ".venv")
        shutil.copytree(REPOSITORY / "examples/plugins" / name, project, ignore=litter)
        set_up, build, install = code_blocks(project / "README.md")[0][1].splitlines()[:3]
        shell(f"{set_up}\n{build}\n{install} --yes", project)
        return project

    return run


class Api(BaseHTTPRequestHandler):
    """Any first part of a path is a collection. It wants a token."""

    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, answer = self.act(self.server.objects, self.path.partition("?")[0], body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        # The kit hangs up in the middle of steps.
        with suppress(ConnectionError):
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def act(self, objects, path, body):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        if self.command == "GET" and path.count("/") == 1:
            return 200, [it for place, it in list(objects.items()) if place.startswith(path)]
        if self.command == "POST":
            path += f"/{uuid.uuid4()}"
        if body:
            objects[path] = {**json.loads(body), "id": path.rpartition("/")[2], "made": "today"}
        if path not in objects:
            return 404, {}
        return 200, objects.pop(path) if self.command == "DELETE" else objects[path]

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.objects, server.host = {}, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_rest_reaches_just_the_api_that_it_is_granted_and_keeps_objects_there(
    mortise, install, api, monkeypatch
):
    project, url = install("rest"), f"http://{api.host}"
    up = ("up", project / "example", "-i", f"api={url}", "--yes")
    assert api.host in mortise(*up, status=1).output
    assert api.objects == {}

    [grant] = [text for kind, text in code_blocks(project / "README.md") if kind == "toml"]
    digest = mortise.json("plugin", "info", "rest")["digest"]
    with (mortise.home / "grants.toml").open("a") as grants:
        grants.write(grant.replace("DIGEST", digest).replace("api.example.com", api.host))
    monkeypatch.setenv("API_TOKEN", "another")
    assert "401" in mortise(*up, status=1).output
    monkeypatch.setenv("API_TOKEN", TOKEN)

    for method in ("POST", "PUT"):
        bodies = [{"name": "ops"}, {"name": "ops", "about": LONG}]
        configs = [{"url": f"{url}/teams", "create_with": method, "body": it} for it in bodies]
        file = mortise.write("teams.json", json.dumps(configs, ensure_ascii=False))
        mortise("plugin", "test", "rest", "--config", file, "--yes")
        assert api.objects == {}

    mortise(*up)
    team = mortise.json("outputs", "example")["team"].removeprefix(url)
    [role] = [it for path, it in api.objects.items() if path != team]
    assert role["team"] == api.objects[team]["id"]
    mortise(*up, "-i", "size=4")
    mortise("drift", "example", "--exit-code")
    api.objects[team]["size"] = 9
    mortise("drift", "example", "--exit-code", status=1)
    mortise("heal", "example", "--yes")
    assert (api.objects[team]["size"], len(api.objects)) == (4, 2)
    mortise("down", "example", "--yes")
    assert api.objects == {}


@pytest.fixture
def consul(tmp_path):
    """Calls the key/value API of an agent that refuses whoever has no token."""
    acl = {"enabled": True, "default_policy": "deny", "tokens": {"master": TOKEN}}
    config = tmp_path / "consul.json"
    config.write_text(json.dumps({"acl": acl, "disable_update_check": True}))
    command = [CACHE / "consul/bin/consul", "agent", "-dev", "-bind=127.0.0.1", "-log-level=err"]

    def call(method, path, **options):
        url, headers = f"http://127.0.0.1:8500/v1/kv/{path}", {"X-Consul-Token": TOKEN}
        return requests.request(method, url, headers=headers, timeout=30, **options)

    def is_ready():
        with suppress(requests.ConnectionError):
            return call("DELETE", "ready").ok

    with subprocess.Popen([*command, f"-config-file={config}"]) as agent:
        try:
            wait_for(is_ready, "Consul to take its token", timeout=120)
            yield call
        finally:
            agent.kill()


def test_consul_keeps_its_own_keys_and_leaves_others_alone(
    mortise, install, consul, shell, monkeypatch
):
    project = install("consul")
    up = ("up", project / "example", "--yes")
    assert "403" in mortise(*up, status=1).output
    monkeypatch.setenv("CONSUL_HTTP_TOKEN", TOKEN)
    shell(code_blocks(project / "README.md")[1][1].strip() + " --yes", project)

    mortise("plugin", "test", "consul", "--yes")
    long = json.dumps({"path": "a b/ü?#", "value": LONG}, ensure_ascii=False)
    mortise("plugin", "test", "consul", "--config", mortise.write("long.json", long), "--yes")
    assert consul("GET", "?keys").json() == []

    consul("PUT", "shop/currency", data="CHF")
    assert "already has the key `shop/currency`" in mortise(*up, status=1).output
    assert consul("GET", "shop/currency?raw").text == "CHF"
    consul("DELETE", "shop/currency")

    mortise(*up)
    mortise("drift", "example", "--exit-code")
    consul("PUT", "shop/greeting", data="edited")
    mortise("drift", "example", "--exit-code", status=1)
    mortise("heal", "example", "--yes")
    assert consul("GET", "shop/greeting?raw").content.decode() == "Grüß Gott"
    mortise("down", "example", "--yes")
    assert consul("GET", "?keys").json() == []
