"""Unmodified python-heatclient, as `heat` and as `openstack stack`."""

import json
import re

import pytest

from testbed.heat import WAITING, Command, Heat

pytest_plugins = ["testbed.server_fixtures"]
pytestmark = pytest.mark.full

FILES = {
    "site/web.yaml": """\
heat_template_version: 2018-08-31
description: A server with a page
parameters:
  title: { type: string }
  flavor: { type: string }
resources:
  page:
    type: My::Page
    properties: { title: { get_param: title } }
  server:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: { get_param: flavor }
      networks: [{ network: private }]
outputs:
  page: { description: Its text, value: { get_attr: [page, text] } }
  server: { value: { get_resource: server } }
""",
    "site/parts/page.yaml": """\
heat_template_version: 2018-08-31
parameters:
  title: { type: string }
resources:
  text:
    type: OS::Heat::Value
    properties:
      value:
        str_replace:
          template: { get_file: ../../page.html }
          params: { TITLE: { get_param: title } }
outputs:
  text: { value: { get_attr: [text, value] } }
""",
    "page.html": "<h1>TITLE</h1>",
    "env.yaml": "resource_registry:\n  My::Page: site/parts/page.yaml\n",
    "host.template": """\
{
  "AWSTemplateFormatVersion": "2010-09-09",
  "Parameters": { "Word": { "Type": "String" }, "Size": { "Type": "String" } },
  "Resources": {
    "Host": {
      "Type": "AWS::EC2::Instance",
      "Properties": { "ImageId": "debian-12", "InstanceType": { "Ref": "Size" } }
    }
  },
  "Outputs": { "Word": { "Value": { "Ref": "Word" } }, "Host": { "Value": { "Ref": "Host" } } }
}
""",
    "waiting.json": json.dumps(WAITING),
}


class Scene:
    """A server on OpenStack, and the two commands set up for one way to sign in."""

    def __init__(self, server, openstack, with_keystone):
        for name, text in FILES.items():
            server.mortise.write(name, text)
        # Nothing calls this address: the signals here go through the API.
        server.configure('[targets.openstack]\ncallback_url = "http://192.0.2.1:7421"')
        server.configure("[targets.openstack.settings]\nlag_seconds = 1")
        if with_keystone:
            project = f'{{ id = "{openstack.project_id}", target = "openstack" }}'
            server.configure(f'[server.keystone]\nurl = "{openstack.auth_url}"')
            server.configure(f"projects.lab = {project}")
        server.start(local=False)
        token = server.admin.issue("client", "deployer").token
        self.api = Heat(server, token, openstack.project_id if with_keystone else "openstack")
        url = self.api.url
        if with_keystone:
            openstack.add_to_catalogue("orchestration", f"{server.url}/heat/v1/%(project_id)s")
            heat = unified = openstack.env
        else:
            heat = {"OS_NO_CLIENT_AUTH": "1", "HEAT_URL": url, "OS_AUTH_TOKEN": token}
            unified = {"OS_AUTH_TYPE": "admin_token", "OS_ENDPOINT": url, "OS_TOKEN": token}
        self.heat = Command("heat", server.mortise.folder, heat)
        self.openstack = Command("openstack", server.mortise.folder, unified)


@pytest.fixture(params=["mortise-token", "keystone"])
def scene(request, new_server, openstack):
    return Scene(new_server, openstack, request.param == "keystone")


def has_row(result, *cells):
    return re.search(r"\s*\|.*".join(map(re.escape, cells)), result.stdout)


def servers(openstack):
    return [each["id"] for each in openstack.api("compute", "GET", "/servers")["servers"]]


def test_the_heat_command_takes_a_stack_through_its_life(scene, openstack):
    heat, source = scene.heat, ("--template-file", "host.template")
    assert "Word" in heat("template-validate", *source).json()["Parameters"]
    assert "`Size`" in heat("stack-create", "web", *source, "-P", "Word=a", status=1).stderr
    heat("stack-create", "web", *source, "--parameters=Word=one;Size=m1.tiny")
    stack = f"/stacks/{scene.api.settle('/stacks/web', 'CREATE_COMPLETE')['id']}"
    assert has_row(heat("stack-list"), "web", "CREATE_COMPLETE")
    assert has_row(heat("stack-show", "web"), "stack_status", "CREATE_COMPLETE")
    assert has_row(heat("event-list", "web"), "Host", "CREATE_COMPLETE")
    [server] = servers(openstack)
    assert heat("output-show", "web", "Host").stdout.strip() == server
    assert has_row(heat("resource-list", "web"), "Host", server, "AWS::EC2::Instance")
    assert heat("template-show", "web").json() == json.loads(FILES["host.template"])

    heat("stack-update", "web", *source, "--parameters=Word=two;Size=m1.tiny")
    scene.api.settle(stack, "UPDATE_COMPLETE")
    assert heat("output-show", "web", "Word").stdout.strip() == "two"
    heat("stack-update", "web", "--existing", "-P", "Word=three")
    scene.api.settle(stack, "UPDATE_COMPLETE")
    assert heat("output-show", "web", "Word").stdout.strip() == "three"
    assert servers(openstack) == [server]

    heat("stack-delete", "web")
    scene.api.settle(stack, "DELETE_COMPLETE")
    assert servers(openstack) == []
    assert "Stack not found: web" in heat("stack-show", "web", status=1).stderr


def test_the_openstack_command_takes_a_stack_through_its_life(scene, openstack):
    command = scene.openstack
    source = ("-t", "site/web.yaml", "-e", "env.yaml", "--parameter", "title=One;flavor=m1.tiny")
    assert "OS::Nova::Server" in command("stack", "create", "web", *source, "--dry-run").stdout
    created = command("stack", "create", "web", *source, "--tags", "a,b", "--wait")
    assert "[web.server]: CREATE_COMPLETE" in created.stdout
    [listed] = command.json("stack", "list")
    assert (listed["Stack Name"], listed["Stack Status"]) == ("web", "CREATE_COMPLETE")
    assert command.json("stack", "show", "web")["parameters"]["title"] == "One"
    assert command.json("stack", "output", "show", "web", "page")["output_value"] == "<h1>One</h1>"
    shown = command.json("stack", "resource", "show", "web", "server")
    assert [shown["physical_resource_id"]] == servers(openstack)
    nested = command.json("stack", "resource", "list", "web", "--nested-depth", "2")
    assert {each["resource_name"] for each in nested} == {"page", "page.text", "server"}
    events = command.json("stack", "event", "list", "web", "--resource", "server")
    event = command.json("stack", "event", "show", "web", "server", events[-1]["id"])
    assert event["resource_status"] == "CREATE_COMPLETE"

    change = ("stack", "update", "web", "--existing", "--parameter", "title=Two")
    assert "page.text" in command(*change, "--dry-run").stdout
    assert "[web]: UPDATE_COMPLETE" in command(*change, "--wait").stdout
    assert scene.api.output(f"/stacks/web/{listed['ID']}", "page") == "<h1>Two</h1>"
    assert "[web]: UPDATE_COMPLETE" in command("stack", "update", "web", *source, "--wait").stdout

    command("stack", "delete", "web", "--yes", "--wait")
    assert command.json("stack", "list") == servers(openstack) == []


def test_the_commands_signal_and_report_a_failure(new_server, openstack):
    scene = Scene(new_server, openstack, with_keystone=False)
    command = scene.openstack
    command("stack", "create", "w", "-t", "waiting.json")
    scene.api.await_resource("/stacks/w", "Wait", "IN_PROGRESS")
    command("stack", "resource", "signal", "w", "Handle")
    waited = scene.api.settle("/stacks/w", "CREATE_COMPLETE")["id"]

    source = ("-t", "host.template", "--parameter", "Word=a;Size=m1.impossible")
    assert "No valid host" in command("stack", "create", "f", *source, "--wait", status=1).stdout
    assert "f.Host:" in command("stack", "failures", "list", "f").stdout
    command("stack", "delete", waited, "f", "--yes", "--wait")
    assert scene.api.names() == servers(openstack) == []
