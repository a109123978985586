"""What the plugin relies on in OpenStack. The stand-in and the real services must both pass."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

import pytest

from testbed.ec2.images import DEBIAN
from testbed.openstack.backend import only_stand_in
from testbed.openstack.session import ApiError
from testbed.waiting import wait_for

NOBODY = "00000000-0000-4000-8000-000000000000"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
PATHS = {"server": "compute", "volume": "block-storage", "snapshot": "block-storage"}


class Api:
    """Finds a path's service by itself, to keep the cases short."""

    def __init__(self, cloud):
        self.cloud = cloud

    def __call__(self, request, body=None, **options):
        method, path = request.split(" ")
        kind = urlsplit(path).path.split("/")[1].removesuffix("s")
        service = "compute" if kind == "os-keypair" else PATHS.get(kind, "network")
        return self.cloud.api(service, method, path, body, **options)

    def make(self, kind, **fields):
        return self(f"POST /{kind.replace('_', '-')}s", {kind: fields})[kind]

    def ids(self, path):
        listed = next(v for k, v in self(f"GET {path}").items() if "links" not in k)
        return [each["id"] for each in listed]

    def port(self, **fields):
        return self.make("port", **{"network_id": self.cloud.network_id, **fields})

    def floating_ip(self, **fields):
        return self.make("floatingip", floating_network_id=self.cloud.public_network_id, **fields)

    def launch(self, flavor="m1.tiny", image="debian-12", **fields):
        usual = {"name": "a", "flavorRef": self.cloud.flavor_id(flavor)}
        usual |= {"imageRef": self.cloud.image_id(image)} if image else {}
        usual |= {"networks": [{"uuid": self.cloud.network_id}]}
        return "/servers/" + self.make("server", **usual | fields)["id"]

    def until(self, path, status):
        return self.cloud.await_status(PATHS[path.split("/")[1][:-1]], path, status)


@pytest.fixture
def api(openstack):
    return Api(openstack)


def refused(status, words, call, *args, **fields):
    with pytest.raises(ApiError) as caught:
        call(*args, **fields)
    assert (caught.value.status, words in str(caught.value)) == (status, True), caught.value


def test_keystone_issues_and_revokes_tokens_whose_catalogue_leads_to_the_proxy(openstack):
    wrong = openstack.env | {"OS_PASSWORD": "wrong"}
    refused(401, "requires authentication", openstack.client, wrong)
    refused(401, "", openstack.client, openstack.env | {"OS_PROJECT_NAME": "admin"})
    credential = openstack.application_credential()
    refused(401, "", openstack.client, credential | {"OS_APPLICATION_CREDENTIAL_SECRET": "wrong"})
    refused(404, "", openstack.client, credential | {"OS_APPLICATION_CREDENTIAL_ID": "0" * 32})

    for env in (openstack.env, credential):
        client = openstack.client(env)
        assert client.grant["project"]["id"] == openstack.project_id
        assert {role["name"] for role in client.grant["roles"]} == {"member", "reader"}
        volumes = f"{openstack.url}/block-storage/v3/{openstack.project_id}"
        assert client.endpoints["block-storage"] == volumes
        openstack.expire_tokens(after=1)
        assert client.request("compute", "GET", "/limits").status == 200
        for service, path in [("compute", "/limits"), ("network", "/ports"), ("image", "/images")]:
            assert client.request(service, "GET", path).status == 401
    assert openstack.client().request("compute", "GET", "/limits", version="2.999").status == 406


def test_every_service_pages_by_marker(openstack, api):
    for _ in range(2):
        api.make("volume", size=1)
    client, openstack.behaviour.page_size = openstack.client(), 1
    for service, path, name in [
        ("compute", "/flavors/detail", "flavors"),
        ("network", "/networks", "networks"),
        ("image", "/images", "images"),
        ("block-storage", "/volumes/detail", "volumes"),
    ]:
        pages, link = [], "?"
        while link:
            page = client.api(service, "GET", f"{path}?{urlsplit(link).query}")
            pages.append([each["id"] for each in page[name]])
            links = {each["rel"]: each["href"] for each in page.get(f"{name}_links", [])}
            assert all(each.startswith(openstack.url) for each in links.values())
            link = page.get("next") or links.get("next")
        whole = [[each["id"]] for each in openstack.api(service, "GET", path)[name]]
        assert len(whole) > 1
        assert [page for page in pages if page] == whole


def test_the_proxy_names_fails_and_holds_calls(openstack):
    client, body = openstack.client(), {"network": {"name": "twin", "description": "mortise:id=1"}}
    openstack.throttle("POST /networks")
    openstack.fail("POST /networks", "OverQuota", status=409)
    refused(429, "", client.api, "network", "POST", "/networks", body)
    refused(409, "OverQuota", client.api, "network", "POST", "/networks", body)
    assert openstack.census().kinds == {}

    openstack.lose_reply()
    with pytest.raises(ConnectionError):
        client.api("network", "POST", "/networks", body)
    with ThreadPoolExecutor() as pool, openstack.hold("POST /networks") as held:
        reply = pool.submit(client.api, "network", "POST", "/networks", body)
        assert held.wait().body == body
        census = openstack.census()
        held.release()
    assert census.duplicates("mortise:id") == [sorted(census.ids)]
    assert len(census.orphans(str(reply.result()))) == 1

    client.request("compute", "POST", f"/servers/{NOBODY}/action", {"os-stop": None})
    client.request("block-storage", "GET", "/volumes/detail")
    assert openstack.changes == {"POST /networks": 4, "POST /servers/*/action os-stop": 1}
    assert openstack.calls - openstack.changes == {"POST /auth/tokens": 1, "GET /volumes/detail": 1}


def test_neutron_checks_attributes_and_finds_objects_by_description(openstack, api):
    refused(400, "not allowed in POST", api.make, "network", tags=["a"])
    refused(400, "Unrecognized attribute", api.make, "network", colour="red")
    refused(400, "Invalid input for description", api.make, "network", description="x" * 256)
    refused(400, "invalid attribute for filtering", api, "GET /networks?colour=red")
    refused(404, "NetworkNotFound", api, f"GET /networks/{NOBODY}")
    assert api.port(tags=["a"])["tags"] == []

    network = api.make("network", description="mortise:id=1 b=2")["id"]
    api(f"PUT /networks/{network}/tags", {"tags": ["a=1", "b c/d"]})
    assert api.ids(f"/networks?description={quote('mortise:id=1 b=2')}") == [network]
    assert api.ids("/networks?description=mortise") == []
    assert api.ids("/networks?tags=a%3D1") == [network]
    assert api.ids("/networks?router:external=true") == [openstack.public_network_id]
    assert api.ids(f"/subnets?network_id={openstack.public_network_id}") == []

    subnet = {"network_id": network, "ip_version": 4, "cidr": "10.0.1.9/24"}
    made = api.make("subnet", **subnet)
    assert (made["cidr"], made["gateway_ip"]) == ("10.0.1.0/24", "10.0.1.1")
    refused(400, "overlaps", api.make, "subnet", **subnet)
    refused(400, "read-only", api, f"PUT /subnets/{made['id']}", {"subnet": {"cidr": made["cidr"]}})
    port = api.port(network_id=network)
    refused(409, "SubnetInUse", api, f"DELETE /subnets/{made['id']}")
    refused(409, "NetworkInUse", api, f"DELETE /networks/{network}")
    api(f"DELETE /ports/{port['id']}")
    api(f"DELETE /networks/{network}")
    refused(404, "SubnetNotFound", api, f"GET /subnets/{made['id']}")

    openstack.set_quota("network", network=1)
    assert api("GET /quotas/~project/details")["quota"]["network"]["used"] == 1
    refused(409, "OverQuota", api.make, "network")
    openstack.set_quota("network", network=2)
    assert api.ids("/subnetpools?is_default=true")
    assert len({str(api("GET /auto-allocated-topology/~project")) for _ in range(2)}) == 1
    assert openstack.census().kinds.keys() == {"networks", "subnets", "routers", "ports"}


def test_a_group_starts_open_outwards_and_is_held_only_by_ports(api):
    group, peer = (api.make("security_group", name="same") for _ in range(2))
    rules = {(r["direction"], r["ethertype"], r["protocol"]) for r in group["security_group_rules"]}
    assert rules == {("egress", "IPv4", None), ("egress", "IPv6", None)}
    refused(409, "SecurityGroupDefaultAlreadyExists", api.make, "security_group", name="default")

    def allow(*ports, **more):
        usual = {"security_group_id": group["id"], "direction": "ingress", "protocol": "tcp"}
        rules = [usual | {"port_range_min": a, "port_range_max": b} | more for a, b in ports]
        made = api("POST /security-group-rules", {"security_group_rules": rules})
        return made["security_group_rules"][0]

    allow((22, 22))
    refused(409, "RuleExists", allow, (80, 80), (22, 22), protocol="6", description="other")
    refused(409, "RuleExists", allow, (22, 22), remote_ip_prefix="0.0.0.0/0")
    refused(409, "Duplicate", allow, (81, 81), (81, 81))
    refused(400, "port 0", allow, (0, 65535))
    refused(400, "specify protocol", allow, (1, 2), protocol=None)
    refused(400, "ethertype", allow, (1, 2), remote_ip_prefix="::/0")
    assert allow((1, 65535))["port_range_max"] is None
    assert allow((80, 80), remote_ip_prefix="10.0.0.1")["remote_ip_prefix"] == "10.0.0.1/32"
    by_peer = allow((80, 80), remote_group_id=peer["id"])

    assert api.port()["security_groups"] == api.ids("/security-groups?name=default")
    assert api.port(security_groups=[])["security_groups"] == []
    refused(404, "SecurityGroupNotFound", api.port, security_groups=[NOBODY])
    api.port(security_groups=[group["id"]])
    refused(409, "SecurityGroupInUse", api, f"DELETE /security-groups/{group['id']}")
    api(f"DELETE /security-groups/{peer['id']}")
    refused(404, "RuleNotFound", api, f"GET /security-group-rules/{by_peer['id']}")


def test_a_floating_ip_needs_a_router_and_holds_it(openstack, api):
    one, two = api.port()["id"], api.port()["id"]
    path = f"/floatingips/{api.floating_ip(port_id=one)['id']}"
    refused(409, "FloatingIPPortAlreadyAssociated", api.floating_ip, port_id=one)
    assert len(openstack.census().addresses) == 1
    assert api(f"PUT {path}", {"floatingip": {"port_id": two}})["floatingip"]["port_id"] == two
    assert api.ids(f"/floatingips?port_id={one}") == []

    router, subnet = f"/routers/{openstack.router_id}", {"subnet_id": openstack.subnet_id}
    [interface] = api.ids("/ports?device_owner=network:router_interface&device_owner=other")
    closed = {"router": {"external_gateway_info": None}}
    refused(400, "already has a port", api, f"PUT {router}/add_router_interface", subnet)
    refused(409, "InUseByFloatingIP", api, f"PUT {router}/remove_router_interface", subnet)
    refused(409, "InUseByFloatingIp", api, f"PUT {router}", closed)
    refused(409, "ServicePortInUse", api, f"DELETE /ports/{interface}")
    refused(409, "RouterInUse", api, f"DELETE {router}")

    api(f"DELETE /ports/{two}")
    assert api(f"GET {path}")["floatingip"]["port_id"] is None
    api(f"PUT {router}", closed)
    refused(404, "ExternalGatewayFor", api, f"PUT {path}", {"floatingip": {"port_id": one}})
    api(f"PUT {router}/remove_router_interface", subnet)
    refused(404, "RouterInterfaceNotFound", api, f"PUT {router}/remove_router_interface", subnet)
    api(f"DELETE {router}")


def test_nova_refuses_a_bad_launch_at_once_and_fails_an_impossible_one_later(openstack, api):
    pair = {"name": "key", "public_key": KEY}
    refused(400, "invalid 'name'", api, "POST /os-keypairs", {"keypair": pair | {"name": "a.b"}})
    refused(400, "fingerprint", api, "POST /os-keypairs", {"keypair": pair | {"public_key": "x"}})
    assert api("POST /os-keypairs", {"keypair": pair})["keypair"]["public_key"] == KEY
    refused(409, "already exists", api, "POST /os-keypairs", {"keypair": pair})
    for words, wrong in [
        ("key_name", {"key_name": "nobody"}),
        ("Flavor", {"flavorRef": "nothing"}),
        ("image", {"imageRef": NOBODY}),
        ("availability zone", {"availability_zone": "nowhere"}),
        ("user_data", {"user_data": "A" * 65536}),
        ("metadata", {"metadata": {"a/b": "c"}}),
        ("Invalid input", {"tags": ["x" * 61]}),
        ("Invalid input", {"key_name": None}),
        ("could not be found", {"networks": [{"port": NOBODY}]}),
    ]:
        refused(400, words, api.launch, **wrong)

    failed = api.launch("m1.impossible")
    assert api.until(failed, "ERROR")["fault"]["message"].startswith("No valid host was found.")
    refused(409, "vm_state error", api, f"PUT {failed}/metadata", {"metadata": {}})
    openstack.set_quota("compute", instances=0)
    refused(403, "Quota exceeded for instances", api.launch)
    assert openstack.api("compute", "GET", "/limits")["limits"]["absolute"]["totalRAMUsed"] == 512


def test_a_server_is_found_by_tag_resizes_and_leaves_the_port_that_it_was_given(openstack, api):
    port = api.port()["id"]
    server = api.launch(networks=[{"port": port}], tags=["mortise:id=1"], metadata={"a": "1"})
    [id] = api.ids("/servers/detail?tags=mortise:id%3D1")
    assert api.ids("/servers/detail?tags=other") == []
    assert api.until(server, "ACTIVE")["OS-EXT-AZ:availability_zone"] == "nova"
    assert api.ids(f"/ports?device_id={id}") == [port]
    refused(409, "still in use", api.launch, networks=[{"port": port}])
    assert api(f"PUT {server}/metadata", {"metadata": {"b": "2"}}) == {"metadata": {"b": "2"}}

    act, small = f"POST {server}/action", openstack.flavor_id("m1.small")
    refused(409, "vm_state active", api, act, {"os-start": None})
    refused(400, "must change", api, act, {"resize": {"flavorRef": openstack.flavor_id("m1.tiny")}})
    api(act, {"resize": {"flavorRef": openstack.flavor_id("m1.impossible")}})
    assert api.until(server, "ACTIVE")["flavor"]["original_name"] == "m1.tiny"
    api(act, {"os-stop": None})
    api.until(server, "SHUTOFF")
    api(act, {"resize": {"flavorRef": small}})
    api.until(server, "VERIFY_RESIZE")
    refused(409, "vm_state resized", api, act, {"os-start": None})
    api(act, {"confirmResize": None})
    api.until(server, "SHUTOFF")
    assert api(f"GET {server}", version="2.26")["server"]["flavor"]["id"] == small

    api(act, {"lock": None})
    refused(409, "is locked", api, f"DELETE {server}")
    api(act, {"unlock": None})
    api(f"DELETE {server}")
    openstack.await_gone("compute", server)
    assert [each["device_id"] for each in openstack.census().ports] == [""]


def test_a_volume_attaches_grows_and_outlives_a_server_but_a_root_volume_does_not(openstack, api):
    root = {"boot_index": 0, "source_type": "image", "uuid": openstack.image_id("debian-12")}
    root |= {"destination_type": "volume", "volume_size": 2, "delete_on_termination": True}
    server = api.launch(image=None, block_device_mapping_v2=[root])
    id = api.make("volume", size=1, metadata={"mortise:id": "1"})["id"]
    volume, attachments = f"/volumes/{id}", f"{server}/os-volume_attachments"
    assert api.ids(f"/volumes/detail?metadata={quote(json.dumps({'mortise:id': '1'}))}") == [id]
    refused(400, "Availability zone", api.make, "volume", size=1, availability_zone="nowhere")
    refused(413, "gigabytes quota", api.make, "volume", size=1001)
    booted = api.until(server, "ACTIVE")
    [disk] = booted["os-extended-volumes:volumes_attached"]
    assert (booted["image"], disk["delete_on_termination"]) == ("", True)
    refused(400, "root device", api, f"DELETE {attachments}/{disk['id']}")

    attach, extend = {"volumeAttachment": {"volumeId": id}}, {"os-extend": {"new_size": 2}}
    api.until(volume, "available")
    api(f"POST {attachments}", attach)
    refused(400, "already attached", api, f"POST {attachments}", attach)
    assert api.until(volume, "in-use")["attachments"][0]["device"] == "/dev/sdb"
    refused(400, "status must be", api, f"DELETE {volume}")
    refused(400, "status must be", api, f"POST {volume}/action", extend)
    api(f"POST {volume}/action", extend, version="3.42")
    assert api.until(volume, "in-use")["size"] == 2
    refused(400, "must be greater", api, f"POST {volume}/action", extend, version="3.42")

    api(f"DELETE {server}")
    assert api.until(volume, "available")["attachments"] == []
    wait_for(lambda: openstack.census().kinds == {"volumes": 1}, "the server's own parts to go")
    api.make("snapshot", volume_id=id)
    assert len(api.ids(f"/snapshots?volume_id={id}")) == 1
    refused(400, "have snapshots", api, f"DELETE {volume}")


def test_a_machine_is_there_before_its_server_is_active_and_follows_its_port(
    openstack, api, openstack_machines
):
    machines, client = openstack_machines, openstack.client()
    api("POST /os-keypairs", {"keypair": {"name": "key", "public_key": machines.public_key}})
    group = api.make("security_group", name="ssh")["id"]
    ports = [api.port(security_groups=[group])["id"] for _ in range(2)]
    floating = api.floating_ip(port_id=ports[0])
    address, seed = floating["floating_ip_address"], base64.b64encode(b"#!/bin/sh\n").decode()
    servers = [
        api.launch(networks=[{"port": ports[0]}], key_name="key"),
        api.launch(
            image="ubuntu-24.04", networks=[{"port": ports[1]}], key_name="key", user_data=seed
        ),
    ]
    api("DELETE /os-keypairs/key")
    for path in servers:
        wait_for(lambda p=path: "ACTIVE" in str(client.api("compute", "GET", p)), "a boot", 120)
        assert path.removeprefix("/servers/") in [each.spec.id for each in machines.running]
    debian, ubuntu = (machines[path.removeprefix("/servers/")] for path in servers)
    assert ubuntu.run("cat /var/lib/cloud/seed/nocloud/user-data").stdout == "#!/bin/sh\n"

    knock = f"timeout 1 bash -c ': >/dev/tcp/{debian.spec.private_ip}/22'"
    ubuntu.run(knock, status=124)
    rule = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
    api.make("security_group_rule", security_group_id=group, direction="ingress", **rule)
    ubuntu.run(knock)
    machines.ssh(address, "sudo true", user="debian")
    machines.ssh(address, "true", user="admin", status=255)
    api(f"PUT /floatingips/{floating['id']}", {"floatingip": {"port_id": ports[1]}})
    machines.ssh(address, "sudo true", user="ubuntu")

    api(f"DELETE {servers[1]}")
    api(f"POST {servers[0]}/action", {"os-stop": None})
    wait_for(lambda: not machines.running, "both machines to end")


@only_stand_in
def test_machines_of_two_clouds_meet_only_at_their_public_addresses(
    cloud, aws_machines, openstack, openstack_machines, api
):
    [default] = api.ids("/security-groups?name=default")
    api.make("security_group_rule", security_group_id=default, direction="ingress")
    port = api.port()["id"]
    api.floating_ip(port_id=port)
    server = openstack_machines[api.until(api.launch(networks=[{"port": port}]), "ACTIVE")["id"]]
    launched = cloud.ec2.run_instances(ImageId=DEBIAN, MinCount=1, MaxCount=1)
    instance = aws_machines[launched["Instances"][0]["InstanceId"]]

    instance.run(f"timeout 10 bash -c ': >/dev/tcp/{server.spec.public_ip}/22'")
    instance.run(f"timeout 1 bash -c ': >/dev/tcp/{server.spec.private_ip}/22'", status=124)
