"""Following what a server sees of a deployment, and what its policies decide."""

from typing import Any

from testbed.server import Server
from testbed.waiting import wait_for

Json = dict[str, Any]

# As fast as a policy may be.
QUICK = {"every": "1s", "threshold": 2, "cooldown": "1s"}


class Watched:
    def __init__(self, server: Server, name: str = "shop") -> None:
        self._api = server.admin
        self._path = f"/v1/deployments/{name}"

    @property
    def status(self) -> Json:
        return dict(self._api.get(self._path))

    @property
    def runs(self) -> list[Json]:
        return list(self._api.get(f"{self._path}/history")["runs"])

    @property
    def decisions(self) -> list[Json]:
        events = self._api.get(f"{self._path}/events", limit=1000)
        return [event for event in events if event["kind"] == "policy_decided"]

    @property
    def deeds(self) -> list[str]:
        return [each["reason"] for each in self.decisions if each["verdict"] == "act"]

    def decides(self, verdict: str, words: str = "") -> Json:
        def found() -> Json | None:
            fits = (it for it in self.decisions if it["verdict"] == verdict)
            return next((it for it in fits if words in it["reason"]), None)

        try:
            return wait_for(found, f"a verdict `{verdict}` with {words!r}", 120)
        except TimeoutError as error:
            error.add_note(f"decided: {self.decisions}\nstatus: {self.status}")
            raise

    def outcome(self, decision: Json) -> Json:
        """The run that it started, once that has ended."""

        def ended() -> Json | None:
            run = self._api.get(f"{self._path}/runs/{decision['run']}")
            return dict(run) if run["ended"] else None

        return wait_for(ended, f"run {decision['run']} to end", 120)

    def sees(self, resource: str, state: str, metric: str | None = None) -> Json:
        def found() -> Json | None:
            health = self.status["health"]
            seen = health["resources"] if health and not health["stale"] else []
            fits = (it for it in seen if (it["name"], it["state"]) == (resource, state))
            return next((it for it in fits if metric is None or metric in it["metrics"]), None)

        return wait_for(found, f"`{resource}` to be seen {state}", 120)

    def looks(self, times: int) -> None:
        """Returns once the server has looked so many more times."""
        seen = set()

        def enough() -> bool:
            seen.add((self.status["health"] or {}).get("at"))
            return len(seen) > times

        wait_for(enough, f"{times} looks", 120)
