"""Runs before a cfn tool, in Python 2 or 3, and gives it this machine's copy of the stack."""

import datetime
import errno
import json
import os
import socket
import time

try:
    from urllib.parse import urlsplit
    from urllib.request import Request, urlopen
except ImportError:
    from urllib2 import Request, urlopen
    from urlparse import urlsplit


def load(name):
    with open("/var/lib/heat-cfntools/" + name, "rb") as file:
        return json.loads(file.read().decode("utf-8"))


def metadata(resource):
    stack = load("stack.json")
    return load("cfn-init-data") if resource == stack["resource"] else stack["others"].get(resource)


def await_listener(url):
    """Outlasts a restart of Mortise, which the tools' own retries do not."""
    url = urlsplit(url)
    for _ in range(300):
        try:
            socket.create_connection((url.hostname, url.port or url.scheme), 5).close()
            return
        except EnvironmentError as error:
            if error.errno != errno.ECONNREFUSED:
                return
        time.sleep(1)


class Detail:
    resourceStatus = "CREATE_COMPLETE"
    lastUpdated = datetime.datetime(1970, 1, 1)
    physicalResourceId = None

    def __init__(self, resource, *_, **__):
        self.logicalResourceId, self.metadata = resource, metadata(resource)


def signal(_, resource, stack, sender, status="SUCCESS", **__):
    to = load("stack.json")["signals"].get(resource)
    if not to:
        raise IOError(None, "%s has no CreationPolicy that this machine can signal" % resource)
    sender = load("nova_meta.json")["uuid"] if to["as_instance"] else sender
    reason = "see /var/log/cfn-init.log and cloud-init-output.log on the machine"
    body = json.dumps({"status": status, "id": sender, "reason": reason})
    await_listener(to["url"])
    try:
        urlopen(Request(to["url"], body.encode()), timeout=60).close()
    except EnvironmentError as error:
        raise IOError(None, "could not signal %s: %s" % (resource, error))


def adapt_aws():
    from cfnbootstrap import util
    from cfnbootstrap.cfn_client import CloudFormationClient as Client

    util.get_instance_id = lambda: load("nova_meta.json")["uuid"]
    Client.__init__ = lambda *_, **__: None
    Client.describe_stack_resource = staticmethod(Detail)
    Client.signal_resource = signal


def adapt_heat():
    from heat_cfntools.cfntools import cfn_helper

    ask = cfn_helper.Metadata.remote_metadata

    def remote_metadata(self):
        copy = metadata(self.resource)
        has_key = self.access_key or self.credentials_file
        # With no server set, boto would take the key to AWS.
        if copy is None and has_key and os.path.exists(os.environ["BOTO_CONFIG"]):
            return ask(self)
        return copy or load("cfn-init-data")

    cfn_helper.Metadata.remote_metadata = remote_metadata


with open("/proc/self/cmdline", "rb") as command:
    words = command.read().decode("latin-1").split("\0")
script = next(word for word in words[1:] if not word.startswith("-"))
if os.path.basename(script).startswith("cfn-") and os.path.isfile(script):
    with open(script, "rb") as file:
        source = file.read()
    if b"cfnbootstrap" in source:
        adapt_aws()
    elif b"heat_cfntools" in source:
        adapt_heat()
    for word in words:
        if word.startswith("http") and "/v1/signals/" in word:
            await_listener(word)
