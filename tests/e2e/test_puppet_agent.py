"""The types `puppet-agent` and `puppet-node`, with a real Puppet server."""

import json

import pytest

from testbed.waiting import wait_for

pytest_plugins = ["testbed.puppet"]
pytestmark = [pytest.mark.full, pytest.mark.usefixtures("no_cloud_facts")]

INSTALL = r"""
set -e
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq puppetserver >/dev/null
echo '127.0.0.1 puppet' >>/etc/hosts
sed -i 's/-Xms1g -Xmx1g/-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC/' \
    /etc/default/puppetserver
cat >/etc/puppet/puppetserver/conf.d/testbed.conf <<'END'
product: { check-for-updates: false }
jruby-puppet: { max-active-instances: 1 }
END

cat >/etc/puppet/autosign.sh <<'END'
#!/bin/sh
openssl req -noout -text | grep -q 'challengePassword *:open-sesame$'
END
chmod +x /etc/puppet/autosign.sh
printf '[server]\nautosign = /etc/puppet/autosign.sh\n' >>/etc/puppet/puppet.conf

cd /etc/puppet/code
mkdir -p environments/production/manifests environments/staging/modules/motd/manifests
cat >environments/production/manifests/site.pp <<'END'
file { '/role': content => "${trusted['extensions']['pp_role']}" }
END
cat >environments/staging/modules/motd/manifests/init.pp <<'END'
class motd (String $text) {
  file { '/motd': content => "${text} ${facts['tier']} ${trusted['certname']} ${environment}" }
}
END
puppetserver ca setup
"""


def instance():
    firewalls = ["${{ firewall.id }}"]
    return {
        "type": "instance",
        "with": {"image": "debian-12", "size": "small", "firewalls": firewalls},
    }


@pytest.fixture
def site(hosted_shop):
    """A running Puppet server on `master`, and an instance `box` that knows it as `puppet`."""
    start = "puppetserver foreground >/var/log/puppetserver.out 2>&1 &"
    name = "echo '${{ master.private_ip }} puppet' >>/etc/hosts"
    hosted_shop.resources = {
        "firewall": {"type": "firewall", "with": {"ingress": [{"port": 22}, {"port": 8140}]}},
        "master": instance(),
        "box": instance(),
        "server": {
            "type": "script",
            "on": "master",
            "with": {"create": {"inline": INSTALL}, "start": {"inline": start}, "sudo": True},
            "ready": {"command": "sudo puppetserver ca list", "timeout": "10m"},
        },
        "name": {"type": "script", "on": "box", "with": {"create": {"inline": name}, "sudo": True}},
    }
    hosted_shop.start_up().wait(900).expect(0)
    return hosted_shop


@pytest.fixture
def master(site, machines):
    return machines[site.made()["master"]["id"]]


@pytest.fixture
def box(site, machines):
    return machines[site.made()["box"]["id"]]


def certnames(master, state):
    listed = master.run("puppetserver ca list --all --format json").json()
    return {each["name"] for each in listed[state] if each["name"].endswith(".example.test")}


def node(**config):
    config = {"certname": "web.example.test", **config}
    return {"type": "puppet-node", "on": "master", "after": "server", "with": config}


def agent(**config):
    config = {"server": "puppet", **config}
    return {"type": "puppet-agent", "on": "box", "after": "name", "with": config}


def test_an_agent_is_signed_classified_and_cleaned(site, master, box, cloud):
    site.resources |= {
        "node": node(environment="staging", classes={"motd": {"text": "it's"}}),
        "agent": agent(enrolment="${{ node.enrolment }}", facts={"tier": "front"}),
    }
    run = site.up()
    assert box.run("cat /motd").stdout == "it's front web.example.test staging"
    assert certnames(master, "signed") == {"web.example.test"}
    key = box.run("cat $(puppet config print --section agent hostprivkey)").stdout.splitlines()[5]
    assert key not in json.dumps([run.events, site.made()])
    assert master.files_holding(key, "/home", "/etc", "/var/lib/puppet") == []

    site.resources["node"]["with"]["classes"]["motd"]["text"] = "now"
    assert site.up().planned == {"node": "update", "agent": "update"}
    assert box.run("cat /motd").stdout == "now front web.example.test staging"

    box.run("echo edited >/motd")
    [drifted] = site.ask("drift")["resources"]
    assert drifted["properties"][0]["after"][0].startswith("File[/motd]")
    master.run("rm /etc/puppet/code/environments/staging/manifests/*")
    site.up(exactly=False)
    assert box.run("cat /motd").stdout == "now front web.example.test staging"

    # Neither a second claim to the name, nor its removal, touches the first.
    site.resources["rival"] = node()
    [error] = site.failing_up().errors
    assert "has another certificate for `web.example.test`" in error["message"]
    del site.resources["rival"]
    site.up()

    master.run("puppetserver ca clean --certname web.example.test")
    assert site.up(exactly=False).planned == {"node": "create", "agent": "update"}
    assert certnames(master, "signed") == {"web.example.test"}

    # The server is kept, so that it can be asked afterwards.
    for name in ("firewall", "master", "server"):
        site.resources[name]["retain"] = True
    site.up()
    cloud.ec2.terminate_instances(InstanceIds=[site.made()["box"]["id"]])
    wait_for(lambda: not box.powered, "the agent's machine to go")
    site.down()
    assert certnames(master, "signed") == certnames(master, "revoked") == set()
    assert master.run("ls /etc/puppet/code/environments/staging/manifests").stdout == ""


def test_an_agent_asks_a_server_that_others_manage(site, master, box):
    authority = master.run("sha256sum /etc/puppet/puppetserver/ca/ca_crt.pem").stdout.split()[0]
    asking = {"extensions": {"pp_role": "web"}, "challenge_password": "open-sesame"}
    site.resources["agent"] = agent(certname="a.example.test", ca_fingerprint="0" * 64, **asking)
    [error] = site.failing_up().errors
    assert "did not match expected digest" in error["detail"]

    site.resources["agent"]["with"] |= {"ca_fingerprint": authority, "environment": "nowhere"}
    [error] = site.failing_up().errors
    assert "nowhere" in error["message"]
    del site.resources["agent"]["with"]["environment"]
    site.up()
    assert box.run("cat /role").stdout == "web"

    site.resources["agent"] = agent(certname="b.example.test", extensions={"pp_role": "db"})
    waiting = site.start_up()
    wait_for(lambda: "fingerprint is" in waiting.output, "the request", timeout=180)
    [request] = master.run("puppetserver ca list --format json").json()["requested"]
    assert request["fingerprints"]["SHA256"] in waiting.output
    master.run("puppetserver ca sign --certname b.example.test")
    assert "ca clean --certname a.example.test" in waiting.wait().expect(0).output
    assert box.run("cat /role").stdout == "db"

    del site.resources["agent"]
    site.up()
    box.run("grep -r example.test /etc/puppet", status=1)
    assert box.run("find /etc/puppet /var/lib/puppet -name '*.pem'").stdout == ""
