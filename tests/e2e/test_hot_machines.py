"""The HOT example, with its software deployments on real machines."""

from pathlib import Path
from urllib.request import urlopen

import pytest

pytestmark = pytest.mark.full

EXAMPLE = Path(__file__).parents[2] / "examples/hot"


def page(shop, path=""):
    with urlopen(shop.ask("outputs")["url"] + path, timeout=30) as reply:
        return reply.read().decode()


def serves_changes_and_goes(shop, cloud):
    before = cloud.census()
    shop.file = EXAMPLE / "stack.yaml"
    shop.up("--inputs", EXAMPLE / "environment.yaml")
    assert page(shop) == "Hello from an environment file\n"
    assert page(shop, "/robots.txt") == "User-agent: *\n"
    assert shop.ask("outputs")["web_log"] == "CREATE: serving /srv/site on port 8080\n"

    server = shop.made()["server"]["id"]
    shop.up("-i", "greeting=Changed", "-i", "port=8081", exactly=False)
    assert page(shop) == "Changed\n"
    assert shop.ask("outputs")["web_log"] == "UPDATE: serving /srv/site on port 8081\n"
    assert shop.made()["server"]["id"] == server

    assert "web.deployment delete" in shop.down().steps
    assert cloud.census().ids == before.ids


def test_the_example_on_aws(aws_shop, aws_machines, cloud):
    serves_changes_and_goes(aws_shop, cloud)


def test_the_example_on_openstack(openstack_shop, openstack_machines, openstack):
    serves_changes_and_goes(openstack_shop, openstack)
