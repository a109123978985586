"""Scripts over SSH, on machines that change or go silent."""

import pytest

from testbed.resources import address, firewall, instance, script


@pytest.fixture
def shop(hosted_shop):
    hosted_shop.resources = {
        "rules": firewall(22),
        "host": instance("rules"),
        "app": script(start="sleep 600 &", stop="true"),
    }
    return hosted_shop


def test_a_child_with_no_redirection_outlives_its_step(shop, machines):
    shop.resources["root"] = script(create='echo "who=$(id -un) $WORD" >>"$MORTISE_OUTPUTS"')
    shop.resources["root"]["with"] |= {"sudo": True, "env": {"WORD": "$(kept)"}}
    shop.up()
    made = shop.made()
    assert "sleep 600" in machines[made["host"]["id"]].processes()
    assert made["root"]["outputs"] == {"who": "root $(kept)"}


def test_a_script_is_followed_when_an_address_moves_its_machine(shop, cloud):
    once = 'echo >>runs; sleep 1; echo "runs=$(wc -l <runs)" >>"$MORTISE_OUTPUTS"'
    shop.resources |= {"ip": address("host") | {"after": "app"}, "slow": script(create=once)}
    shop.up()
    made = shop.made()
    assert made["slow"]["outputs"] == {"runs": "1"}
    assert made["host"]["public_ip"] == made["ip"]["address"]
    del shop.resources["ip"]
    shop.resources["app"]["with"]["env"] = {"V": 2}
    assert "did not finish the login" not in str(shop.up().events)
    shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_a_new_host_key_is_accepted_only_from_a_machine_that_was_replaced(shop, machines):
    shop.resources["ip"] = address("host")
    shop.resources["app"]["after"] = "ip"
    shop.up()
    where = shop.made()["ip"]["address"]
    old_key = machines[where].host_key()
    shop.resources["host"] = instance("rules", image="ubuntu-24.04")
    shop.up()
    assert machines[where].host_key() != old_key

    machines[where].change_host_key()
    shop.resources["app"]["with"]["env"] = {"V": 2}
    [error] = shop.failing_up().errors
    assert "host key" in error["message"]
    shop.down()


def test_down_goes_past_a_machine_that_no_longer_answers(shop, cloud, machines):
    shop.resources["second"] = script(stop="true", delete="true") | {"after": "app"}
    shop.up()
    machines[shop.made()["host"]["id"]].stop_answering()
    shop.down()
    assert cloud.census().counts == (0, 0, 0)


def test_up_starts_a_machine_that_was_stopped_and_what_was_on_it(shop, cloud, machines):
    shop.up()
    id = shop.made()["host"]["id"]
    cloud.ec2.stop_instances(InstanceIds=[id])
    run = shop.up()
    assert run.planned == {"host": "restart", "app": "restart"}
    assert "stop" not in {each["step"] for each in run.of_kind("waiting")}
    assert "sleep 600" in machines[id].processes()


@pytest.mark.full
def test_an_ssh_port_closed_to_this_computer_is_named_and_opening_it_is_enough(shop):
    shop.resources["rules"]["with"]["ingress"] = [{"port": 22, "cidr": "203.0.113.0/24"}]
    shop.resources["app"]["timeout"] = "6s"
    run = shop.failing_up()
    assert "`host`" in run.of_kind("waiting")[-1]["why"]
    assert "firewall" in f"{run.errors[0]['message']} {run.errors[0]['help']}"
    shop.resources["rules"] = firewall(22)
    shop.up()


def test_a_script_on_a_machine_that_is_switched_off_fails_at_once(shop):
    shop.resources["host"] = instance("rules", running=False)
    [error] = shop.failing_up().errors
    assert "`host` is switched off" in error["message"]
    shop.down()
