"""`kill -9` at the worst moments: the cloud or the machine has acted, and Mortise has not heard."""

import pytest

from testbed.audit import audit, every_type, made_twice
from testbed.openstack.backend import only_stand_in
from testbed.resources import address, firewall, instance, script
from testbed.waiting import wait_for

CREATING = [
    "CreateSecurityGroup",
    "AuthorizeSecurityGroupIngress",
    "RunInstances",
    "AllocateAddress",
    "AssociateAddress",
]

# Every call that changes something in a life of `every_type`: up, a resize, a replacement, down.
LIFE_ON_AWS = [
    [
        *CREATING,
        "ImportKeyPair",
        "CreateVpc",
        "CreateInternetGateway",
        "AttachInternetGateway",
        "CreateRoute",
        "CreateSubnet",
        "CreateVolume",
        "AttachVolume",
    ],
    ["StopInstances", "ModifyInstanceAttribute", "StartInstances", "ModifyVolume"],
    ["ImportKeyPair", "RunInstances", "DetachVolume", "AttachVolume", "TerminateInstances"],
    [
        "ReleaseAddress",
        "DetachVolume",
        "DeleteVolume",
        "TerminateInstances",
        "DeleteKeyPair",
        "DeleteSecurityGroup",
        "DeleteSubnet",
        "DetachInternetGateway",
        "DeleteInternetGateway",
        "DeleteVpc",
    ],
]
KINDS = ["os-keypairs", "networks", "routers", "subnets", "security-groups", "ports"]
KINDS += ["floatingips", "servers", "volumes"]
ATTACH = "POST /servers/*/os-volume_attachments"
DETACH = "DELETE /servers/*/os-volume_attachments/*"
LIFE_ON_OPENSTACK = [
    [
        *(f"POST /{kind}" for kind in KINDS),
        "PUT /networks/*/tags",
        "PUT /routers/*/add_router_interface",
        "POST /security-group-rules",
        ATTACH,
    ],
    [
        "POST /servers/*/action resize",
        "POST /servers/*/action confirmResize",
        "POST /volumes/*/action os-extend",
    ],
    ["POST /ports", "POST /servers", "PUT /floatingips/*", DETACH, ATTACH, "DELETE /servers/*"],
    [*(f"DELETE /{kind}/*" for kind in KINDS), "PUT /routers/*/remove_router_interface", DETACH],
]


def stack(*ports, **host):
    return {"rules": firewall(22, *ports), "host": instance("rules", **host), "ip": address("host")}


def kill_before_the_reply(shop, cloud, action, *command):
    with cloud.hold(action) as held:
        run = shop.mortise.spawn(*(command or ("up", *shop.source)), "--yes")
        call = held.wait()
        run.kill().expect(-9)
    assert shop.ask("status")["status"] == "interrupted"
    return call


def assert_whole(shop, cloud):
    census = cloud.census()
    assert census.counts == (1, 1, 1)
    assert census.orphans(str(shop.made())) == set()
    assert census.addresses[0]["InstanceId"] == census.instances[0]["InstanceId"]
    assert made_twice(cloud) == []
    assert shop.plan()["changes"] == []


def kill_before_each_reply(shop, cloud, actions, *command):
    """Resumes after each kill, until every one of `actions` has had a call with no reply."""
    waiting = {action: cloud.hold(action) for action in actions}
    while waiting:
        run = shop.mortise.spawn(*command, "--yes")
        wait_for(
            lambda run=run: not run.running or any(each.reached for each in waiting.values()),
            f"one of {list(waiting)}",
            timeout=300,
        )
        result = run.kill()
        assert result.status == -9, f"it ended without {list(waiting)}:\n{result}"
        for action in [action for action, held in waiting.items() if held.reached]:
            waiting.pop(action).drop()
        command = ("resume", shop.name)
    shop.run("resume")


def live_through_kills(shop, cloud, life):
    grown = {"size": "medium", "size_gb": 2}
    for actions, change in zip(life, [{}, grown, grown | {"image": "ubuntu-24.04"}], strict=False):
        shop.resources = every_type(**change)
        kill_before_each_reply(shop, cloud, actions, "up", *shop.source)
        audit(shop, cloud, shop.resources)
    kill_before_each_reply(shop, cloud, life[-1], "down", shop.name)
    audit(shop, cloud, {})


def take_down_after_a_kill(shop, cloud, action):
    shop.resources = every_type()
    kill_before_the_reply(shop, cloud, action)
    assert cloud.census().kinds
    shop.down()
    audit(shop, cloud, {})


@pytest.mark.full
def test_every_type_on_aws_resumes_after_each_call_with_no_reply(aws_shop, cloud):
    cloud.behaviour.lag = 0.5
    live_through_kills(aws_shop, cloud, LIFE_ON_AWS)


@pytest.mark.full
def test_every_type_on_openstack_resumes_after_each_call_with_no_reply(openstack_shop, openstack):
    live_through_kills(openstack_shop, openstack, LIFE_ON_OPENSTACK)


@pytest.mark.full
@pytest.mark.parametrize("action", LIFE_ON_AWS[0])
def test_down_on_aws_deletes_every_type_that_had_no_reply(aws_shop, cloud, action):
    cloud.behaviour.lag = 0.5
    take_down_after_a_kill(aws_shop, cloud, action)


@only_stand_in
@pytest.mark.parametrize(
    "action",
    [
        each if each == "POST /servers" else pytest.param(each, marks=pytest.mark.full)
        for each in LIFE_ON_OPENSTACK[0]
    ],
)
def test_down_on_openstack_deletes_every_type_that_had_no_reply(openstack_shop, openstack, action):
    take_down_after_a_kill(openstack_shop, openstack, action)


@only_stand_in
def test_the_audit_sees_a_twin_on_openstack_even_once_it_is_gone(openstack):
    client, body = openstack.client(), {"name": "twin", "description": "mortise:id=1"}
    for twins in (1, 1, 2):
        assert made_twice(openstack) == []
        for made in [client.make("network", "/networks", "network", **body) for _ in range(twins)]:
            client.api("network", "DELETE", f"/networks/{made['id']}")
    assert made_twice(openstack) == ["network 1"]


@pytest.mark.parametrize("action", CREATING)
def test_resume_adopts_what_a_call_with_no_reply_made(aws_shop, cloud, action):
    cloud.behaviour.lag = 0.5
    aws_shop.resources = stack()
    kill_before_the_reply(aws_shop, cloud, action)
    aws_shop.run("resume")
    assert_whole(aws_shop, cloud)


@pytest.mark.parametrize("action", CREATING)
def test_down_deletes_what_a_call_with_no_reply_made(aws_shop, cloud, action):
    cloud.behaviour.lag = 0.5
    aws_shop.resources = stack()
    kill_before_the_reply(aws_shop, cloud, action)
    assert cloud.census().ids
    aws_shop.down()
    assert cloud.census().counts == (0, 0, 0)
    assert made_twice(cloud) == []


@pytest.mark.parametrize(
    ("action", "change"),
    [
        ("StopInstances", {"size": "large"}),
        ("ModifyInstanceAttribute", {"size": "large"}),
        ("StartInstances", {"size": "large"}),
        ("RunInstances", {"image": "ubuntu-24.04"}),
        ("AssociateAddress", {"image": "ubuntu-24.04"}),
        ("TerminateInstances", {"image": "ubuntu-24.04"}),
    ],
)
def test_resume_finishes_an_update_whose_reply_never_came(aws_shop, cloud, action, change):
    aws_shop.resources = stack()
    aws_shop.up()
    aws_shop.resources = stack(443, **change)
    kill_before_the_reply(aws_shop, cloud, action)
    aws_shop.run("resume")
    assert_whole(aws_shop, cloud)


@pytest.mark.parametrize("action", ["ReleaseAddress", "TerminateInstances", "DeleteSecurityGroup"])
@pytest.mark.parametrize("then", ["resume", "up"])
def test_a_down_whose_reply_never_came_can_be_finished_or_reversed(aws_shop, cloud, action, then):
    aws_shop.resources = stack()
    aws_shop.up()
    kill_before_the_reply(aws_shop, cloud, action, "down", aws_shop.name)
    if then == "resume":
        assert aws_shop.run("resume").report["status"] == "destroyed"
        assert cloud.census().counts == (0, 0, 0)
    else:
        aws_shop.up(exactly=False)
        assert_whole(aws_shop, cloud)


def test_the_audit_sees_the_twin_that_a_lag_past_lag_seconds_lets_through(aws_shop, cloud):
    cloud.behaviour.lag = 3600
    aws_shop.resources = {"ip": address()}
    kill_before_the_reply(aws_shop, cloud, "AllocateAddress")
    kill_before_the_reply(aws_shop, cloud, "AllocateAddress", "resume", aws_shop.name)
    assert len(made_twice(cloud)) == 1
    assert len(cloud.census().duplicates("mortise:name")) == 1


def test_a_life_after_a_crash_and_a_down_has_a_new_client_token(aws_shop, cloud):
    aws_shop.resources = {"host": instance()}
    first = kill_before_the_reply(aws_shop, cloud, "RunInstances")
    [old] = cloud.census().ids
    aws_shop.down()
    cloud.log.clear()
    aws_shop.up()

    [second] = [call for call in cloud.log if call.action == "RunInstances"]
    assert second.params["ClientToken"] != first.params["ClientToken"]
    [new] = cloud.census().ids
    assert new != old


def test_a_cut_off_launch_is_sent_again_as_recorded_though_the_blueprint_changed(aws_shop, cloud):
    aws_shop.resources = {"host": instance(user_data="first")}
    first = kill_before_the_reply(aws_shop, cloud, "RunInstances")
    # As lag would, this hides it from a search by tag, and leaves only the client token to find it.
    cloud.ec2.delete_tags(Resources=list(cloud.census().ids), Tags=[{"Key": "mortise:id"}])
    aws_shop.resources = {"host": instance(user_data="second", size="large")}
    with cloud.hold("RunInstances") as held:
        up = aws_shop.start_up()
        assert held.wait().params == first.params
        held.release()
    up.wait().expect(0)

    [host] = cloud.census().instances
    assert host["InstanceType"] == "t3.large"
    assert aws_shop.plan()["changes"] == []


@pytest.mark.parametrize("ends", ["while nothing watches", "after resume has attached"])
def test_a_script_over_ssh_outlives_a_kill_and_runs_once(hosted_shop, machines, ends):
    shop = hosted_shop
    create = (
        "echo ran >>/tmp/runs; echo waiting as $(id -un)\n"
        "until [ -e /tmp/go ]; do sleep 0.05; done\n"
        'echo answer=42 >>"$MORTISE_OUTPUTS"; touch /tmp/ended\n'
    )
    shop.resources = {
        "rules": firewall(22),
        "host": instance("rules"),
        "app": script(create=create),
    }
    up = shop.start_up()
    wait_for(lambda: "waiting as admin" in up.output, "the script to start", timeout=120)
    up.kill()

    [machine] = machines.running
    if ends == "while nothing watches":
        machine.run("touch /tmp/go; until [ -e /tmp/ended ]; do sleep 0.05; done")
        shop.run("resume")
    else:
        resume = shop.mortise.spawn("resume", shop.name, "--yes")
        wait_for(lambda: "waiting as admin" in resume.output, "resume to attach")
        machine.run("touch /tmp/go")
        resume.wait().expect(0)
    assert machine.run("cat /tmp/runs").stdout == "ran\n"
    assert shop.made()["app"] == {"outputs": {"answer": "42"}}
