"""Real work for a processor scales the cellar's web tier.

The machines share this computer's processors and their counters, so nothing else may be running.
"""

import os
import shutil

import pytest

from conftest import REPOSITORY
from testbed.policies import Watched

pytest_plugins = ["testbed.server_fixtures"]
pytestmark = pytest.mark.alone

POLICY = """policies:
  grow: { scale: web_count, min: 1, max: 2, metric: cpu, of: web_host, above: 80, below: 50,
          every: 2s, threshold: 3, cooldown: 5s }
"""


def test_load_scales_the_web_tier_out_and_back_in_once_each_way(
    hosted_shop, new_server, machines, cloud
):
    folder = shutil.copytree(REPOSITORY / "examples/cellar", hosted_shop.mortise.folder / "cellar")
    hosted_shop.file = folder / "blueprint.yaml"
    hosted_shop.file.write_text(hosted_shop.file.read_text().replace("policies:\n", POLICY))
    hosted_shop.up()
    watched = Watched(new_server.start())
    watched.looks(5)
    assert watched.deeds == []

    first = machines[hosted_shop.made()["web_host[0]"]["id"]]
    burn = "setsid sh -c 'until [ -e /tmp/rest ]; do :; done' >/dev/null 2>&1 &"
    first.run(burn * (os.cpu_count() or 1))
    assert watched.outcome(watched.decides("act", "from 1 to 2"))["status"] == "succeeded"
    watched.sees("web[1]", "healthy")
    watched.decides("hold", "at its `max`")
    assert len(cloud.census().instances) == 3

    first.run("touch /tmp/rest")
    assert watched.outcome(watched.decides("act", "from 2 to 1"))["status"] == "succeeded"
    watched.looks(6)
    assert watched.deeds == ["scale `web_count` from 1 to 2", "scale `web_count` from 2 to 1"]
    assert cloud.census().counts == (2, 2, 1)
