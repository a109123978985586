"""Mortise reads an inventory as the real `ansible-inventory` does."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from testbed.resources import script

REPOSITORY = Path(__file__).parents[2]
CASES = REPOSITORY / "host/formats/tests/formats/inventories"
CORPUS = REPOSITORY.parent / "shared/corpus/inventory"
SEED = int(os.environ.get("MORTISE_SEED", "1"))


def ansible_reads(mortise, *sources):
    """What `ansible-inventory --list` prints, or None if it cannot read a source."""
    # It reads `group_vars` in the working directory too, so it runs in an empty one.
    folder = mortise.folder.parent / "ansible"
    folder.mkdir(exist_ok=True)
    settings = {"ANSIBLE_HOME": str(folder), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1"}
    done = subprocess.run(
        ["ansible-inventory", "--list", *(f"--inventory={source}" for source in sources)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **settings},
        input="",
        capture_output=True,
        text=True,
    )
    if "Completely failed to parse" in " ".join(done.stderr.split()):
        return None
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, object_hook=lambda map: map.get("__ansible_unsafe", map))


def assert_same(mortise, *sources):
    """Both give the same, or both refuse. Returns what they give."""
    expected = ansible_reads(mortise, *sources)
    flags = [f"--from={source}" for source in sources]
    result = mortise("inventory", *flags, "--reveal", status=1 if expected is None else 0)
    if expected is not None:
        # As text, since Python holds 1, 1.0 and True to be equal.
        ours, theirs = (
            json.dumps(it, indent=1, sort_keys=True) for it in (result.json(), expected)
        )
        assert ours.splitlines() == theirs.splitlines()
    return expected


@pytest.mark.parametrize("case", sorted((CASES / "good").iterdir()), ids=lambda case: case.name)
def test_a_tricky_inventory_gives_what_ansible_gives(mortise, case):
    assert assert_same(mortise, case)["_meta"]["hostvars"]


if CORPUS.is_dir():

    @pytest.mark.parametrize("file", sorted(CORPUS.iterdir()), ids=lambda file: file.name)
    def test_a_public_inventory_gives_what_ansible_gives(mortise, file):
        assert_same(mortise, file)


def test_both_refuse_a_child_that_is_never_defined(mortise):
    hosts = mortise.write("hosts", "[site:children]\nweb\n")
    assert assert_same(mortise, hosts) is None
    [error] = mortise.json("inventory", "--from", "hosts", status=1)["diagnostics"]
    assert (error["code"], error["file"], error["line"]) == ("unknown-group", str(hosts), 2)


def test_later_sources_add_to_earlier_ones_and_their_files_win(mortise):
    first = mortise.write("a/hosts", "[web]\nweb1 x=a\n[site:children]\nweb\n")
    second = mortise.write("b/hosts.yml", "web: {hosts: {web1: {x: b}, web2: }}\n")
    mortise.write("a/group_vars/web", "y: a\n")
    mortise.write("b/group_vars/site", "y: b\n")
    mortise.write("a/host_vars/listed", "z: a\n")
    hosts = assert_same(mortise, first, "listed:2222,web2,[::1]:22", second)["_meta"]["hostvars"]
    assert hosts["web1"] == {"x": "b", "y": "b"}


class Generator:
    """Inventories in which groups share children, hosts and the names of their variables."""

    PYTHON = (
        *("0", "1", "7", "10", "_", ".", "e", "-", "0x", "0o", "f", "True", "None", "yes", "é"),
        *(",", " ", "#", "=", ":", "[", "]", "(", ")", "'a'", '"b"', "'", "r", "\\", r"'\n\7\q'"),
        *("[1, 'x']", "{'k': 1.50}", "(2,)"),
    )
    YAML = (
        *("0", "1", "7", "9", "59", "_", ".", ".5", "e+1", "+", "0x", "0b", ":3", "F"),
        *("yes", "Off", "null", "~"),
    )

    def __init__(self, seed):
        self.random = random.Random(seed)

    def text(self, pieces):
        return "".join(self.random.choices(pieces, k=self.random.randint(1, 4)))

    def names(self):
        return self.random.sample("uvwxyz", self.random.randint(0, 3))

    def pattern(self, prefix):
        ending = self.random.choice(["1", "2", "3", "[1:3]", "[01:05:2]", "-[a:b]", "[1:2].[y:A]"])
        return f"{prefix}h{ending}{self.random.choice(['', '', ':2201', ':2202'])}"

    def groups(self, prefix):
        """Each with its hosts, its children and its priority. The order of names is no guide."""
        names = [f"{prefix}g{n}" for n in self.random.sample(range(20), 6)]
        groups = [
            (
                name,
                [self.pattern(prefix) for _ in range(self.random.randint(0, 2))],
                [child for child in names[at + 1 :] if self.random.random() < 0.3],
                self.random.choice([None, None, 0, 2]),
            )
            for at, name in enumerate(names)
        ]
        groups.append((self.random.choice(["all", "ungrouped"]), [self.pattern(prefix)], [], None))
        return self.random.sample(groups, len(groups))

    def ini(self, prefix):
        sections = []
        for name, hosts, children, priority in self.groups(prefix):
            lines = [" ".join([host, *map(self.on_host_line, self.names())]) for host in hosts]
            variables = [f"{key}={self.text(self.PYTHON)}" for key in self.names()]
            variables += [f"ansible_group_priority={priority}"] * (priority is not None)
            sections += [
                [f"[{name}]", *lines],
                [f"[{name}:children]", *children],
                [f"[{name}:vars]", *variables],
            ]
        self.random.shuffle(sections)
        return "".join(f"{line}\n" for section in sections for line in section)

    def on_host_line(self, key):
        text = self.text(self.PYTHON)
        return self.random.choice(
            [
                f"{key}='" + text.replace("'", "'\\''") + "'",
                f'{key}="' + text.replace("\\", "\\\\").replace('"', '\\"') + '"',
                f"{key}=" + "".join(f"\\{it}" if it in " '\"\\" else it for it in text) + "''",
            ]
        )

    def yaml(self, prefix):
        lines = []
        for name, hosts, children, priority in self.groups(prefix):
            lines += [f"{name}:", "  children:", *(f"    {child}:" for child in children)]
            lines += ["  vars:", *self.variables("    ")]
            lines += [f"    ansible_group_priority: {priority}"] * (priority is not None)
            lines.append("  hosts:")
            for host in dict.fromkeys(hosts):
                lines += [f"    {host}:", *self.variables("      ")]
        return "\n".join(lines)

    def variables(self, indent=""):
        texts = {key: self.text(self.YAML) for key in self.names()}
        # PyYAML takes these for numbers, and then fails on them.
        sound = {k: v for k, v in texts.items() if v.strip("+_") not in ("0x", "0b")}
        return [f"{indent}{key}: {text}" for key, text in sound.items()]


@pytest.mark.parametrize(
    "seed",
    [SEED, SEED + 1, *(pytest.param(SEED + n, marks=pytest.mark.full) for n in range(2, 30))],
)
def test_generated_inventories_give_what_ansible_gives(mortise, seed):
    """Ansible is slow to start, so it reads a folder of many at once."""
    generator = Generator(seed)
    for number in range(40):
        prefix = f"n{number}"
        mortise.write(f"all/{prefix}", (generator.ini, generator.yaml)[number % 2](prefix))
        for owner in (f"group_vars/{prefix}g{number % 20}", f"host_vars/{prefix}h1"):
            ending = generator.random.choice(["", ".yml", ".yaml", "/main.yml"])
            mortise.write(f"all/{owner}{ending}", "\n".join(generator.variables()))
    assert len(assert_same(mortise, mortise.folder / "all")["_meta"]["hostvars"]) > 200


def test_passwords_are_masked_unless_revealed(mortise):
    mortise.write("hosts", "web1 ansible_ssh_pass=hunter2 ansible_user=me\n")
    command = ("inventory", "--from", "hosts", "--host", "web1")
    assert mortise(*command).json() == {"ansible_ssh_pass": "(secret)", "ansible_user": "me"}
    assert mortise(*command, "--reveal").json()["ansible_ssh_pass"] == "hunter2"


@pytest.mark.parametrize("command", ["check", "plan", "up", "import"])
def test_a_command_reports_every_mistake_and_shows_no_password(shop, mortise, command):
    shop.resources["app"] = script(on="web", create="true")
    mortise.write("id.pub", "ssh-ed25519 AAAA\n")
    mortise.write(
        "hosts",
        "[web]\n"
        "web1 ansible_ssh_pass='hunter2\n"
        "web[2:3] ansible_ssh_pass=hunter2 ansible_ssh_private_key_file=missing\n"
        "web4 ansible_ssh_pass=hunter2 ansible_private_key_file=id.pub\n"
        "here ansible_connection=local ansible_private_key_file=unused\n",
    )
    arguments = [command, shop.source[0], "--inventory", "hosts", "--yes"]
    arguments += ["app=1"] * (command == "import")
    found = mortise.json(*arguments, status=1)["diagnostics"]
    places = [(each["code"], each["line"]) for each in found if each["file"].endswith("hosts")]
    assert places == [("syntax", 2), ("unreadable-file", 3), ("bad-key", 4)]
    text = mortise(*arguments, status=1).output
    assert "┌─ hosts:2:23" in text
    assert "cannot read missing: no such file" in text
    assert "hunter2" not in text + str(found)


def test_the_engine_quotes_no_line_of_an_inventory_in_the_blueprints_folder(shop, mortise):
    shop.resources["app"] = script(on="web", create="true")
    mortise.write("hosts", "[web]\nweb1 ansible_ssh_pass=hunter2 ansible_port=many\n")
    text = mortise("check", shop.source[0], "--inventory", "hosts", status=1).output
    assert "┌─ hosts:2:1" in text
    assert "hunter2" not in text


def test_showing_an_inventory_opens_no_key(mortise):
    mortise.write("hosts", "web1 ansible_private_key_file=missing\n")
    shown = mortise("inventory", "--from", "hosts", "--host", "web1").json()
    assert shown == {"ansible_private_key_file": "missing"}
