"""Nova v2.1, on one host."""

from testbed.openstack import backend
from testbed.openstack.stand_in.cinder import Cinder
from testbed.openstack.stand_in.glance import Glance
from testbed.openstack.stand_in.neutron import Neutron
from testbed.openstack.stand_in.nova.actions import Actions
from testbed.openstack.stand_in.nova.attachments import Attachments
from testbed.openstack.stand_in.nova.key_pairs import KeyPairs
from testbed.openstack.stand_in.nova.launch import Launch
from testbed.openstack.stand_in.nova.servers import Servers
from testbed.openstack.stand_in.quotas import Quotas
from testbed.openstack.stand_in.service import Ask, Refusal, Service, World, route
from testbed.openstack.wire import Json

QUOTAS = {"instances": 10, "cores": 20, "ram": 51200, "key_pairs": 100, "metadata_items": 128}
SIZES = backend.FLAVORS | {backend.IMPOSSIBLE_FLAVOR: backend.TOO_MUCH_DISK}


class Nova(Service):
    type = "compute"
    root = r"/v2\.1"
    microversions = ("compute", 2, 93)

    def __init__(self, world: World, glance: Glance, neutron: Neutron, cinder: Cinder) -> None:
        super().__init__(world)
        self.glance, self.neutron, self.cinder = glance, neutron, cinder
        self.quotas = Quotas(QUOTAS, self._used)
        self.flavors: list[Json] = [
            {"id": str(number), "name": name, **size._asdict(), "swap": 0, "extra_specs": {}}
            | {"OS-FLV-EXT-DATA:ephemeral": 0, "OS-FLV-DISABLED:disabled": False}
            | {"os-flavor-access:is_public": True}
            for number, (name, size) in enumerate(SIZES.items(), 1)
        ]
        self.servers, self.key_pairs = Servers(self), KeyPairs(self)
        self.attachments = Attachments(self)
        for part in (self.servers, self.key_pairs, self.attachments, Launch(self), Actions(self)):
            self.mount(part)

    def flavor(self, id: object, status: int = 400) -> Json:
        for each in self.flavors:
            if each["id"] == str(id):
                return each
        raise Refusal(status, f"Flavor {id} could not be found.")

    def reserve(self, project: str, **wanted: int) -> None:
        if over := sorted(self.quotas.exceeded(project, **wanted)):
            more, used, limits = (
                ", ".join(str(numbers[name]) for name in over)
                for numbers in (wanted, self._used(project), self.quotas.limits[project])
            )
            names = ", ".join(over)
            why = f"Requested {more}, but already used {used} of {limits} {names}"
            raise Refusal(403, f"Quota exceeded for {names}: {why}")

    @route("GET /flavors(/detail|)")
    def list_flavors(self, ask: Ask, detail: str) -> Json:
        ram, disk = int(ask.get("minRam", "0")), int(ask.get("minDisk", "0"))
        found = [each for each in self.flavors if each["ram"] >= ram and each["disk"] >= disk]
        brief = ("id", "name")
        return ask.listing("flavors", found, lambda f: f if detail else {k: f[k] for k in brief})

    @route("GET /flavors/*")
    def show_flavor(self, ask: Ask, id: str) -> Json:
        return {"flavor": self.flavor(id, 404)}

    @route("GET /os-availability-zone")
    def zones(self, ask: Ask) -> Json:
        zone = {"zoneName": backend.ZONE, "zoneState": {"available": True}, "hosts": None}
        return {"availabilityZoneInfo": [zone]}

    @route("GET /limits")
    def limits(self, ask: Ask) -> Json:
        limits, used = self.quotas.limits[ask.token.project_id], self._used(ask.token.project_id)
        absolute = {
            "maxTotalInstances": limits["instances"],
            "maxTotalCores": limits["cores"],
            "maxTotalRAMSize": limits["ram"],
            "maxTotalKeypairs": limits["key_pairs"],
            "maxServerMeta": limits["metadata_items"],
            "totalInstancesUsed": used["instances"],
            "totalCoresUsed": used["cores"],
            "totalRAMUsed": used["ram"],
        }
        return {"limits": {"rate": [], "absolute": absolute}}

    @route("GET /os-quota-sets/*(/detail|)")
    def quota(self, ask: Ask, project: str, detail: str) -> Json:
        return {"quota_set": {"id": project} | self.quotas.show(ask, project, detail and "in_use")}

    @route("PUT /os-quota-sets/*")
    def set_quota(self, ask: Ask, project: str) -> Json:
        given = ask.body["quota_set"]
        for name, used in self._used(project).items():
            if 0 <= given.get(name, -1) < used and not given.get("force"):
                raise Refusal(400, f"Quota limit for {name} must be at least what is used.")
        return self.quotas.update(ask, project, "quota_set")

    def _used(self, project: str) -> dict[str, int]:
        flavors = [server.flavor for server in self.servers.of(project)]
        return {
            "instances": len(flavors),
            "cores": sum(each["vcpus"] for each in flavors),
            "ram": sum(each["ram"] for each in flavors),
        }
