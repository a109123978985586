"""The commands in docs/api.md, and the settings in docs/operations.md."""

import os
import subprocess

from conftest import REPOSITORY
from testbed.authoring import blocks_in

pytest_plugins = ["testbed.server_fixtures"]


def test_the_page_takes_the_cellar_from_upload_to_destroy(server):
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "".join(blocks_in("sh", REPOSITORY / "docs/api.md"))],
        cwd=REPOSITORY,
        env={**os.environ, "MORTISE_SERVER": server.url, "MORTISE_TOKEN": server.admin.token},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
    assert '"ok": true' in result.stdout
    assert "create db_host\n" in result.stdout
    assert "ask-the-sommelier" not in result.stdout
    runs = server.admin.get("/v1/deployments/cellar/history")["runs"]
    assert [(run["goal"], run["status"]) for run in runs] == [
        ("up", "succeeded"),
        ("down", "succeeded"),
    ]


def test_the_settings_on_the_page_are_taken(new_server):
    (settings,) = blocks_in("toml", REPOSITORY / "docs/operations.md")
    new_server.configure(settings)
    assert "cannot use the certificate" in new_server.mortise("serve", status=1).stderr
