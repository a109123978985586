"""Three servers on one PostgreSQL, while one is killed, one is frozen and the database restarts.

Each deployment makes cloud objects, runs a script, waits for two signals and then makes one more.
The second signals are held back until the end, so every run is under way through every fault. It
fails unless all finish, with no orphan or duplicate, and no signal or event lost.
"""

import argparse
import json
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any

import requests

from harness import workspace
from testbed.ec2.cloud import Cloud
from testbed.isolation import require_isolation
from testbed.postgres import Postgres, Team
from testbed.resources import address, firewall, instance, ref, script
from testbed.server import Api, Server
from testbed.waiting import wait_for

PATIENCE = 600


class Trial:
    def __init__(self, team: Team, postgres: Postgres, deployments: int) -> None:
        self.servers = [team.add() for _ in range(3)]
        self.postgres = postgres
        self.folder = self.servers[0].mortise.folder
        self.names = [f"d{number:03}" for number in range(deployments)]
        self.blueprint = self.servers[0].admin.upload("trial", self.text())
        self.accepted = {name: threading.Event() for name in self.names}
        self.heard: dict[str, list[Any]] = {name: [] for name in self.names}
        self.last_signals = threading.Event()
        self.over = threading.Event()
        self._turns = count()
        for server in self.servers:
            server.admin.post("/v1/check", {"blueprint": self.blueprint, "target": "aws"})

    def text(self) -> str:
        here, env = {"target": "local"}, {"URL": ref("handle.url"), "NAME": ref("deployment.name")}
        resources = {
            "front": firewall(443),
            "ip": address(),
            "handle": {"type": "signal-handle"} | here,
            "host": instance() | here,
            "publish": script(env=env, start=f'echo "$URL" >>\'{self.folder}\'/"$NAME"') | here,
            "ready": {"type": "wait", "with": {"handle": ref("handle.url"), "count": 2}} | here,
            "back": firewall(8443) | {"after": ["ready"]},
        }
        outputs = {"data": ref("ready.data")}
        return json.dumps({"mortise": 1, "resources": resources, "outputs": outputs})

    def until(self, probe: Callable[[], Any], what: str) -> Any:
        """A client gives up once the trial has failed."""
        return wait_for(lambda: self.over.is_set() or probe(), what, PATIENCE)

    def anywhere(self, attempt: Callable[[Api], Any]) -> Any:
        """As through a balancer: each try goes to the next server, until one succeeds."""

        def next_server() -> Any:
            with suppress(requests.RequestException, AssertionError):
                return attempt(self.servers[next(self._turns) % 3].admin)
            time.sleep(0.2)
            return None

        return self.until(next_server, "any server to answer")

    def deploy(self, name: str) -> None:
        def post(api: Api) -> Any:
            body, key = {"blueprint": self.blueprint, "target": "aws"}, {"Idempotency-Key": name}
            run = api.post(f"/v1/deployments/{name}/apply", body, 202, headers=key)["run"]
            self.accepted[name].set()
            return run

        assert self.anywhere(post)["number"] == 1, f"{name} was started twice"
        file = self.folder / name
        url = self.until(lambda: file.exists() and file.read_text().strip(), "its URL")
        path = url[url.index("/v1/") :]
        self.anywhere(lambda api: api.post(path, {"id": "first", "data": name}))
        assert self.last_signals.wait(PATIENCE)
        self.anywhere(lambda api: api.post(path, {"id": "last", "data": name}))

    def follow(self, name: str) -> None:
        seen = self.heard[name]

        def to_the_end(api: Api) -> bool:
            for event in api.stream(name, seen[-1]["number"] if seen else None):
                seen.append(event)
                if event["kind"] == "run_ended" and event["status"] != "interrupted":
                    return True
            return False

        self.until(lambda: self.accepted[name].wait(5), f"{name} to be accepted")
        self.anywhere(to_the_end)

    def takeover(self, fault: Callable[[], object], victim: Server) -> str:
        """From the fault until other servers hold its runs, and until the last has begun again."""
        began = time.time()
        fault()
        sql = self.postgres.sql
        # The session whose beat falls behind is the victim's.
        late = "SELECT id FROM sessions WHERE alive_until < now() + interval '6 seconds'"
        session = wait_for(lambda: sql(late), "a session to fall behind")
        # What it was still planning was never acknowledged, and is for the client to send again.
        runs = "SELECT d.name FROM deployments d JOIN holds h ON h.name = 'run/' || d.name"
        names = sql(f"{runs} WHERE unfinished AND session = {session}").split()
        assert names, "it had no run to take over"
        others = f"{runs} WHERE session <> {session}"
        self.until(lambda: set(names) <= set(sql(others).split()), "its leases to be taken")
        taken = time.time() - began
        api = next(it for it in self.servers if it is not victim).admin

        def resumed(name: str) -> float | None:
            events = api.get(f"/v1/deployments/{name}/events", limit=1000)
            starts = (it["at"] for it in events if it["kind"] == "run_started")
            times = (datetime.fromisoformat(at).timestamp() - began for at in starts)
            return next((it for it in times if it > 0), None)

        last = max(self.until(partial(resumed, name), f"{name} to resume") for name in names)
        return f"{len(names)} runs were taken in {taken:.1f} s, and all ran again in {last:.1f} s"

    def run(self) -> None:
        killed, frozen, _ = self.servers
        third, began = len(self.names) // 3, time.monotonic()
        with ThreadPoolExecutor(2 * len(self.names)) as pool:
            tasks = [pool.submit(self.follow, name) for name in self.names]

            def post_half_way(start: int, end: int) -> None:
                tasks.extend(pool.submit(self.deploy, name) for name in self.names[start:end])
                half = (start + end) // 2
                accepted = self.accepted.values()
                self.until(lambda: sum(it.is_set() for it in accepted) >= half, "half of a wave")

            try:
                post_half_way(0, third)
                print("kill -9:", self.takeover(killed.kill, killed), flush=True)
                killed.start("--store", self.postgres.url)

                post_half_way(third, 2 * third)
                freeze = partial(frozen.process.signal, signal.SIGSTOP)
                print("frozen:", self.takeover(freeze, frozen), flush=True)
                frozen.process.signal(signal.SIGCONT)

                post_half_way(2 * third, len(self.names))
                self.last_signals.set()
                self.postgres.restart()
                for task in tasks:
                    task.result()
            except BaseException:
                # Or the clients would wait on, and hide the cause.
                self.over.set()
                self.last_signals.set()
                for server in self.servers:
                    server.mortise.close()
                raise
        peak = max(server.peak_megabytes for server in self.servers)
        print(
            f"all ended after {time.monotonic() - began:.0f} s; a server's peak was {peak:.0f} MB"
        )

    def verify(self, cloud: Cloud) -> None:
        api, record = self.servers[1].admin, ""
        for name, heard in self.heard.items():
            status = api.get(f"/v1/deployments/{name}")
            assert status["status"] == "ready", status["last_run"]
            assert status["outputs"] == {"data": {"first": name, "last": name}}
            assert len((self.folder / name).read_text().splitlines()) == 1, "a script ran twice"
            assert [it["number"] for it in heard] == list(range(1, status["last_event"] + 1))
            assert heard == api.get(f"/v1/deployments/{name}/events", limit=1000)
            record += json.dumps(status)
        census = cloud.census()
        assert (census.orphans(record), census.duplicates()) == (set(), [])
        assert census.counts == (0, 2 * len(self.names), len(self.names))
        events = sum(map(len, self.heard.values()))
        print(
            f"0 orphans, 0 duplicates; all {2 * len(self.names)} signals and {events} events came"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deployments", type=int, default=300)
    deployments = parser.parse_args().deployments
    require_isolation()
    with workspace() as mortise, closing(Cloud()) as cloud, closing(Postgres()) as postgres:
        os.environ.update(cloud.env)
        with closing(Team(mortise, postgres)) as team:
            # Every client here shares one token and one address.
            team.settings = "[server]\nrequests_per_second = 100000"
            trial = Trial(team, postgres, deployments)
            print()
            trial.run()
            trial.verify(cloud)


if __name__ == "__main__":
    main()
