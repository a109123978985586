"""A service's limits for each project."""

from collections import defaultdict
from collections.abc import Callable

from testbed.openstack.stand_in.service import Ask, Refusal
from testbed.openstack.wire import Json


class Quotas:
    def __init__(self, defaults: dict[str, int], used: Callable[[str], dict[str, int]]) -> None:
        self.limits: dict[str, dict[str, int]] = defaultdict(defaults.copy)
        self.used = used

    def exceeded(self, project: str, **wanted: int) -> list[str]:
        limits, used = self.limits[project], self.used(project)
        return [n for n, more in wanted.items() if more > 0 and 0 <= limits[n] < used[n] + more]

    def show(self, ask: Ask, project: str, used_as: str = "") -> Json:
        """With `used_as`, each limit comes with its use, under that name."""
        if not ask.token.sees(project):
            raise Refusal(403, "Policy doesn't allow reading the quotas of another project.")
        if not used_as:
            return dict(self.limits[project])
        used = self.used(project)
        return {
            name: {"limit": limit, used_as: used.get(name, 0), "reserved": 0}
            for name, limit in self.limits[project].items()
        }

    def update(self, ask: Ask, project: str, key: str) -> Json:
        ask.require_admin()
        limits = {name: limit for name, limit in ask.body[key].items() if name != "force"}
        if unknown := limits.keys() - self.limits[project].keys():
            raise Refusal(400, f"Unknown quota resources {sorted(unknown)}.")
        self.limits[project] |= limits
        return {key: self.limits[project]}
