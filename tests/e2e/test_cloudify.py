"""Cloudify blueprints: the order of their operations, `ctx`, and the example on both clouds."""

import json
import shutil
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import pytest

from testbed.waiting import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/cloudify"
LIFECYCLE = "cloudify.interfaces.lifecycle"
LINKING = "cloudify.interfaces.relationship_lifecycle"
LINKS = ["preconfigure", "postconfigure", "establish", "unlink"]
STEPS = ["create", "configure", "start", "stop", "delete"]


def link(kind, target, source=None, of_target=None):
    return {
        "type": f"cloudify.relationships.{kind}",
        "target": target,
        "source_interfaces": {LINKING: source or {}},
        "target_interfaces": {LINKING: of_target or {}},
    }


def host(count=1):
    properties = {"image_id": "debian-12", "instance_type": "small"}
    kind = "cloudify.aws.nodes.Instance"
    return {"type": kind, "properties": properties, "instances": {"deploy": count}}


def software(on, *links, port=80, **operations):
    return {
        "type": "cloudify.nodes.WebServer",
        "properties": {"port": port},
        "interfaces": {LIFECYCLE: operations},
        "relationships": [link("contained_in", on), *links],
    }


@pytest.fixture
def write(shop, mortise):
    """Gives `shop` a blueprint of these nodes, beside these files."""

    def blueprint(nodes, files, **outputs):
        for name, text in files.items():
            (mortise.folder / name).parent.mkdir(exist_ok=True)
            mortise.write(name, f"#!/bin/bash -e\n{text}" if name.endswith(".sh") else text)
        document = {
            "tosca_definitions_version": "cloudify_dsl_1_3",
            "imports": ["cloudify/types/types.yaml", "plugin:cloudify-aws-plugin"],
            "node_templates": nodes,
            "outputs": {name: {"value": value} for name, value in outputs.items()},
        }
        shop.file = mortise.write("blueprint.yaml", json.dumps(document, indent=2))

    return blueprint


def attribute(*path):
    return {"get_attribute": list(path)}


def test_operations_run_in_cloudifys_order_each_on_its_own_host(shop, write, tmp_path):
    def noted(names, side=""):
        return {it: {"implementation": "note.sh", "inputs": {"what": side + it}} for it in names}

    trace = tmp_path / "trace"
    to_db = link("connected_to", "db", noted(LINKS, "source "), noted(LINKS, "target "))
    nodes = {
        "front": host(),
        "back": host(),
        "db": software("back", **noted(["start", "stop"], "db ")),
        "app": software("front", to_db, **noted(STEPS)),
    }
    write(nodes, {"note.sh": f'echo "$MORTISE_ADDRESS $what" >>{trace}'})
    shop.up()
    names = {shop.made()[it]["private_ip"]: it for it in ("front", "back")}
    shop.down()

    ran = [line.split(" ", 1) for line in trace.read_text().splitlines()]
    assert [f"{what} on {names[address]}" for address, what in ran] == [
        "db start on back",
        "create on front",
        "source preconfigure on front",
        "target preconfigure on back",
        "configure on front",
        "source postconfigure on front",
        "target postconfigure on back",
        "start on front",
        "source establish on front",
        "target establish on back",
        "stop on front",
        "target unlink on back",
        "source unlink on front",
        "delete on front",
        "db stop on back",
    ]


def test_ctx_reads_writes_downloads_and_logs(shop, write):
    create = """
        quiet() { ctx logger info "port $(ctx node properties port)"; echo value; }
        ctx instance runtime-properties a.b.c "$(quiet 2>&1)"
        ctx instance runtime_properties list '@[1, {"on": true}]'
        ctx instance runtime_properties seen "$(ctx -j instance runtime_properties 'list[1]')"
        ctx instance runtime_properties text "$(cat "$(ctx download-resource conf/app.txt)")"
        ctx instance runtime_properties who "$(ctx deployment id) $(ctx instance id) $1 $flag"
        ctx instance runtime_properties missing 2>&1 | grep -q 'illegal path: missing'
        if ctx node properties port 81 2>/dev/null; then exit 1; fi
    """
    start = (
        "from cloudify import ctx\n"
        "from cloudify.state import ctx_parameters as inputs\n"
        "ctx.instance.runtime_properties['list'].append(inputs['late'])\n"
        "del ctx.instance.runtime_properties['text']\n"
        "[link] = ctx.instance.relationships\n"
        "ctx.instance.runtime_properties['ip'] = link.target.instance.host_ip\n"
    )
    late = {"concat": [attribute("SELF", "text"), ":", attribute("SELF", "port")]}
    inputs = {"flag": True, "process": {"args": ["first"]}}
    app = software(
        "host",
        create={"implementation": "create.sh", "inputs": inputs},
        start={"implementation": "start.py", "inputs": {"late": late}},
    )
    names = ["a", "list", "seen", "text", "who", "ip", "port"]
    write(
        {"host": host(), "app": app},
        {"create.sh": create, "start.py": start, "conf/app.txt": "hello"},
        **{name: attribute("app", name) for name in names},
    )
    run = shop.up()
    assert run.report["outputs"] == {
        "a": {"b": {"c": "value"}},
        "list": [1, {"on": True}, "hello:80"],
        "seen": '{"on": true}',
        "text": None,
        "who": "shop app_0 first true",
        "ip": shop.made()["host"]["private_ip"],
        "port": 80,
    }
    assert "port 80" in [each["line"] for each in run.of_kind("log")]
    shop.down()


@pytest.mark.full
def test_each_source_is_linked_to_each_target_and_loses_no_write(shop, write, tmp_path):
    join = """
        members=$(ctx target instance runtime_properties members 2>/dev/null || true)
        sleep 0.1
        ctx target instance runtime_properties members "$members $(ctx source instance id)"
        ctx source instance runtime_properties "$(ctx target instance id)" "$MORTISE_ADDRESS"
    """
    stop = f"echo $(ctx instance id) $(ctx instance runtime_properties members) >>{tmp_path}/left"
    to_proxy = link("connected_to", "proxy", of_target={"postconfigure": "join.sh"})
    nodes = {
        "edge": host(2),
        "inner": host(3),
        "proxy": software("edge", stop="stop.sh"),
        "app": software("inner", to_proxy, start="start.sh"),
    }
    start = "for it in proxy_0 proxy_1; do ctx instance runtime_properties $it; done"
    write(nodes, {"join.sh": join, "start.sh": start, "stop.sh": stop})
    shop.up()
    made = shop.made()
    edges = {f"proxy_{at}": made[f"edge[{at}]"]["private_ip"] for at in range(2)}
    assert made["app[2]"]["runtime_properties"]["app_2"] == edges
    shop.down()
    left = sorted(sorted(line.split()) for line in (tmp_path / "left").read_text().splitlines())
    assert left == [["app_0", "app_1", "app_2", proxy] for proxy in edges]


@pytest.mark.full
def test_after_a_kill_and_a_failure_no_script_that_ended_well_runs_again(shop, write, tmp_path):
    trace, gate = tmp_path / "trace", tmp_path / "gate"
    links = {"preconfigure": "slow.sh", "postconfigure": "faulty.sh"}
    app = software("host", configure="retry.sh", stop="stop.sh")
    app["relationships"] = [link("contained_in", "host", links)]
    files = {
        "slow.sh": f"echo slow >>{trace}; until [ -e {gate} ]; do sleep 0.05; done\n"
        "ctx source instance runtime_properties kept yes",
        "retry.sh": f"echo try >>{trace}\n"
        '[ "$(ctx operation retry_number)" ] || ctx retry-operation "not yet" @0.05',
        "faulty.sh": "ctx abort-operation 'no licence'",
        "stop.sh": "exit 3",
    }
    nodes = {"host": host(), "app": app}
    write(nodes, files, kept=attribute("app", "kept"))
    run = shop.start_up()
    wait_for(lambda: trace.exists() or None, "the first script to begin")
    run.kill()
    gate.touch()
    [error] = shop.run("resume", status=1).errors
    assert (
        "the postconfigure script `faulty.sh` for `host_0` gave up: no licence" in error["message"]
    )

    write(nodes, {"faulty.sh": "true"}, kept=attribute("app", "kept"))
    assert shop.run("resume").report["outputs"] == {"kept": "yes"}
    assert trace.read_text().split() == ["slow", "try", "try"]

    shop.run("down", status=1)
    write(nodes, {"stop.sh": "true"}, kept=attribute("app", "kept"))
    assert shop.run("resume").report["status"] == "destroyed"


@pytest.mark.full
def test_a_node_with_no_host_runs_here_and_check_says_so(shop, write, mortise):
    node = {"type": "cloudify.nodes.Root", "interfaces": {LIFECYCLE: {"create": "set.sh"}}}
    files = {"set.sh": "ctx instance runtime_properties ran here"}
    write({"task": node}, files, ran=attribute("task", "ran"))
    assert [it["code"] for it in mortise.json("check", shop.file)["diagnostics"]] == ["runs-here"]
    assert shop.up().report["outputs"] == {"ran": "here"}
    shop.down()


def page(url):
    with urlopen(url, timeout=10) as reply:
        return reply.read().decode()


def assert_the_example_serves(shop, census):
    shop.file = EXAMPLE
    run = shop.up()
    url, made = run.report["outputs"]["url"], shop.made()
    assert url == f"http://{made['web_ip']['address']}:8080"
    assert "<h1>The timber yard</h1><ul><li>oak: 12</li>" in page(url)
    assert len(census().instances) == 2
    assert run.in_order("web_ip create", "web_create create", "web_postconfigure configure")
    with pytest.raises((URLError, TimeoutError)):
        urlopen(f"http://{made['store_host']['public_ip']}:7000", timeout=1)

    down = shop.down()
    assert "dismissed web_0" in [each["line"] for each in down.of_kind("log")]
    assert census().kinds == {}


@pytest.mark.full
def test_the_example_serves_its_page_on_aws(aws_shop, cloud, aws_machines):
    assert_the_example_serves(aws_shop, cloud.census)


@pytest.mark.full
def test_the_example_serves_its_page_on_openstack(openstack_shop, openstack, openstack_machines):
    assert_the_example_serves(openstack_shop, openstack.census)


@pytest.mark.full
def test_a_change_to_the_example_restarts_or_reinstalls_what_it_bears_on(shop, mortise):
    shop.file = shutil.copytree(EXAMPLE, mortise.folder / "yard")
    url = shop.up().report["outputs"]["url"]

    program = shop.file / "app/store.py"
    (shop.file / "README.md").write_text("No script downloads this.")
    assert shop.plan()["changes"] == []
    program.write_text(program.read_text().replace("oak", "elm"))
    assert shop.up().planned["store"] == "replace"
    assert "<li>elm: 12</li>" in page(url)

    assert "store" not in shop.up("-i", "title=Planks").planned
    assert "<h1>Planks</h1>" in page(url)
    shop.down()
