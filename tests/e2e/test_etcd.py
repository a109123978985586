"""Real etcd clusters, and tokens from a real etcd or from a stand-in for the discovery service."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

import pytest

from testbed import addresses
from testbed.etcd import ETCD, REGISTRY, grant
from testbed.resources import address, instance, ref, value
from testbed.waiting import wait_for

pytest_plugins = ["testbed.etcd"]

EXAMPLES = Path(__file__).parents[2] / "examples/etcd"


def get(url):
    with urlopen(url, timeout=30) as answer:
        return json.load(answer)


def size_of(token):
    return int(get(f"{token}/_config/size")["node"]["value"])


def tokens():
    folders = get(f"{ETCD}/{REGISTRY}")["node"].get("nodes", [])
    return {f"{ETCD}/v2/keys{folder['key']}" for folder in folders}


class NewToken(BaseHTTPRequestHandler):
    """`/new` of a discovery service. The URLs that it gives lead straight to the real etcd."""

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/new":
            self.send_error(404)
            return
        [size] = parse_qs(url.query)["size"]
        folder = f"{REGISTRY}/{uuid.uuid4().hex}"
        put = Request(f"{ETCD}/{folder}/_config/size", f"value={size}".encode(), method="PUT")
        urlopen(put, timeout=30).close()
        token = f"http://{self.connection.getsockname()[0]}:12379/{folder}"
        self.server.given.append((self.client_address[0], token))
        self.server.may_answer.wait()
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(token.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(start_etcd):
    """`given` has each caller's address and token, and `may_answer` holds the answers back."""
    start_etcd("--enable-v2")
    with ThreadingHTTPServer(("", 0), NewToken) as server:
        server.given, server.may_answer = [], threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def token(**config):
    return {"type": "etcd-discovery", "with": config}


def healthy_cluster(deployment, machines):
    """The cluster's ID, once `etcdctl` has shown that its three members work as one."""
    made = deployment.made()
    first, _, last = (machines[made[f"host[{index}]"]["id"]] for index in range(3))
    endpoints = deployment.ask("outputs")["endpoints"]
    etcdctl = f"etcdctl --endpoints {endpoints} --command-timeout 30s --write-out json"
    health = first.run(f"{etcdctl} endpoint health").json()
    assert [member["health"] for member in health] == [True] * 3
    members = first.run(f"{etcdctl} member list").json()
    assert sorted(it["name"] for it in members["members"]) == ["member0", "member1", "member2"]
    get_key = "etcdctl --command-timeout 30s get key --print-value-only"
    assert last.run(get_key).stdout == ""
    first.run("etcdctl --command-timeout 30s put key value")
    assert last.run(get_key).stdout == "value\n"
    return members["header"]["cluster_id"]


def test_static_peers_form_a_cluster(hosted_shop, machines):
    hosted_shop.file = EXAMPLES / "static.yaml"
    hosted_shop.up()
    healthy_cluster(hosted_shop, machines)


@pytest.mark.full
def test_static_peers_form_another_cluster_after_down(hosted_shop, machines, cloud):
    hosted_shop.file = EXAMPLES / "static.yaml"
    clusters = set()
    for _ in range(2):
        hosted_shop.up()
        clusters.add(healthy_cluster(hosted_shop, machines))
        hosted_shop.down()
        assert cloud.census().counts == (0, 0, 0)
    assert len(clusters) == 2


def test_discovery_forms_a_cluster_and_another_with_a_fresh_token(hosted_shop, machines, service):
    hosted_shop.file = EXAMPLES / "discovery.yaml"
    for made in (1, 2):
        hosted_shop.up("-i", f"service=http://{addresses.HOST}:{service.server_port}")
        healthy_cluster(hosted_shop, machines)
        caller, url = service.given[-1]
        assert len(service.given) == made
        assert caller == hosted_shop.made()["host[0]"]["private_ip"]
        assert hosted_shop.ask("outputs")["discovery"] == url
        assert len(get(url)["node"]["nodes"]) == size_of(url) == 3
        hosted_shop.down()


def test_a_token_in_an_etcd_needs_a_grant_follows_its_size_and_is_removed(
    shop, mortise, start_etcd
):
    start_etcd("--enable-v2")
    shop.resources = {"token": token(size=3, etcd=ETCD)}
    assert "grants.toml" in json.dumps(shop.failing_up().errors)

    grant(mortise, ETCD)
    shop.up(exactly=False)
    [first] = tokens()
    assert (shop.made()["token"]["url"], size_of(first)) == (first, 3)

    shop.resources = {"token": token(size=5, etcd=ETCD)}
    assert shop.up().planned == {"token": "replace"}
    [second] = tokens()
    assert (second != first, size_of(second)) == (True, 5)
    shop.down()
    assert tokens() == set()


def test_a_machine_makes_and_removes_a_token_with_no_grant(shop, start_etcd):
    start_etcd("--enable-v2")
    shop.resources = {"host": instance(), "token": {**token(size=3, etcd=ETCD), "on": "host"}}
    shop.up()
    assert [size_of(url) for url in tokens()] == [3]
    shop.down()
    assert tokens() == set()


def test_an_etcd_without_the_v2_api_is_told_how_to_get_it(shop, mortise, start_etcd):
    start_etcd("--enable-v2=false")
    grant(mortise, ETCD)
    shop.resources = {"token": token(size=3, etcd=ETCD)}
    [error] = shop.failing_up().errors
    assert "--enable-v2" in error["help"]
    shop.down()


def test_after_a_crash_every_member_has_the_same_token(shop, mortise, service):
    url = f"http://127.0.0.1:{service.server_port}"
    grant(mortise, url)
    shop.resources = {"token": token(size=3, service=url), "seen": value(ref("token.url"), count=3)}
    service.may_answer.clear()
    run = shop.start_up()
    wait_for(lambda: service.given, "a request for a token", timeout=120)
    run.kill()
    service.may_answer.set()
    shop.run("resume")
    made = shop.made()
    [_lost, (_, recorded)] = service.given
    assert {made[f"seen[{index}]"]["value"] for index in range(3)} == {recorded}


def test_it_conforms_and_leaves_no_token(mortise, start_etcd):
    start_etcd("--enable-v2")
    grant(mortise, ETCD)
    cases = mortise.write("cases.json", json.dumps([{"size": n, "etcd": ETCD} for n in (3, 5)]))
    report = mortise.json("plugin", "test", "etcd-discovery", "--config", cases, "--yes")
    assert {check["status"] for check in report["types"][0]["checks"]} == {"passed"}
    assert tokens() == set()


@pytest.mark.parametrize(
    ("peers", "is_cycle"),
    [
        ('host.map(h, h.private_ip).join(",")', True),
        ('ip.map(it, it.address).join(",")', False),
        ('index == 0 ? "" : host[0].private_ip', False),
    ],
)
def test_user_data_can_name_only_addresses_and_earlier_members(aws_shop, peers, is_cycle):
    aws_shop.resources = {
        "host": {**instance(user_data=ref(peers)), "count": 3},
        "ip": {**address("host[index]"), "count": 3},
    }
    report = aws_shop.mortise.json("check", aws_shop.source[0], "--target", "aws", status=None)
    assert {it["code"] for it in report["diagnostics"]} == ({"cycle"} if is_cycle else set())
    if not is_cycle:
        aws_shop.up()
        aws_shop.down()
