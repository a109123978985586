"""`mortise plugin test` passes the plugins that keep the contract, and fails those that do not."""

import signal
from contextlib import closing
from pathlib import Path

import pytest

from testbed.notes import Notes
from testbed.waiting import wait_for

COMPONENTS = Path(__file__).parents[2] / "target/test-components"


def component(name):
    path = COMPONENTS / f"{name}.wasm"
    assert path.exists(), f"{path} is missing: run scripts/build-test-plugins.sh"
    return path


@pytest.fixture
def notes():
    with closing(Notes()) as server:
        yield server


def kit(mortise, *arguments, status=0):
    return mortise.json("plugin", "test", *arguments, "--yes", status=status)


def having(status, report):
    """The message of each check with this status, by the check's name."""
    checks = [check for tested in report["types"] for check in tested["checks"]]
    return {check["name"]: check["message"] for check in checks if check["status"] == status}


@pytest.mark.parametrize(
    ("plugin", "skipped"),
    [("value", {"dropped-calls"}), ("local", {"dropped-calls"}), ("script", set())],
)
def test_a_first_party_plugin_conforms(mortise, plugin, skipped):
    report = kit(mortise, plugin)
    assert report["ok"]
    assert set(having("skipped", report)) == skipped
    assert {"create", "update", "lost-answers"} <= set(having("passed", report))


def test_a_cloud_provider_is_not_tested_until_a_target_is_named(mortise, cloud):
    assert "--target" in mortise("plugin", "test", "aws", "--yes", status=2).stderr
    assert not cloud.calls


def test_a_sound_type_passes_without_being_installed_or_keeping_a_grant(mortise, notes):
    report = kit(mortise, component("faulty"), "--type", "sound")

    assert having("skipped", report) == {}
    assert notes.made > 0
    assert notes.live == {}
    assert list(mortise.home.iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "checks", "reason"),
    [
        ("duplicating", {"repeated-create", "lost-answers", "dropped-calls"}, "a second object"),
        (
            "quietly-duplicating",
            {"repeated-create", "lost-answers", "dropped-calls"},
            "a second object",
        ),
        ("restless", {"empty-diff"}, "with itself is not empty: it names `text`"),
        ("meddling", {"update", "lost-answers", "dropped-calls"}, "`diff` did not name"),
        ("idle", {"update", "lost-answers", "dropped-calls"}, "drift in `text`"),
        ("forgetful", {"delete-without-state"}, "with no state, `read` still finds"),
        ("brittle", {"delete-twice", "lost-answers", "dropped-calls"}, "`delete` failed"),
    ],
)
def test_a_broken_rule_fails_for_that_reason_and_is_cleaned_up(
    mortise, notes, kind, checks, reason
):
    report = kit(mortise, component("faulty"), "--type", kind, status=1)

    failed = having("failed", report)
    assert set(failed) == checks
    assert all(reason in message for message in failed.values()), failed
    assert notes.live == {}
    assert report["types"][0]["left_behind"] == []


def test_a_provider_must_accept_the_portable_schema(mortise, notes):
    failed = having("failed", kit(mortise, component("faulty"), "--type", "address", status=1))
    assert failed["portable-schema"] == "the config lacks the portable property `instance`"


def test_nothing_runs_with_a_capability_before_consent(mortise, notes):
    refused = mortise("plugin", "test", component("faulty"), status=2)
    assert "127.0.0.1:18470" in refused.stderr
    assert "--yes" in refused.stderr
    assert notes.requests == 0


def test_a_type_with_no_examples_takes_configs_from_a_file(mortise):
    greeter = component("greeter")
    assert "--config FILE" in mortise("plugin", "test", greeter, status=1).stdout

    configs = mortise.write("configs.yaml", "- name: Ada\n- name: Grace\n")
    assert "pass  update" in mortise("plugin", "test", greeter, "--config", configs).stdout

    mistaken = mortise.write("mistaken.yaml", "name: Ada\nnmae: Grace\n")
    failed = having("failed", kit(mortise, greeter, "--config", mistaken, status=1))
    assert "`nmae` is not a property" in failed["validate"]


def test_a_script_from_the_configs_folder_runs_once_for_each_object(mortise, tmp_path):
    log = tmp_path / "log"
    mortise.write("case/make.sh", f"#!/bin/sh\npwd >>'{log}'\n")
    config = mortise.write("case/config.yaml", "create: make.sh\n")
    kit(mortise, "script", "--config", config)

    folders = log.read_text().splitlines()
    assert len(folders) == len(set(folders)) > 1
    assert not any(Path(folder).exists() for folder in folders)


def test_what_cannot_be_deleted_is_named(mortise, notes):
    notes.refuse_deletes = True
    report = kit(mortise, component("faulty"), "--type", "sound", status=1)

    [left] = report["types"][0]["left_behind"]
    assert [left["id"]] == [note["owner"] for note in notes.live.values()]


def test_an_interrupted_kit_deletes_what_it_made(mortise, notes):
    notes.answer_posts.clear()
    run = mortise.spawn("plugin", "test", component("faulty"), "--type", "sound", "--yes", "--json")
    wait_for(lambda: notes.live, "the first note", timeout=120)
    run.signal(signal.SIGINT)

    report = run.wait().expect(1).json()
    assert (report["ok"], report["interrupted"]) == (False, True)
    assert notes.live == {}
