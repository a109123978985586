"""What exists in a cloud, in terms that belong to no one cloud."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Resource = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    kind: str
    id: str
    tags: dict[str, str]
    # It only serves something else that exists, as an instance's own key pair does.
    is_part: bool = False
    # What a record calls it, if not by its ID.
    name: str | None = None


@dataclass(frozen=True)
class BaseCensus(ABC):
    instances: list[Resource]
    groups: list[Resource]
    addresses: list[Resource]

    @abstractmethod
    def entries(self) -> Iterator[Entry]: ...

    @property
    def counts(self) -> tuple[int, int, int]:
        return len(self.instances), len(self.groups), len(self.addresses)

    @property
    def kinds(self) -> dict[str, int]:
        """How many there are of each kind of which there are any."""
        return {kind: len(found) for kind, found in vars(self).items() if found}

    @property
    def ids(self) -> set[str]:
        """Without what is only a part of something else."""
        return {entry.id for entry in self.entries() if not entry.is_part}

    def orphans(self, record: str) -> set[str]:
        """The IDs that `record`, such as the output of `status --json`, does not mention."""
        wholes = (entry for entry in self.entries() if not entry.is_part)
        return {entry.id for entry in wholes if (entry.name or entry.id) not in record}

    def duplicates(self, *tag_names: str) -> list[list[str]]:
        """Sets of resources of one kind that agree on these tags, or on all if none is named."""
        alike = defaultdict(list)
        for entry in self.entries():
            labels = {k: v for k, v in entry.tags.items() if not tag_names or k in tag_names}
            if labels:
                alike[entry.kind, frozenset(labels.items())].append(entry.id)
        return [sorted(ids) for ids in alike.values() if len(ids) > 1]
