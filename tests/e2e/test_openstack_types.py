"""All seven portable types on OpenStack: together, changed behind Mortise's back, and imported."""

import pytest

from testbed.openstack.census import tags
from testbed.resources import address, firewall, instance, ref

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOn5C9jNz2B3C9EuKzj5ZnofT3YpR0ETuk/f7A0cWldO"


def resource(type, **config):
    return {"type": type, "with": config}


def stack(**host):
    dns = {"dns_servers": ["198.19.0.53"]}
    return {
        "net": resource("network", tags={"tier": "web", "bare": ""}),
        "sub": resource("subnet", network=ref("net.id"), cidr="10.0.1.0/24", openstack=dns),
        "rules": firewall(22),
        "key": resource("keypair", public_key=KEY),
        "host": instance("rules", subnet=ref("sub.id"), **host),
        "ip": address("host"),
        "disk": resource("volume", size_gb=1, instance=ref("host.id")),
    }


def ids_of(deployment):
    return {name: it.get("id") or it["name"] for name, it in deployment.made().items()}


def drifted(deployment):
    return {
        each["resource"]: "gone"
        if each["gone"]
        else sorted(p["property"] for p in each["properties"])
        for each in deployment.ask("drift")["resources"]
    }


def act(openstack, server, action, then, arguments=None, admin=False):
    path = f"/servers/{server}"
    openstack.api("compute", "POST", f"{path}/action", {action: arguments}, admin=admin)
    openstack.await_status("compute", path, then)


def test_drift_in_each_type_is_shown_and_repaired(openstack_shop, openstack):
    shop, api = openstack_shop, openstack.api
    shop.resources = stack()
    shop.up()
    ids, census = ids_of(shop), openstack.census()
    [router], [port] = census.routers, census.ports
    assert router["external_gateway_info"]["network_id"] == openstack.public_network_id
    assert shop.made()["host"]["private_ip"].startswith("10.0.1.")
    assert shop.made()["disk"]["device"] == census.volumes[0]["attachments"][0]["device"]
    assert drifted(shop) == {}

    rule = {"security_group_id": ids["rules"], "direction": "ingress", "protocol": "50"}
    api("network", "POST", "/security-group-rules", {"security_group_rule": rule})
    api("network", "PUT", f"/floatingips/{ids['ip']}", {"floatingip": {"port_id": None}})
    leave = f"/routers/{router['id']}/remove_router_interface"
    api("network", "PUT", leave, {"subnet_id": ids["sub"]})
    api("network", "DELETE", f"/routers/{router['id']}")
    api("network", "PUT", f"/networks/{ids['net']}/tags", {"tags": ["stray"]})
    api("network", "PUT", f"/subnets/{ids['sub']}", {"subnet": {"dns_nameservers": []}})
    api("network", "PUT", f"/ports/{port['id']}", {"port": {"security_groups": []}})
    api("compute", "DELETE", f"/os-keypairs/{ids['key']}")
    api("compute", "DELETE", f"/servers/{ids['host']}/os-volume_attachments/{ids['disk']}")
    openstack.await_status("block-storage", f"/volumes/{ids['disk']}", "available")
    act(openstack, ids["host"], "os-stop", "SHUTOFF")
    assert drifted(shop) == {
        "net": ["openstack", "tags"],
        "sub": ["openstack"],
        "rules": ["ingress"],
        "key": "gone",
        "host": ["firewalls", "running", "trouble"],
        "ip": ["instance"],
        "disk": ["instance"],
    }
    shop.up()
    assert ids_of(shop) | {"key": ids["key"]} == ids
    repaired = openstack.census()
    assert repaired.kinds == census.kinds
    assert tags(repaired.networks[0]) == tags(census.networks[0])
    assert repaired.instances[0]["status"] == "ACTIVE"

    shop.resources["disk"]["with"]["size_gb"] = 2
    assert shop.up().planned == {"disk": "update"}
    [volume] = openstack.census().volumes
    assert (volume["size"], volume["status"]) == (2, "in-use")
    shop.down()
    assert openstack.census().kinds == {}


def make_by_hand(openstack):
    """What `stack` describes, and a router that serves it. Gives the ID of each."""

    def make(service, path, key, **fields):
        made = openstack.api(service, "POST", path, {key: fields})[key]
        return made.get("id", made.get("name"))

    gateway = {"network_id": openstack.public_network_id}
    router = make("network", "/routers", "router", external_gateway_info=gateway)
    net = make("network", "/networks", "network", name="old-net")
    sub = make("network", "/subnets", "subnet", network_id=net, cidr="10.0.1.0/24", ip_version=4)
    openstack.api("network", "PUT", f"/routers/{router}/add_router_interface", {"subnet_id": sub})
    make("compute", "/os-keypairs", "keypair", name="old key", public_key=f"{KEY} me@home")
    host = make(
        "compute",
        "/servers",
        "server",
        name="old (host)",
        imageRef=openstack.image_id("debian-12"),
        flavorRef=openstack.flavor_id("m1.small"),
        networks=[{"uuid": net}],
    )
    disk = make("block-storage", "/volumes", "volume", name="old-disk", size=1)
    openstack.await_status("compute", f"/servers/{host}", "ACTIVE")
    openstack.await_status("block-storage", f"/volumes/{disk}", "available")
    external = openstack.public_network_id
    return router, {
        "net": net,
        "sub": sub,
        "rules": make("network", "/security-groups", "security_group", name="old-rules"),
        "key": "old key",
        "host": host,
        "ip": make("network", "/floatingips", "floatingip", floating_network_id=external),
        "disk": disk,
    }


def test_each_type_is_imported_by_name_and_anothers_router_outlives_it(
    openstack_shop, openstack, mortise
):
    shop = openstack_shop
    router, ids = make_by_hand(openstack)
    names = ids | {"net": "old-net", "rules": "old-rules", "host": "old (host)", "disk": "old-disk"}
    names["ip"] = openstack.census().addresses[0]["floating_ip_address"]

    shop.resources = stack(image="ubuntu-24.04")
    adoptions = (f"{name}={id}" for name, id in names.items())
    refusal = mortise("import", *shop.source, *adoptions, "--yes", status=1).stderr
    assert "`host` would be replaced" in refusal
    assert openstack.changes == {}

    shop.resources = stack()
    shop.adopt(**names).check_against_plan()
    assert ids_of(shop) == ids
    assert shop.plan()["changes"] == []
    census = openstack.census()
    assert census.addresses[0]["port_id"] == census.ports[0]["id"]
    assert census.ports[0]["security_groups"] == [ids["rules"]]
    shop.down()
    assert openstack.census().ids == {router}


@pytest.mark.full
def test_what_was_retained_is_imported_again_with_its_parts(openstack_shop, openstack):
    shop = openstack_shop
    shop.resources = {name: it | {"retain": True} for name, it in stack(disk_gb=3).items()}
    shop.up()
    ids, kinds = ids_of(shop), openstack.census().kinds
    shop.down()
    shop.resources = stack(disk_gb=3)
    shop.adopt(**ids)
    assert openstack.census().kinds == kinds
    assert shop.plan()["changes"] == []
    shop.down()
    assert openstack.census().kinds == {}


@pytest.mark.full
def test_a_server_that_falls_into_error_is_drift_and_can_still_be_deleted(
    openstack_shop, openstack
):
    openstack_shop.resources = {"host": instance()}
    openstack_shop.up()
    host = ids_of(openstack_shop)["host"]
    act(openstack, host, "os-resetState", "ERROR", {"state": "error"}, admin=True)
    assert drifted(openstack_shop) == {"host": ["trouble"]}
    for _ in range(2):
        [error] = openstack_shop.failing_up().errors
        assert "is in ERROR" in error["message"]
    openstack_shop.down()
    assert openstack.census().kinds == {}
