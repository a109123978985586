"""Instances and addresses on OpenStack, with no machines behind the servers."""

import pytest

from testbed.openstack.backend import only_stand_in
from testbed.resources import address, firewall, instance, ref


def public_ips(openstack):
    """The address that leads to each server."""
    census = openstack.census()
    servers = {port["id"]: port["device_id"] for port in census.ports}
    leading = [each for each in census.addresses if each["port_id"]]
    return {servers[each["port_id"]]: each["floating_ip_address"] for each in leading}


def test_an_address_takes_the_place_of_an_instances_own_and_gives_it_back(
    openstack_shop, openstack
):
    shop = openstack_shop
    openstack.behaviour.page_size = 1
    openstack.throttle("GET /flavors/detail", times=2)
    shop.resources = {"rules": firewall(22), "a": instance("rules"), "b": instance()}
    shop.up()
    made, own = shop.made(), public_ips(openstack)
    a, b = made["a"]["id"], made["b"]["id"]
    assert own == {a: made["a"]["public_ip"], b: made["b"]["public_ip"]}
    [port] = [each for each in openstack.census().ports if each["device_id"] == a]
    assert port["security_groups"] == [made["rules"]["id"]]

    shop.resources["ip"] = address("a")
    shop.up()
    ip = shop.made()["ip"]["address"]
    assert public_ips(openstack) == own | {a: ip}
    assert shop.made()["a"]["login"]["public_address"] == ip

    shop.resources["ip"] = address("b")
    shop.up()
    assert public_ips(openstack) == own | {b: ip}

    del shop.resources["ip"]
    shop.up()
    assert public_ips(openstack) == own
    assert shop.made()["b"]["public_ip"] == own[b]
    shop.down()
    assert openstack.census().kinds == {}


def test_a_server_in_error_gives_novas_fault_and_can_be_tried_again_or_deleted(
    openstack_shop, openstack
):
    openstack_shop.resources = {"host": instance(size="m1.impossible")}
    [error] = openstack_shop.failing_up().errors
    assert "No valid host was found" in error["message"]
    before = openstack.census()
    openstack_shop.run("resume", status=1)
    after = openstack.census()
    assert after.kinds == {"instances": 1, "ports": 1, "addresses": 1, "key_pairs": 1}
    assert after.instances[0]["id"] != before.instances[0]["id"]
    assert after.ports[0]["id"] == before.ports[0]["id"]
    openstack_shop.down()
    assert openstack.census().kinds == {}


def test_a_plan_finds_every_mistake_and_changes_nothing(openstack_shop, openstack, mortise):
    twin = openstack.api("network", "POST", "/networks", {"network": {"name": "private"}})
    openstack.set_quota("block-storage", gigabytes=1)
    openstack_shop.resources = {
        "names": instance(image="debain", size="huge", key="lost", zone="moon"),
        "twins": instance(openstack={"network": "private"}),
        "disk": {"type": "volume", "with": {"size_gb": 2}},
        "ip": {"type": "address", "with": {"openstack": {"external_network": "private"}}},
    }
    said = mortise("plan", *openstack_shop.source, status=1).output
    for words in [
        "no image called `debain`",
        "`debian-12`, `ubuntu-24.04`",
        "no flavour called `huge`",
        "no key pair called `lost`",
        "called `moon`",
        "`private` could be 2 networks",
        twin["network"]["id"],
        "the quota is 1 GiB of volumes",
        "no external network called `private`",
    ]:
        assert words in said
    assert openstack.changes == {}


@pytest.mark.full
def test_a_project_with_no_network_is_given_one_but_not_by_a_plan(openstack_shop, openstack):
    leave = f"/routers/{openstack.router_id}/remove_router_interface"
    openstack.api("network", "PUT", leave, {"subnet_id": openstack.subnet_id})
    openstack.api("network", "DELETE", f"/networks/{openstack.network_id}")
    openstack_shop.resources = {"host": instance()}
    openstack_shop.plan()
    assert openstack.census().kinds == {}
    openstack_shop.up()
    assert openstack_shop.made()["host"]["public_ip"]
    openstack_shop.down()
    assert openstack.census().kinds == {"networks": 1, "subnets": 1, "routers": 1}


@pytest.mark.full
def test_a_resize_that_no_host_can_take_is_an_error_and_the_server_stays(openstack_shop, openstack):
    openstack_shop.resources = {"host": instance(size="m1.tiny")}
    openstack_shop.up()
    openstack_shop.resources = {"host": instance(size="m1.impossible")}
    [error] = openstack_shop.failing_up().errors
    assert "change size" in error["message"]
    [server] = openstack.census().instances
    assert (server["status"], server["flavor"]["original_name"]) == ("ACTIVE", "m1.tiny")
    assert openstack.changes["POST /servers/*/action resize"] == 1


@pytest.mark.full
def test_a_volume_and_an_address_follow_an_instance_that_is_replaced(openstack_shop, openstack):
    disk = {"type": "volume", "with": {"size_gb": 1, "instance": ref("host.id")}}
    openstack_shop.resources = {"host": instance(disk_gb=3), "ip": address("host"), "disk": disk}
    openstack_shop.up()
    before = openstack_shop.made()
    openstack_shop.resources["host"] = instance(image="ubuntu-24.04", public=False)
    assert openstack_shop.up().planned == {"host": "replace", "ip": "update", "disk": "update"}
    host, census = openstack_shop.made()["host"]["id"], openstack.census()
    assert public_ips(openstack) == {host: before["ip"]["address"]}
    [volume] = census.volumes
    assert (volume["id"], volume["attachments"][0]["server_id"]) == (before["disk"]["id"], host)
    assert census.counts == (1, 0, 1)
    openstack_shop.down()
    assert openstack.census().kinds == {}


@only_stand_in
def test_a_quota_that_fills_after_the_plan_fails_at_once_and_resume_goes_on(
    openstack_shop, openstack
):
    openstack.fail("POST /floatingips", "OverQuota", status=409)
    openstack_shop.resources = {"host": instance()}
    [error] = openstack_shop.failing_up().errors
    assert "OverQuota" in error["message"]
    openstack_shop.run("resume")
    assert openstack.census().kinds == {"instances": 1, "ports": 1, "addresses": 1, "key_pairs": 1}
