"""One run at a time for each deployment, with no lock to clear."""

import signal

import pytest

from testbed.gate import Gate
from testbed.waiting import wait_for


@pytest.fixture
def gate(mortise, tmp_path):
    gate = Gate(tmp_path / "gate")
    for name, text in gate.files.items():
        mortise.write(name, text)
    return gate


def up(name="a"):
    return ("up", "blueprint.yaml", "--name", name, "--yes")


def test_of_ups_that_start_together_one_runs_and_the_others_say_who_holds_it(mortise, gate):
    runs = [mortise.spawn(*up(), "--json", env={"USER": f"user{n}"}) for n in range(4)]
    gate.wait()
    wait_for(lambda: sum(run.running for run in runs) == 1, "all but one to give up", timeout=120)
    [winner] = [run for run in runs if run.running]

    for loser in set(runs) - {winner}:
        error = loser.wait().expect(1).json()["error"]
        assert error["kind"] == "busy"
        assert f"user{runs.index(winner)}" in error["message"]
        assert f"process {winner.pid}" in error["message"]
    gate.open()
    winner.wait().expect(0)
    assert gate.arrivals == 1
    assert len(mortise.json("history", "a")["runs"]) == 1


@pytest.mark.parametrize("command", ["down", "resume", "heal"])
def test_no_other_change_starts_during_a_run(mortise, gate, command):
    run = mortise.spawn(*up())
    gate.wait()
    assert f"process {run.pid}" in mortise(command, "a", "--yes", status=1).stderr
    assert mortise.json("status", "a")["holder"]["process"] == run.pid
    gate.open()
    run.wait().expect(0)


def test_a_suspended_run_keeps_its_lease(mortise, gate):
    run = mortise.spawn(*up())
    gate.wait()
    wait_for(lambda: "waiting for" in str(mortise("events", "a").stdout), "the wait's event")
    run.signal(signal.SIGSTOP)
    assert f"process {run.pid}" in mortise(*up(), status=1).stderr
    run.signal(signal.SIGCONT)
    gate.open()
    run.wait().expect(0)


def test_a_dead_runs_lease_frees_itself_though_its_script_lives_on(mortise, gate):
    run = mortise.spawn(*up())
    gate.wait()
    run.kill()
    status = mortise.json("status", "a")
    assert (status["status"], status["holder"]) == ("interrupted", None)

    second = mortise.spawn(*up())
    wait_for(lambda: mortise.json("status", "a")["last_run"]["number"] == 2, "the second run")
    gate.open()
    second.wait().expect(0)
    assert gate.arrivals == 1
    runs = mortise.json("history", "a")["runs"]
    assert {run["number"]: run["status"] for run in runs} == {1: "interrupted", 2: "succeeded"}


def test_different_deployments_run_at_once_in_a_new_home(mortise, gate):
    runs = [mortise.spawn(*up(name)) for name in "abcd"]
    wait_for(lambda: gate.arrivals == 4, "all four to reach the gate", timeout=120)
    gate.open()
    for run in runs:
        run.wait().expect(0)
    assert [each["status"] for each in mortise.json("list")] == ["ready"] * 4
