"""The test bed itself, shown with boto3 and OpenSSH alone."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from testbed.ec2 import images
from testbed.isolation import require_isolation
from testbed.product import Mortise
from testbed.waiting import wait_for

LISTENER = """
import socket, sys, threading
def echo(peer):
    while data := peer.recv(99):
        peer.sendall(data)
server = socket.create_server(("", int(sys.argv[1])))
while True:
    threading.Thread(target=echo, args=server.accept()[:1]).start()
"""


@contextmanager
def refused(code):
    with pytest.raises(ClientError) as caught:
        yield
    assert caught.value.response["Error"]["Code"] == code


def launch(ec2, **params):
    params = {"ImageId": images.DEBIAN, "InstanceType": "t3.small", **params}
    return ec2.run_instances(MinCount=1, MaxCount=1, **params)["Instances"][0]["InstanceId"]


def describe(ec2, instance):
    return ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]


def state(ec2, instance):
    return describe(ec2, instance)["State"]["Name"]


def reach(ec2, instance, wanted):
    wait_for(lambda: state(ec2, instance) == wanted, f"{instance} to be {wanted}")


def rule(port, group=None):
    peer = (
        {"UserIdGroupPairs": [{"GroupId": group}]}
        if group
        else {"IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    )
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **peer}


def make_group(ec2, name, *rules):
    group = ec2.create_security_group(GroupName=name, Description=name)["GroupId"]
    if rules:
        ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=list(rules))
    return group


def boot(cloud, machines, group, **params):
    return machines[
        launch(cloud.ec2, KeyName=machines.key_name, SecurityGroupIds=[group], **params)
    ]


def listen(machine, port):
    machine.run(f"python3 -c '{LISTENER}' {port} >/dev/null 2>&1 &")
    wait_for(lambda: f":{port} " in machine.run("ss -ltn").stdout, "the listener")


def answers(address, port):
    try:
        socket.create_connection((address, port), timeout=0.3).close()
    except OSError:
        return False
    return True


def answers_from(machine, address, port):
    script = f"timeout 0.7 bash -c ': </dev/tcp/{address}/{port}'"
    return machine.run(script, status=None).status == 0


def test_a_client_token_launches_once(cloud):
    ec2 = cloud.client()
    first = launch(ec2, ClientToken="one")
    assert launch(ec2, ClientToken="one") == first
    with refused("IdempotentParameterMismatch"):
        launch(ec2, ClientToken="one", InstanceType="t3.large")
    assert cloud.census().ids == {first}
    assert cloud.calls == {"RunInstances": 3}

    ec2.terminate_instances(InstanceIds=[first])
    assert launch(ec2, ClientToken="one") == first
    assert cloud.census().counts == (0, 0, 0)


def test_the_census_finds_duplicates_and_orphans(cloud):
    cloud.behaviour.honour_client_tokens = False
    tagged = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "web"}]}]
    twins = [launch(cloud.client(), ClientToken="one", TagSpecifications=tagged) for _ in "ab"]
    address = cloud.ec2.allocate_address()["AllocationId"]
    group = make_group(cloud.ec2, "web")
    census = cloud.census()
    assert census.counts == (2, 1, 1)
    assert census.duplicates() == census.duplicates("Name") == [sorted(twins)]
    assert census.orphans(f"{twins[0]} {group}") == {twins[1], address}


def test_a_new_resource_is_not_found_for_a_while(cloud):
    cloud.behaviour.lag = 1
    ec2 = cloud.client()
    instance = launch(ec2)
    with refused("InvalidInstanceID.NotFound"):
        describe(ec2, instance)
    assert ec2.describe_instances()["Reservations"] == []
    with refused("InvalidGroup.NotFound"):
        make_group(ec2, "web", rule(22))
    assert instance in cloud.census().ids
    wait_for(lambda: ec2.describe_instances()["Reservations"], "the instance to show")
    assert describe(ec2, instance)["InstanceId"] == instance


def test_a_throttled_call_does_nothing(cloud):
    ec2 = cloud.client()
    cloud.throttle("AllocateAddress", times=2, skip=1)
    ec2.allocate_address()
    for _ in range(2):
        with refused("RequestLimitExceeded"):
            ec2.allocate_address()
    ec2.allocate_address()
    assert cloud.census().counts == (0, 0, 2)


def test_a_group_is_held_until_its_instance_has_terminated(cloud):
    cloud.behaviour.shutting_down = 1
    ec2 = cloud.client()
    group = make_group(ec2, "web")
    instance = launch(ec2, SecurityGroupIds=[group])
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=group)
    for _ in range(2):
        ec2.terminate_instances(InstanceIds=[instance])
    assert state(ec2, instance) == "shutting-down"
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=group)
    reach(ec2, instance, "terminated")
    ec2.terminate_instances(InstanceIds=[instance])
    ec2.delete_security_group(GroupId=group)
    assert cloud.census().counts == (0, 0, 0)


def test_a_group_is_held_by_the_rule_of_another_but_not_by_its_own(cloud):
    ec2 = cloud.client()
    web = make_group(ec2, "web")
    ec2.authorize_security_group_ingress(GroupId=web, IpPermissions=[rule(80, web)])
    db = make_group(ec2, "db", rule(5432, web))
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=web)
    ec2.delete_security_group(GroupId=db)
    ec2.delete_security_group(GroupId=web)


def test_only_a_stopped_instance_is_resized(cloud):
    cloud.behaviour.stopping = 0.7
    ec2 = cloud.client()
    instance = launch(ec2)
    resize = {"InstanceId": instance, "InstanceType": {"Value": "t3.large"}}
    reach(ec2, instance, "running")
    with refused("IncorrectInstanceState"):
        ec2.modify_instance_attribute(**resize)
    ec2.stop_instances(InstanceIds=[instance])
    with refused("IncorrectInstanceState"):
        ec2.start_instances(InstanceIds=[instance])
    reach(ec2, instance, "stopped")
    ec2.modify_instance_attribute(**resize)
    assert describe(ec2, instance)["InstanceType"] == "t3.large"


def test_an_address_outlasts_a_stop_and_is_freed_by_termination(cloud):
    cloud.behaviour.pending = cloud.behaviour.stopping = 0
    ec2 = cloud.client()
    instance, address = launch(ec2), ec2.allocate_address()
    ec2.associate_address(InstanceId=instance, AllocationId=address["AllocationId"])
    ec2.stop_instances(InstanceIds=[instance])
    ec2.start_instances(InstanceIds=[instance])
    assert describe(ec2, instance)["PublicIpAddress"] == address["PublicIp"]
    with refused("InvalidIPAddress.InUse"):
        ec2.release_address(AllocationId=address["AllocationId"])
    ec2.terminate_instances(InstanceIds=[instance])
    ec2.release_address(AllocationId=address["AllocationId"])


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({"ImageId": "ami-00000000000000000"}, "InvalidAMIID.NotFound"),
        ({"KeyName": "nobody"}, "InvalidKeyPair.NotFound"),
        ({"UserData": "x" * 16385}, "InvalidParameterValue"),
    ],
)
def test_a_bad_launch_is_refused(cloud, params, code):
    with refused(code):
        launch(cloud.client(), **params)
    assert cloud.census().counts == (0, 0, 0)


def test_lists_come_in_pages(cloud):
    instances = {launch(cloud.ec2) for _ in range(3)}
    cloud.behaviour.page_size = 2
    cloud.behaviour.empty_first_page = True
    paginate = cloud.client().get_paginator("describe_instances").paginate
    assert [len(page["Reservations"]) for page in paginate()] == [0, 2, 1]
    assert set(paginate().search("Reservations[].Instances[].InstanceId")) == instances


def test_a_wrong_secret_key_is_refused(cloud):
    ec2 = cloud.client(secret_key="wrong")
    with refused("AuthFailure"):
        ec2.allocate_address()
    assert cloud.census().counts == (0, 0, 0)
    cloud.behaviour.verify_signatures = False
    assert ec2.allocate_address()["PublicIp"]


def test_a_held_reply_follows_the_act(cloud):
    ec2 = cloud.client()
    with ThreadPoolExecutor() as pool, cloud.hold() as held:
        ec2.describe_addresses()
        reply = pool.submit(ec2.allocate_address)
        assert held.wait().action == "AllocateAddress"
        assert cloud.census().counts == (0, 0, 1)
        assert not reply.done()
        held.release()
        assert reply.result()["AllocationId"] in cloud.census().ids

    cloud.lose_reply("AllocateAddress")
    with pytest.raises(ConnectionClosedError):
        ec2.allocate_address()
    assert cloud.census().counts == (0, 0, 2)


@pytest.mark.parametrize(
    ("owner", "name", "oldest_first"),
    [
        ("136693071363", "debian-12-amd64-*", [images.OLDER_DEBIAN, images.DEBIAN]),
        (
            "099720109477",
            "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-*",
            [images.UBUNTU],
        ),
    ],
)
def test_images_are_found_by_owner_and_name(cloud, owner, name, oldest_first):
    filters = [{"Name": "name", "Values": [name]}, {"Name": "state", "Values": ["available"]}]
    found = cloud.client().describe_images(Owners=[owner], Filters=filters)["Images"]
    found.sort(key=lambda image: image["CreationDate"])
    assert [image["ImageId"] for image in found] == oldest_first


def test_an_instance_is_a_machine_of_its_own(cloud, machines):
    group = make_group(cloud.ec2, "ssh", rule(22))
    first = boot(cloud, machines, group)
    second = boot(cloud, machines, group, ImageId=images.UBUNTU)
    reported = describe(cloud.ec2, first.spec.id)

    script = "sudo touch /etc/mine && sudo id -un && hostname -I; sleep 600 >/dev/null 2>&1 &"
    seen = machines.ssh(reported["PublicIpAddress"], script)
    assert seen.output.split() == ["root", reported["PrivateIpAddress"]]
    assert "sleep 600" in first.processes()
    assert "sleep 600" not in second.processes()
    machines.ssh(second.address, "test -e /etc/mine", user="ubuntu", status=1)
    assert first.host_key() != second.host_key()
    assert "done" in first.run("cloud-init status --wait").stdout

    cloud.ec2.terminate_instances(InstanceIds=[first.spec.id])
    assert machines.running == [second]
    assert not answers(reported["PublicIpAddress"], 22)


def test_a_port_is_open_only_while_a_rule_opens_it(cloud, machines):
    group = make_group(cloud.ec2, "web")
    machine = boot(cloud, machines, group)
    assert not answers(machine.address, 22)
    cloud.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule(22)])
    assert answers(machine.address, 22)
    assert not answers(machine.spec.private_ip, 22)
    cloud.ec2.modify_instance_attribute(
        InstanceId=machine.spec.id, Groups=[make_group(cloud.ec2, "other", rule(80))]
    )
    assert not answers(machine.address, 22)
    cloud.ec2.delete_security_group(GroupId=group)


def test_a_group_rule_admits_members_at_the_private_address(cloud, machines):
    web_group = make_group(cloud.ec2, "web")
    db_group = make_group(cloud.ec2, "db", rule(22, web_group))
    web, db = boot(cloud, machines, web_group), boot(cloud, machines, db_group)
    stranger = boot(cloud, machines, db_group)
    assert answers_from(web, db.spec.private_ip, 22)
    assert not answers_from(web, db.spec.public_ip, 22)
    assert not answers_from(stranger, db.spec.private_ip, 22)
    assert not answers(db.address, 22)
    cloud.ec2.authorize_security_group_ingress(GroupId=db_group, IpPermissions=[rule(22)])
    assert answers_from(web, db.spec.public_ip, 22)


def test_a_machine_reaches_the_host_until_egress_is_closed(cloud, machines):
    group = make_group(cloud.ec2, "web")
    machine = boot(cloud, machines, group)
    with socket.create_server((machines.host_address, 0)) as server:
        assert answers_from(machine, *server.getsockname())
        everything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
        cloud.ec2.revoke_security_group_egress(GroupId=group, IpPermissions=[everything])
        assert not answers_from(machine, *server.getsockname())


def test_an_elastic_ip_replaces_the_public_address_and_moves(cloud, machines):
    group = make_group(cloud.ec2, "web", rule(22), rule(7))
    first, second = boot(cloud, machines, group), boot(cloud, machines, group)
    address, launched_with = cloud.ec2.allocate_address(), first.address
    listen(first, 7)

    with socket.create_connection((launched_with, 7), timeout=5) as connection:
        connection.sendall(b"before")
        assert connection.recv(99) == b"before"
        for machine in (first, second):
            cloud.ec2.associate_address(
                AllocationId=address["AllocationId"],
                InstanceId=machine.spec.id,
                AllowReassociation=True,
            )
            holder = machines.ssh(address["PublicIp"], "hostname -I").stdout.strip()
            assert holder == machine.spec.private_ip
        connection.settimeout(0.3)
        connection.sendall(b"after")
        with pytest.raises(TimeoutError):
            connection.recv(99)

    assert not answers(launched_with, 22)
    assert first.address not in (launched_with, address["PublicIp"])
    assert answers(describe(cloud.ec2, first.spec.id)["PublicIpAddress"], 7)


def test_the_address_rules_can_be_relaxed(cloud, machines):
    machines.reach_private = machines.keep_old_addresses = True
    machine = boot(cloud, machines, make_group(cloud.ec2, "ssh", rule(22)))
    launched_with = machine.address
    allocation = cloud.ec2.allocate_address()["AllocationId"]
    cloud.ec2.associate_address(AllocationId=allocation, InstanceId=machine.spec.id)
    assert answers(launched_with, 22)
    assert answers(machine.spec.private_ip, 22)


def test_a_stop_ends_the_processes_and_keeps_the_disk(cloud, machines):
    machine = boot(cloud, machines, make_group(cloud.ec2, "ssh", rule(22)))
    instance, key, address = machine.spec.id, machine.host_key(), machine.address
    machine.run("echo kept >/srv/note; sleep 600 >/dev/null 2>&1 &")
    cloud.ec2.stop_instances(InstanceIds=[instance])
    assert not answers(address, 22)
    reach(cloud.ec2, instance, "stopped")
    cloud.ec2.start_instances(InstanceIds=[instance])

    assert machines.ssh(machines[instance].address, "cat /srv/note").stdout == "kept\n"
    assert machine.address != address
    assert machine.host_key() == key
    assert "sleep 600" not in machine.processes()
    cloud.ec2.reboot_instances(InstanceIds=[instance])
    assert machines[instance].boots == 3


def test_cloud_init_runs_the_user_data(cloud, machines):
    user_data = "#cloud-config\nruncmd:\n  - cloud-init query instance_id >/srv/id\n"
    machine = boot(cloud, machines, make_group(cloud.ec2, "ssh", rule(22)), UserData=user_data)
    key = machine.host_key()
    seen = machines.ssh(machine.address, "sudo cloud-init status --wait --long && cat /srv/id")
    assert "DataSourceNoCloud" in seen.stdout
    assert seen.stdout.endswith(f"{machine.spec.id}\n")
    assert machine.host_key() == key


def test_a_machine_stops_answering_and_comes_back(plain_machines):
    machine = plain_machines.start_plain()
    machine.stop_answering()
    assert not answers(machine.address, 22)
    machine.answer_again()
    assert plain_machines.ssh(machine.address, "id -un").stdout == "admin\n"


def test_sshd_offers_a_changed_host_key(plain_machines):
    machine = plain_machines.start_plain()
    before = machine.host_key()
    machine.change_host_key()
    offered = subprocess.check_output(["ssh-keyscan", "-t", "ed25519", machine.address], text=True)
    assert machine.host_key() in offered
    assert before not in offered


def test_a_plain_machine_takes_a_password(plain_machines, tmp_path):
    machine = plain_machines.start_plain(user="deploy", password="open sesame", key="")
    plain_machines.ssh(machine.address, "true", user="deploy", status=255)
    askpass = tmp_path / "askpass"
    askpass.write_text("#!/bin/sh\necho open sesame\n")
    askpass.chmod(0o755)
    options = ["-Fnone", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    options.append("-oPubkeyAuthentication=no")
    env = {"PATH": os.defpath, "SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
    command = ["ssh", "-n", *options, f"deploy@{machine.address}", "sudo id -un"]
    assert subprocess.check_output(command, env=env, text=True, timeout=30) == "root\n"


def test_the_namespace_has_no_way_out(plain_machines):
    plain_machines.start_plain()
    assert subprocess.check_output(["ip", "route", "show", "default"]) == b""
    # With the bed's own links up, this namespace looks like any other to the guard.
    with pytest.raises(RuntimeError, match=r"scripts/e2e\.sh"):
        require_isolation()


def test_the_runner_reports_and_kills(tmp_path):
    shell = Mortise(Path("/bin/sh"), tmp_path / "home", tmp_path / "cache", tmp_path)
    assert shell.json("-c", 'echo "[\\"$MORTISE_HOME\\", \\"$0\\"]"') == [str(shell.home), "--json"]
    with pytest.raises(AssertionError, match="exited with 3, not 0\noops"):
        shell("-c", "echo oops >&2; exit 3")
    process = shell.spawn("-c", "echo started; exec sleep 600")
    wait_for(lambda: "started" in process.output, "the command to start")
    assert process.kill().status == -9
