"""The Heat API with tokens that Keystone issued."""

import pytest

from testbed.heat import GREETING, Heat
from testbed.openstack.backend import only_stand_in
from testbed.openstack.project import Project, password_env
from testbed.openstack.session import Session
from testbed.server import Api

pytest_plugins = ["testbed.server_fixtures"]


def serve(server, openstack, cache_seconds=60, **projects):
    server.configure(f'[server.keystone]\nurl = "{openstack.auth_url}"')
    server.configure(f"cache_seconds = {cache_seconds}")
    for name, project in projects.items():
        server.configure(f'projects.{name} = {{ id = "{project.id}", target = "openstack" }}')
    return server.start(local=False)


def reader_of(project, auth_url):
    admin, name = project.admin, f"{project.name}-reader"
    fields = {"name": name, "domain_id": "default", "password": project.password}
    user = admin.make("identity", "/users", "user", **fields)["id"]
    [role] = admin.all("identity", "/roles?name=reader")
    admin.api("identity", "PUT", f"/projects/{project.id}/users/{user}/roles/{role['id']}")
    return Session(password_env(auth_url, project.name, project.password) | {"OS_USERNAME": name})


def checks(openstack):
    return sum(call.action == "GET /auth/tokens" for call in openstack.log)


def test_a_project_has_its_own_stacks_and_its_users_their_roles(new_server, openstack):
    red, blue = openstack.project, Project(openstack.auth_url)
    server = serve(new_server, openstack, red=red, blue=blue)
    ours, theirs = Heat(server, red.user.token, red.id), Heat(server, blue.user.token, blue.id)
    stack = ours.create("hi", GREETING, parameters={"who": "Red"})
    shown = ours.settle(stack, "CREATE_COMPLETE")
    assert (shown["stack_owner"], shown["deployment"]) == (red.name, "red-hi")

    assert theirs.names(show_deleted=True) == []
    for path in (stack, "/stacks/hi", "/stacks/red-hi", f"/stacks/{shown['id']}"):
        theirs.get(path, 404)
        theirs.call("DELETE", path, 404)
    theirs.get("/stacks", 403, global_tenant=True)
    for project in (red.id, "openstack"):
        Heat(server, blue.user.token, project).get("/stacks", 403)
    same_name = theirs.create("hi", GREETING, parameters={"who": "Blue"})
    theirs.settle(same_name, "CREATE_COMPLETE")
    assert ours.output(stack, "line") == "Hello, Red"
    assert theirs.output(same_name, "line") == "Hello, Blue"

    elsewhere = {"mortise": 1, "resources": {"a": {"type": "address", "target": "aws"}}}
    assert "may not use the target `aws`" in ours.create("far", elsewhere, 400)["message"]
    Api(server, red.user.token).get("/v1/deployments", 401)
    reader = Heat(server, reader_of(red, openstack.auth_url).token, red.id)
    assert reader.output(stack, "password") == "(secret)"
    reader.call("DELETE", stack, 403)
    # Keystone's administrator is in a project that the settings do not list.
    unlisted = Heat(server, red.admin.token, red.id).get("/stacks", 403)
    assert "[server.keystone.projects]" in unlisted["message"]

    assert Heat(server, server.admin.token, red.id).names() == ["hi"]
    audit = server.admin.get("/v1/audit")["items"]
    creators = [it["who"] for it in audit if (it["action"], it["status"]) == ("createStack", 201)]
    assert creators == [f"keystone.{each.user_id}" for each in (blue, red)]


@pytest.mark.full
def test_a_revoked_or_invented_token_is_refused(new_server, openstack):
    server = serve(new_server, openstack, cache_seconds=0, red=openstack.project)
    heat = Heat(server, openstack.client().token, openstack.project_id)
    assert heat.names() == []
    subject = {"x-subject-token": heat.token}
    assert openstack.project.admin.request("identity", "DELETE", "/auth/tokens", headers=subject).ok
    heat.get("/stacks", 401)
    Heat(server, "gAAAAABinvented", openstack.project_id).get("/stacks", 401)
    assert heat.token not in server.process.output


@pytest.mark.full
@only_stand_in
def test_keystone_is_asked_once_never_about_our_tokens_and_may_fail(new_server, openstack):
    server = serve(new_server, openstack, red=openstack.project)
    Heat(server, "mortise_admin_" + "0" * 64, openstack.project_id).get("/stacks", 401)
    assert checks(openstack) == 0
    heat = Heat(server, openstack.project.user.token, openstack.project_id)
    openstack.fail("GET /auth/tokens", "Broken", status=500)
    assert "Keystone could not be asked" in heat.get("/stacks", 503)["message"]
    assert heat.names() == heat.names() == []
    assert checks(openstack) == 2


@pytest.mark.full
@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ('url = "keystone:5000"\nprojects = {}', "Keystone's address"),
        ('url = "https://k.invalid"', "`projects`"),
        ('url = "https://k.invalid"\nprojects.a-b = { id = "1", target = "aws" }', "letters"),
    ],
)
def test_a_mistake_in_the_settings_is_named(new_server, mortise, settings, told):
    new_server.configure(f"[server.keystone]\n{settings}")
    assert told in mortise("serve", "--listen", "127.0.0.1:0", status=1).output
