"""Public templates of all three formats, unchanged. docs/templates.md has the results."""

import json
import os
import re
import shutil
import subprocess
import time

import pytest

from testbed.corpus import EXPECTED, REPOSITORY, ROOT, format_of
from testbed.corpus.conversion import assert_same_plan, converted
from testbed.corpus.guests import Guests
from testbed.corpus.results import END, START, Results
from testbed.corpus.trial import Trial
from testbed.deployment import Deployment
from testbed.openstack.backend import only_stand_in

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not EXPECTED, reason=f"there is no corpus at {ROOT}: set MORTISE_CORPUS"),
]

NOT_SUPPORTED = {"unknown-type", "unsupported"}
# Mortise refuses to send machines to loopback. This address exists only in the tests' namespace.
LISTENER = "198.51.100.1"


def bound_for(target):
    return [path for path in EXPECTED if target in format_of(path).targets(path)]


@pytest.fixture(scope="module")
def results():
    return Results()


@pytest.fixture(scope="module")
def checks():
    """What `check` says of each file as it stands, by path."""
    return {}


@pytest.fixture(scope="module")
def listener():
    subprocess.run(["ip", "address", "add", f"{LISTENER}/32", "dev", "lo"], check=True)
    yield LISTENER
    subprocess.run(["ip", "address", "delete", f"{LISTENER}/32", "dev", "lo"], check=True)


@pytest.fixture
def checked(path, mortise, checks):
    if path not in checks:
        result = mortise("check", ROOT / path, "--json", status=None)
        assert result.status in (0, 1) and "panicked" not in result.stderr, result.output
        checks[path] = result.json()
    return checks[path]


def errors(report):
    return [each for each in report["diagnostics"] if each["severity"] == "error"]


@pytest.mark.parametrize("path", EXPECTED)
def test_check_lists_what_is_declared_and_blames_only_real_faults(path, checked):
    declared = [each for each in checked["resources"] if each.get("source_type")]
    assert checked["format"] == EXPECTED[path]["format"]
    assert sorted((each["name"], each["source_type"]) for each in declared) == sorted(
        EXPECTED[path]["resources"].items()
    )
    faults = [each for each in errors(checked) if each["code"] not in NOT_SUPPORTED]
    assert {each["code"] for each in faults} == {*format_of(path).FAULTS.get(path, {})}, faults
    assert all(each["file"] and each["line"] for each in errors(checked))


@pytest.fixture
def attempt(path, checked, mortise, results, listener, request):
    def on(target, cloud):
        if missing := missing_types(path, checked):
            results.missing[path] = missing
        else:
            file = shutil.copytree((ROOT / path).parent, mortise.folder / "copy")
            file /= (ROOT / path).name
            trial = Trial(path, file, target, cloud, lambda: start_machines(target))
            format_of(path).prepare(trial)
            if why := up_and_down(trial, mortise, listener):
                results.refused[path] = why
            else:
                results.deployed[path].add(target)
        results.tried.add((path, target))

    def start_machines(target):
        machines = request.getfixturevalue("plain_machines")
        if target != "local":
            cloud = request.getfixturevalue("cloud" if target == "aws" else target)
            cloud.watch(lambda specs: machines.follow(target, specs))
        return machines

    return on


@pytest.mark.parametrize("path", bound_for("aws"))
def test_up_and_down_on_aws(cloud, attempt):
    attempt("aws", cloud)


@only_stand_in
@pytest.mark.parametrize("path", bound_for("openstack"))
def test_up_and_down_on_openstack(openstack, attempt):
    attempt("openstack", openstack)


@pytest.mark.parametrize("path", bound_for("local"))
def test_up_and_down_on_local(attempt):
    attempt("local", None)


def test_the_published_results_are_those_of_this_run(results):
    """This is what keeps a template from slipping back to being refused."""
    planned = {(path, target) for path in EXPECTED for target in format_of(path).targets(path)}
    if results.tried != planned:
        pytest.skip("not every template was tried to its end")
    page = REPOSITORY / "docs/templates.md"
    before, rest = page.read_text().split(START)
    published, after = rest.split(END)
    if os.environ.get("UPDATE_RESULTS"):
        page.write_text(before + START + (published := results.tables()) + END + after)
    assert published == results.tables(), "run this file with UPDATE_RESULTS=1"


def missing_types(path, report):
    messages = [each["message"] for each in errors(report) if each["code"] == "unknown-type"]
    declared = {*EXPECTED[path]["resources"].values()}
    quoted = (re.findall(r"`([^`]+)`", message) for message in messages)
    return {next((it for it in names if it in declared), names[-1]) for names in quoted}


def up_and_down(trial, mortise, listener):
    """Gives the reason if the template is held back, and fails if it goes wrong."""
    callback = f"http://{trial.running.host_address if trial.running else listener}:7421"
    table = {"callback_url": callback, "settings": trial.settings}
    lines = [f"{key} = {toml(value)}" for key, value in table.items() if trial.cloud]
    lines += [f"ssh = {toml(trial.ssh)}"] if trial.ssh else []
    (mortise.home / "config.toml").write_text("\n".join([f"[targets.{trial.target}]", *lines]))
    inputs = ["--inputs", mortise.write("inputs.json", json.dumps(trial.inputs))]
    report = mortise.json("check", trial.file, *inputs, "--target", trial.target, status=None)
    if why := held_back(trial.path, errors(report)):
        return why

    stack = Deployment(mortise, trial.target, "stack")
    stack.file, guests = trial.file, Guests(callback)
    assert_same_plan(stack, converted(stack), inputs)
    before = trial.cloud and trial.cloud.census()
    if trial.cloud:
        trial.cloud.watch(guests.follow)
    run, deadline = stack.start_up(*inputs), time.monotonic() + 180
    while run.running and time.monotonic() < deadline:
        guests.signal()
        time.sleep(0.05)
    run.wait(1).expect(0)
    assert stack.plan(*inputs)["changes"] == []
    if trial.cloud:
        made = stack.ask("status")["resources"]
        machines = [each for each in made if each["type"].rpartition(".")[2] == "instance"]
        assert len(trial.cloud.census().instances) == len(before.instances) + len(machines)
    stack.down()
    if trial.cloud:
        after = trial.cloud.census()
        assert (after.kinds, after.ids) == (before.kinds, before.ids)
    return None


def held_back(path, found):
    known = format_of(path)
    faults = known.FAULTS.get(path, {})
    assert all(each["code"] in {"unsupported", *faults} for each in found), found
    reasons = dict.fromkeys(faults.get(each["code"], each["message"]) for each in found)
    return "; ".join(reasons) or known.BLOCKED.get(path)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(it)}" for key, it in value.items()) + "}"
    return json.dumps(value)
