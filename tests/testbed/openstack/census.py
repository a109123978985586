"""What exists in a project, counted through the APIs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from testbed.census import BaseCensus, Entry, Resource
from testbed.openstack.session import Session

MARK = "mortise:id"


@dataclass(frozen=True)
class Census(BaseCensus):
    """Without the default group, and the ports that Neutron makes for its own use."""

    ports: list[Resource]
    networks: list[Resource]
    subnets: list[Resource]
    routers: list[Resource]
    volumes: list[Resource]
    key_pairs: list[Resource]

    @staticmethod
    def take(user: Session, without: Collection[str] = ()) -> "Census":
        def neutron(collection: str) -> list[Resource]:
            found = user.all("network", f"/{collection}?project_id=~project")
            return [each for each in found if each["id"] not in without]

        ports = neutron("ports")
        return Census(
            instances=user.all("compute", "/servers/detail"),
            groups=[each for each in neutron("security-groups") if each["name"] != "default"],
            addresses=neutron("floatingips"),
            ports=[each for each in ports if not each["device_owner"].startswith("network:")],
            networks=neutron("networks"),
            subnets=neutron("subnets"),
            routers=neutron("routers"),
            volumes=user.all("block-storage", "/volumes/detail"),
            key_pairs=[each["keypair"] for each in user.all("compute", "/os-keypairs")],
        )

    def entries(self) -> Iterator[Entry]:
        for kind in self.kinds:
            for each in getattr(self, kind):
                name = each["name" if kind == "key_pairs" else "id"]
                yield Entry(kind, name, tags(each), self._is_part(kind, each))

    def _is_part(self, kind: str, it: Resource) -> bool:
        def marked_alike(wholes: list[Resource]) -> bool:
            return MARK in tags(it) and any(tags(w).get(MARK) == tags(it)[MARK] for w in wholes)

        match kind:
            case "ports":
                return any(each["id"] == it["device_id"] for each in self.instances)
            case "addresses":
                return marked_alike(self.instances)
            case "routers":
                return marked_alike(self.networks)
            case "volumes":
                return it["bootable"] == "true" and bool(it["attachments"])
            case "key_pairs":
                users = [each for each in self.instances if each["key_name"] == it["name"]]
                return any(tags(each).get(MARK, " ") in it["name"] for each in users)
        return False


def tags(resource: Resource) -> dict[str, str]:
    """Its metadata, its tags read as `key=value`, and Mortise's marks in its description."""
    words = (resource.get("description") or "").split()
    labels = [*resource.get("tags", []), *(each for each in words if each.startswith("mortise:"))]
    pairs = (label.partition("=") for label in labels)
    return {key: value for key, _, value in pairs} | dict(resource.get("metadata", {}))
