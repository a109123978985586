"""What exists in the cloud, counted through the API with boto3."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

Resource = dict[str, Any]

LIVE_STATES = ["pending", "running", "stopping", "stopped"]


@dataclass(frozen=True)
class Census:
    """Live instances, groups other than the default ones, and elastic IPs."""

    instances: list[Resource]
    groups: list[Resource]
    addresses: list[Resource]

    @staticmethod
    def take(ec2: Any) -> "Census":
        live = [{"Name": "instance-state-name", "Values": LIVE_STATES}]
        instances = ec2.get_paginator("describe_instances").paginate(Filters=live)
        groups = ec2.get_paginator("describe_security_groups").paginate()
        return Census(
            list(instances.search("Reservations[].Instances[]")),
            list(groups.search("SecurityGroups[?GroupName != 'default']")),
            ec2.describe_addresses()["Addresses"],
        )

    @property
    def counts(self) -> tuple[int, int, int]:
        return len(self.instances), len(self.groups), len(self.addresses)

    @property
    def ids(self) -> set[str]:
        return set(self._by_id())

    def orphans(self, record: str) -> set[str]:
        """The IDs that `record`, such as the output of `status --json`, does not mention."""
        return {each for each in self.ids if each not in record}

    def duplicates(self, *tag_names: str) -> list[list[str]]:
        """Sets of resources of one kind that agree on these tags, or on all if none is named."""
        alike = defaultdict(list)
        for each, resource in self._by_id().items():
            labels = {k: v for k, v in tags(resource).items() if not tag_names or k in tag_names}
            if labels:
                alike[each.partition("-")[0], frozenset(labels.items())].append(each)
        return [sorted(ids) for ids in alike.values() if len(ids) > 1]

    def _by_id(self) -> dict[str, Resource]:
        return (
            {each["InstanceId"]: each for each in self.instances}
            | {each["GroupId"]: each for each in self.groups}
            | {each["AllocationId"]: each for each in self.addresses}
        )


def tags(resource: Resource) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in resource.get("Tags", [])}
