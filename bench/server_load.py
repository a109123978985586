"""Posts many deployments at once while clients follow their events, and kills the server half-way.

It fails unless each deployment finishes, each was started once, and no follower lost an event or
saw one twice.
"""

import argparse
import json
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from typing import Any, TypeVar

import requests

from harness import workspace
from testbed.server import Api, Server

T = TypeVar("T")
PATIENCE = 600


def blueprint(resources: int) -> str:
    """A binary tree of values, so that a run has both order and breadth."""
    tree: dict[str, Any] = {"r0": {"type": "value", "with": {"value": "root"}}}
    for index in range(1, resources):
        parent = f"${{{{ r{(index - 1) // 2}.value }}}}"
        tree[f"r{index}"] = {"type": "value", "with": {"value": parent}}
    return json.dumps({"mortise": 1, "resources": tree})


def persist(attempt: Callable[[], T | None]) -> T:
    """Tries until there is an answer, as a client does while its server is down."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            if (answer := attempt()) is not None:
                return answer
        except requests.RequestException:
            pass
        time.sleep(0.2)
    raise TimeoutError(f"no answer in {PATIENCE} s")


def follow(api: Api, name: str) -> list[Any]:
    seen: list[Any] = []

    def attempt() -> list[Any] | None:
        if not seen and not api.send("GET", f"/v1/deployments/{name}").ok:
            return None
        for event in api.stream(name, seen[-1]["number"] if seen else None):
            seen.append(event)
            if event["kind"] == "run_ended" and event["status"] != "interrupted":
                return seen
        return None

    return persist(attempt)


def time_reads(address: str, token: str, names: list[str], stop: Event, out: "Queue[Any]") -> None:
    """Runs in a process of its own, so that the other clients' threads add nothing to its times."""
    times, connection = [], HTTPConnection(address, timeout=PATIENCE)
    paths = ["?limit=20", *(f"/{name}{part}" for name in names[:3] for part in ("", "/events"))]
    while not stop.is_set():
        for path in paths:
            began = time.perf_counter()
            try:
                headers = {"Authorization": f"Bearer {token}"}
                connection.request("GET", f"/v1/deployments{path}", headers=headers)
                answer = connection.getresponse()
                answer.read()
                if answer.status == 200:
                    times.append(time.perf_counter() - began)
            except (OSError, HTTPException):
                connection.close()
            time.sleep(0.005)
    out.put(times)


class Load:
    def __init__(self, server: Server, deployments: int, resources: int, followers: int) -> None:
        self.server = server
        self.api = server.admin
        self.names = [f"d{number:04}" for number in range(deployments)]
        self.followed = [self.names[n * deployments // followers] for n in range(followers)]
        self.resources = resources
        self.body = {"blueprint": self.api.upload("load", blueprint(resources))}
        self.accepted = threading.Semaphore(0)

    def post(self, name: str) -> None:
        path, key = f"/v1/deployments/{name}/apply", {"Idempotency-Key": name}
        run = persist(lambda: self.api.post(path, self.body, 202, headers=key))["run"]
        assert run["number"] == 1, f"{name} was started twice"
        self.accepted.release()

    def unfinished(self) -> int:
        listed = self.api.get("/v1/deployments", limit=1000)["items"]
        return len(self.names) - sum(
            it["status"] not in ("running", "interrupted") for it in listed
        )

    def crash_half_way(self) -> float:
        """Gives the peak memory of the process that it killed."""
        for _ in range(len(self.names) // 2):
            assert self.accepted.acquire(timeout=PATIENCE)
        peak = self.server.peak_megabytes
        self.server.kill()
        self.server.start()
        return peak

    def run(self) -> dict[str, float]:
        stop = multiprocessing.Event()
        results: Queue[list[float]] = multiprocessing.Queue()
        reads = (self.server.url.partition("//")[2], self.api.token, self.names, stop, results)
        multiprocessing.Process(target=time_reads, args=reads, daemon=True).start()

        with ThreadPoolExecutor(len(self.names) + len(self.followed)) as pool:
            began = time.monotonic()
            posts = [pool.submit(self.post, name) for name in self.names]
            streams = [pool.submit(follow, self.api, name) for name in self.followed]
            peak = self.crash_half_way()
            for post in posts:
                post.result()
            persist(lambda: self.unfinished() == 0 or None)
            seconds = time.monotonic() - began
            heard = [stream.result() for stream in streams]
        stop.set()
        times = results.get()

        self.verify(heard)
        percentiles = statistics.quantiles(times, n=100, method="inclusive")
        return {
            "seconds, restart included": seconds,
            "deployments a second": len(self.names) / seconds,
            "resources a second": len(self.names) * self.resources / seconds,
            "runs resumed after kill -9": self.server.process.output.count('"message":"resumed"'),
            "events followed": sum(map(len, heard)),
            "reads": len(times),
            "read p50, ms": percentiles[49] * 1000,
            "read p99, ms": percentiles[98] * 1000,
            "peak memory, MB": max(peak, self.server.peak_megabytes),
        }

    def verify(self, heard: list[list[Any]]) -> None:
        for name in self.names:
            status = self.api.get(f"/v1/deployments/{name}")
            assert status["status"] == "ready", f"{name} is {status['status']}"
            assert [it["status"] for it in status["resources"]] == ["ready"] * self.resources
        for name, events in zip(self.followed, heard, strict=True):
            last = self.api.get(f"/v1/deployments/{name}")["last_event"]
            assert [event["number"] for event in events] == list(range(1, last + 1)), name
            assert events[:1000] == self.api.get(f"/v1/deployments/{name}/events", limit=1000)
            done = [event["resource"] for event in events if event["kind"] == "resource_done"]
            assert len(done) == len(set(done)) == self.resources, name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deployments", type=int, default=200)
    parser.add_argument("--resources", type=int, default=20)
    parser.add_argument("--followers", type=int, default=100)
    options = parser.parse_args()

    with workspace() as mortise:
        server = Server(mortise)
        # Every client here shares one token.
        server.configure("[server]\nrequests_per_second = 100000")
        load = Load(server.start(), options.deployments, options.resources, options.followers)
        # So that the plugin's one compilation is no part of the figures but peak memory.
        server.admin.post("/v1/check", load.body)
        for name, figure in load.run().items():
            print(f"{name:28}{round(figure, 1):>10}")
    print("every deployment finished once, and no event was lost or doubled")


if __name__ == "__main__":
    main()
