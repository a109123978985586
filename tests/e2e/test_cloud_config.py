"""User data from `cloud-config`, run by real cloud-init, and steps that wait for it."""

import base64
import hashlib
import json
import random

import pytest

from testbed.deployment import actions
from testbed.resources import firewall, instance, ref, script
from testbed.waiting import wait_for

# Quotes, a shell's signs, and characters that YAML or cloud-init's MIME code would garble.
AWKWARD = 'it\'s $(é) "日本" 🦀 \u2028\x85\x7f \\n\r\nEND_OF_SCRIPT\n'
BINARY = bytes(range(256))
PASSWORD = "correct horse battery"

BASE = """\
users:
  - default
  - name: app
runcmd:
  - echo first config >>/srv/order
write_files:
  - path: /srv/base
    permissions: 0600
    content: café
"""
TEMPLATE = """\
## template: jinja
#cloud-config
runcmd:
  - echo {{ v1.instance_id }} >>/srv/order
"""
PYTHON = """\
#!/usr/bin/python3
import os
# END_OF_SCRIPT
open("/srv/environment", "wb").write(os.environb[b"TEXT"] + os.environb[b"PASSWORD"])
open("/srv/order", "a").write("second script é\\n")
"""


def cloud_config(*parts, **config):
    return {"type": "cloud-config", "with": {"parts": list(parts), **config}}


def inline(text):
    return {"script": {"inline": f"#!/bin/sh\n{text}\n"}}


def booting(*parts):
    return {
        "rules": firewall(22),
        "boot": cloud_config(*parts),
        "host": instance("rules", user_data=ref("boot.user_data")),
    }


def user_data(cloud, id):
    answer = cloud.ec2.describe_instance_attribute(InstanceId=id, Attribute="userData")
    return base64.b64decode(answer["UserData"]["Value"]).decode()


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "compressed"])
def test_cloud_init_gets_every_part_whole(hosted_shop, mortise, cloud, machines, compressed):
    shop = hosted_shop
    filler = "".join(f"line {number}\n" for number in range(3000 if compressed else 3))
    mortise.write("base.yaml", "\ufeff" + BASE.replace("\n", "\r\n"))
    mortise.write("template.yaml", TEMPLATE)
    mortise.write("first.sh", "\ufeff#!/bin/sh\r\necho first script é >>/srv/order\r\n")
    (mortise.folder / "binary").write_bytes(BINARY)
    shop.inputs = {"password": {"type": "string", "secret": True}}
    shop.outputs = {"user_data": ref("boot.user_data")}
    shop.resources = booting(
        {"cloud_config": "base.yaml"},
        {"script": "first.sh"},
        {"cloud_config": {"runcmd": ["echo second config >>/srv/order"]}},
        {
            "script": {"inline": PYTHON},
            "env": {"TEXT": AWKWARD, "PASSWORD": ref("inputs.password")},
        },
        {"file": {"path": "/srv/new/text", "content": AWKWARD, "mode": 640, "owner": "app:app"}},
        {"file": {"path": "/srv/binary", "source": "binary"}},
        {"file": {"path": "/srv/filler", "content": filler}},
        {"cloud_config": "template.yaml"},
    )
    shop.resources["after"] = script(create="true")
    run = shop.up("-i", f"password={PASSWORD}")

    id = shop.made()["host"]["id"]
    machine, sent = machines[id], user_data(cloud, id)
    assert ("application/x-gzip" in sent) == compressed
    order = ["first script é", "second script é", "first config", "second config", id]
    assert machine.run("cat /srv/order").stdout.splitlines() == order
    for path, content, access in [
        ("base", "café".encode(), "600 root"),
        ("new/text", AWKWARD.encode(), "640 app"),
        ("binary", BINARY, "644 root"),
        ("filler", filler.encode(), "644 root"),
        ("environment", (AWKWARD + PASSWORD).encode(), "644 root"),
    ]:
        seen = machine.run(f"stat -c '%a %U' /srv/{path}; sha256sum </srv/{path}").stdout
        assert seen == f"{access}\n{hashlib.sha256(content).hexdigest()}  -\n", path

    shown = json.dumps([run.report, run.events, shop.ask("status"), shop.ask("outputs")])
    assert PASSWORD not in shown
    assert not [line for line in sent.splitlines() if len(line) == 76 and line in shown]


def test_a_step_does_not_start_until_cloud_init_has_finished(hosted_shop, machines):
    shop = hosted_shop
    held = "touch /srv/held; until [ -e /srv/go ]; do sleep 0.05; done; apt-get install -y hello"
    shop.resources = booting(inline(held))
    gap = "$(($(date +%s%3N) - $(stat -c %.3Y /run/cloud-init/result.json | tr -d .)))"
    shop.resources["app"] = script(create=f'echo "gap={gap}" >>"$MORTISE_OUTPUTS"; hello')
    up = shop.start_up()
    machine = wait_for(lambda: next(iter(machines.running), None), "the machine")
    machine.run("until [ -e /srv/held ]; do sleep 0.05; done")
    wait_for(lambda: "cloud-init is still running" in json.dumps(shop.ask("events")), "a reason")
    assert machine.run("ls -A /home/admin/.mortise", status=None).stdout == ""

    machine.run("touch /srv/go")
    up.wait().expect(0)
    print(f"from cloud-init's end to the script: {shop.made()['app']['outputs']['gap']} ms")


def test_a_failure_of_cloud_init_is_shown_and_can_be_passed_over(hosted_shop, mortise):
    shop = hosted_shop
    mortise.write("setup.sh", '#!/bin/sh\necho "no such database: $PASSWORD" >&2\nexit 3\n')
    shop.inputs = {"password": {"type": "string", "secret": True}}
    given = ("-i", f"password={PASSWORD}")
    shop.resources = booting({"script": "setup.sh", "env": {"PASSWORD": ref("inputs.password")}})
    shop.resources["app"] = script(create="true")
    [error] = shop.failing_up(*given).errors
    assert "cloud-init failed" in error["message"] and "part-000-setup.sh" in error["message"]
    assert "no such database: (secret)" in error["detail"]
    assert "cloud_init: false" in error["help"]

    shop.resources["host"]["login"] = {"cloud_init": False}
    assert shop.up(*given, exactly=False).planned.get("host") != "replace"
    shop.down()


def test_only_new_user_data_replaces_the_instance(aws_shop, mortise, cloud):
    shop = aws_shop
    mortise.write("setup.sh", "#!/bin/sh\necho one\n")
    shop.resources = booting({"script": "setup.sh"})
    shop.up()

    mortise.write("setup.sh", "#!/bin/sh\r\necho one\r\n")
    shop.resources["boot"]["with"]["limit"] = 10_000
    assert shop.up().planned == {"boot": "update"}

    mortise.write("setup.sh", "#!/bin/sh\necho two\n")
    assert actions(shop.plan()) == {"boot": "update", "host": "replace"}
    shop.up()
    expected = base64.b64encode(b"#!/bin/sh\necho two\n").decode()
    assert expected in user_data(cloud, shop.made()["host"]["id"])


def test_check_finds_each_mistake_at_its_line(mortise):
    mortise.write("broken.yaml", "#cloud-config\nruncmd:\n  - a\n b: c\n")
    mortise.write("bare.sh", "echo\n")
    (mortise.folder / "large").write_bytes(random.Random(0).randbytes(20_000))
    blueprint = mortise.write(
        "blueprint.yaml",
        """\
mortise: 1
inputs:
  unknown: { type: string }
resources:
  boot:
    type: cloud-config
    with:
      parts:
        - cloud_config: broken.yaml
        - script: bare.sh
        - file: { path: etc/motd, content: "${{ inputs.unknown }}" }
        - file: { path: /large, source: large }
        - script: { inline: "${{ inputs.unknown }}" }
""",
    )
    found = mortise.json("check", blueprint, status=1)["diagnostics"]
    assert {(each["code"], each["file"].split("/")[-1], each["line"]) for each in found} == {
        ("bad-cloud-config", "broken.yaml", 4),
        ("missing-shebang", "bare.sh", 1),
        ("bad-file", "blueprint.yaml", 11),
        ("user-data-too-large", "blueprint.yaml", 12),
    }


def test_the_plugin_conforms(mortise):
    report = mortise.json("plugin", "test", "cloud-config", "--yes")
    passed = {each["name"] for each in report["types"][0]["checks"] if each["status"] == "passed"}
    assert report["ok"] and {"create", "update"} <= passed
