"""The commands in docs/api.md, and the settings in docs/operations.md."""

import os
import re
import subprocess
from pathlib import Path

pytest_plugins = ["testbed.server_fixtures"]

REPOSITORY = Path(__file__).parents[2]


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_page_takes_the_cellar_from_upload_to_destroy(server):
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "".join(blocks("api.md", "sh"))],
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
    (settings,) = blocks("operations.md", "toml")
    new_server.configure(settings)
    assert "cannot use the certificate" in new_server.mortise("serve", status=1).stderr
