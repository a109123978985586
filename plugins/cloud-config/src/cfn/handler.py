"""A part handler for cloud-init: stores the stack's files, and has Python load tools.py."""

import glob
import json
import os

FOLDER = "/var/lib/heat-cfntools/"
LOADER = """
# From Mortise's user data.
with open("/proc/self/cmdline", "rb") as _command:
    if b"cfn-" in _command.read():
        with open("/var/lib/heat-cfntools/tools.py") as _tools:
            exec(_tools.read(), {})
"""


def list_types():
    return ["text/x-cfninitdata"]


def handle_part(cloud, kind, name, content):
    if kind == "__end__":
        # Without this file, cfn-signal asks a metadata service for the ID.
        write(FOLDER + "nova_meta.json", json.dumps({"uuid": cloud.get_instance_id()}), 0o644)
        add_loader()
        os.system("cfn-create-aws-symlinks >/dev/null 2>&1")
    elif kind != "__begin__":
        write(FOLDER + os.path.basename(name), content, 0o644 if name == "tools.py" else 0o600)


def add_loader():
    present = glob.glob("/usr/lib*/python*/os.py") + glob.glob("/usr/local/lib/python*/os.py")
    paths = [os.path.dirname(it) + "/sitecustomize.py" for it in present]
    # For a Python that the user data has yet to install.
    for version in ["2.7"] + ["3." + str(minor) for minor in range(6, 20)]:
        paths.append("/root/.local/lib/python" + version + "/site-packages/usercustomize.py")
    for path in set(map(os.path.realpath, paths)):
        write(path, LOADER, 0o644, os.O_APPEND)


def write(path, content, mode, how=os.O_TRUNC):
    if not os.path.isdir(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | how, mode), "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode("utf-8"))
