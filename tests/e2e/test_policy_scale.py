"""Scaling by hand, by a metric and by a signed message."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from conftest import REPOSITORY
from testbed.policies import QUICK, Watched
from testbed.resources import instance, ref, script, value

pytest_plugins = ["testbed.server_fixtures"]

SECRET = "whsec_c2l4dGVlbi1vci1tb3JlLWJ5dGVzLWhlcmU="


@pytest.fixture
def shop(shop):
    shop.inputs = {
        "workers": {"type": "integer", "default": 1},
        "hook": {"type": "string", "secret": True, "default": SECRET},
    }
    shop.resources = {"worker": value(ref("index"), count=ref("inputs.workers"))}
    shop.policies = {"grow": {"scale": "workers", "min": 1, "max": 3, **QUICK}}
    return shop


def workers(shop):
    return sum(name.startswith("worker[") for name in shop.states())


def test_by_hand_it_keeps_its_bounds_and_its_size_outlasts_up(shop):
    shop.up()
    assert shop.run("scale", "--to", "2").planned == {"worker[1]": "create"}
    assert shop.run("scale", "grow", "--by", "5").planned == {"worker[2]": "create"}
    assert "from 1 to 3" in shop.mortise("scale", "shop", "--to", "4", "--yes", status=1).stderr
    assert shop.up().planned == {}
    assert workers(shop) == 3
    assert shop.up("-i", "workers=2").planned == {"worker[2]": "delete"}
    assert shop.run("scale", "--by", "-1").planned == {"worker[1]": "delete"}


def test_a_plugins_metric_scales_it_to_its_bound_and_back(shop, server):
    figures = shop.mortise.write("figures", "queue=50")
    queue = script(start="true", metrics=f"cat '{figures}'")
    shop.resources |= {"host": instance(), "broker": queue}
    shop.policies["grow"] |= {"metric": "queue", "of": "broker", "above": 10, "below": 2}
    shop.up()
    watched = Watched(server)
    held = watched.decides("hold", "at its `max` of 3")
    assert "averages 50.0, and was above 10" in held["evidence"][0]["seen"]
    assert workers(shop) == 3

    figures.write_text("queue=0")
    watched.outcome(watched.decides("act", "from 2 to 1"))
    watched.looks(3)
    assert [deed[-6:] for deed in watched.deeds] == ["1 to 2", "2 to 3", "3 to 2", "2 to 1"]


def send(server, id, status=200, secret=SECRET, age=0, policy="grow", **body):
    text, at = json.dumps(body), datetime.now(UTC) - timedelta(seconds=age)
    headers = {
        "webhook-id": id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret).sign(id, at, text),
    }
    path = f"/v1/deployments/shop/policies/{policy}/trigger"
    return server.stranger.call("POST", path, status, data=text, headers=headers)


def test_a_signed_message_scales_it_once_and_no_other_does(shop, server):
    shop.policies["grow"] |= {"webhook": ref("inputs.hook"), "cooldown": "1h"}
    shop.up()
    forged = send(server, "a", 403, secret="whsec_" + "A" * 32, by=1)
    assert forged["detail"] == send(server, "a", 403, policy="other", by=1)["detail"]
    assert "five minutes" in send(server, "a", 403, age=600, by=1)["detail"]
    send(server, "big", 422, to=9)

    watched, answer = Watched(server), send(server, "a", by=1)
    assert (answer["verdict"], answer["run"]) == ("act", 2)
    assert watched.outcome(answer)["policy"] == "grow"
    assert send(server, "a", by=1) == answer
    assert "cooling down" in send(server, "b", by=1)["reason"]
    assert workers(shop) == 2
    assert SECRET not in json.dumps([watched.status, watched.decisions])


def test_growth_that_fails_is_undone(shop, server):
    worker = script(env={"N": ref("index")}, start='test "$N" = 0')
    shop.resources = {"host": instance(), "worker": worker | {"count": ref("inputs.workers")}}
    shop.policies["grow"]["webhook"] = ref("inputs.hook")
    shop.up()
    watched = Watched(server)
    failed = watched.outcome(send(server, "a", to=2))
    assert failed["status"] == "failed"
    assert watched.outcome({"run": failed["undone_by"]})["status"] == "succeeded"
    assert (workers(shop), watched.status["policies"][0]["size"]) == (1, 1)


def test_cloudifys_policies_are_kept_and_its_group_is_scaled(mortise):
    example = REPOSITORY / "host/formats/tests/formats/cloudify/good/policies.yaml"
    file = mortise.write("shop.yaml", example.read_text().replace("192.0.2.1", "localhost"))
    mortise("up", file, "--name", "shop", "--yes")
    policies = mortise.json("status", "shop")["policies"]
    assert [(it["kind"], it["size"]) for it in policies] == [
        ("scale", 3),
        ("heal", None),
        ("scale", 2),
    ]
    changes = mortise.json("scale", "shop", "scale_spare", "--by", "1", "--yes")["plan"]["changes"]
    assert [(it["resource"], it["action"]) for it in changes] == [("spare[3]", "create")]
