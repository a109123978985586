"""What Mortise does to the real services, as OpenStack's own command-line client sees it."""

import pytest

from testbed.openstack.backend import only_real
from testbed.resources import address, firewall, instance, ref

pytestmark = only_real

TAGS = {"tier": "web"}
RESOURCES = {
    "lan": {"type": "network", "with": {"cidr": "10.7.0.0/16", "tags": TAGS}},
    "front": {"type": "subnet", "with": {"network": ref("lan.id"), "cidr": "10.7.1.0/24"}},
    "rules": firewall(22, network=ref("lan.id")),
    "key": {"type": "keypair"},
    "host": instance("rules", subnet=ref("front.id"), key=ref("key.name"), public=False, tags=TAGS),
    "ip": address("host"),
    "disk": {"type": "volume", "with": {"size_gb": 2, "instance": ref("host.id"), "tags": TAGS}},
}
KINDS = (
    "server",
    "volume",
    "keypair",
    "floating ip",
    "security group",
    "port",
    "router",
    "subnet",
    "network",
)


@pytest.fixture
def client(openstack, real_services):
    """Runs a line as the project's member. It goes past the proxy, straight to the services."""
    env = {**openstack.env, "OS_AUTH_URL": f"{real_services.urls['identity']}/v3"}
    return lambda line: real_services.client(env, *line.split())


def everything(client):
    return {
        kind: {row.get("ID") or row["Name"] for row in client(f"{kind} list")} for kind in KINDS
    }


def drifted(shop):
    found = shop.ask("drift")["resources"]
    return {each["resource"]: sorted(p["property"] for p in each["properties"]) for each in found}


def open_ports(client, group):
    rules = client(f"security group rule list --ingress {group}")
    return sorted((rule["IP Protocol"], rule["Port Range"], rule["IP Range"]) for rule in rules)


def check_networking(client, made):
    network = client(f"network show {made['lan']['id']}")
    assert (network["name"], network["subnets"]) == ("shop-lan", [made["front"]["id"]])
    assert "tier=web" in network["tags"]
    assert client(f"subnet show {made['front']['id']}")["cidr"] == "10.7.1.0/24"
    router = client("router show shop-lan")
    assert router["external_gateway_info"]["network_id"] == client("network show public")["id"]
    assert [each["subnet_id"] for each in router["interfaces_info"]] == [made["front"]["id"]]
    assert open_ports(client, made["rules"]["id"]) == [("tcp", "22:22", "0.0.0.0/0")]


def check_server(client, made):
    host = made["host"]
    server = client(f"server show {host['id']}")
    assert (server["name"], server["status"]) == ("shop-host", "ACTIVE")
    assert server["image"].startswith("debian-12 ")
    assert server["flavor"].startswith("m1.small ")
    assert server["security_groups"] == [{"name": "shop-rules"}]
    assert server["properties"].items() >= TAGS.items()
    assert host["private_ip"] in server["addresses"]["shop-lan"]

    key = client(f"keypair show {server['key_name']}")
    assert (key["name"], key["type"]) == (made["key"]["name"], "ssh")

    floating = client(f"floating ip show {made['ip']['address']}")
    assert floating["fixed_ip_address"] == host["private_ip"]
    assert client(f"port show {floating['port_id']}")["device_id"] == host["id"]

    volume = client(f"volume show {made['disk']['id']}")
    assert (volume["size"], volume["status"]) == (2, "in-use")
    assert volume["properties"].items() >= TAGS.items()
    [attachment] = volume["attachments"]
    assert (attachment["server_id"], attachment["device"]) == (host["id"], made["disk"]["device"])


def test_the_client_sees_what_up_makes_and_repairs_and_nothing_after_down(
    openstack_shop, openstack, client
):
    shop = openstack_shop
    before = everything(client)
    shop.resources = RESOURCES
    shop.up()
    made = shop.made()
    check_networking(client, made)
    check_server(client, made)
    assert drifted(shop) == {}

    host, disk = made["host"]["id"], made["disk"]["id"]
    client(f"network unset --tag tier=web {made['lan']['id']}")
    client(f"subnet set --tag stray {made['front']['id']}")
    client(f"security group rule create --protocol tcp --dst-port 3306 {made['rules']['id']}")
    client(f"floating ip unset --port {made['ip']['id']}")
    client(f"server remove volume {host} {disk}")
    openstack.await_status("block-storage", f"/volumes/{disk}", "available")
    client(f"server set --property tier=db {host}")
    client(f"server stop {host}")
    openstack.await_status("compute", f"/servers/{host}", "SHUTOFF")
    assert drifted(shop) == {
        "lan": ["tags"],
        "front": ["tags"],
        "rules": ["ingress"],
        "host": ["running", "tags"],
        "ip": ["instance"],
        "disk": ["instance"],
    }

    updated = dict.fromkeys(("lan", "front", "rules", "ip", "disk"), "update")
    assert shop.up().planned == {**updated, "host": "restart"}
    repaired = shop.made()
    assert [each.get("id") for each in repaired.values()] == [
        each.get("id") for each in made.values()
    ]
    check_networking(client, repaired)
    check_server(client, repaired)

    shop.down()
    assert everything(client) == before
