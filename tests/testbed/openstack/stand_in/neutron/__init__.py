"""Neutron v2.0, with routers, security groups, tags and quotas."""

from ipaddress import IPv4Network

from testbed import addresses
from testbed.openstack import backend
from testbed.openstack.stand_in.neutron.collection import Collection
from testbed.openstack.stand_in.neutron.groups import Groups, Rules
from testbed.openstack.stand_in.neutron.networks import Networks, Ports, Subnets
from testbed.openstack.stand_in.neutron.routers import FloatingIps, Routers
from testbed.openstack.stand_in.quotas import Quotas
from testbed.openstack.stand_in.service import Ask, Service, Token, World, new_id, route
from testbed.openstack.wire import Json

OPERATOR = Token(user_id="", project_id="operator", admin=True, expires=0, body={})
POOL = {"id": new_id(), "name": "default", "is_default": True, "prefixes": [backend.DEFAULT_POOL]}


class Neutron(Service):
    type = "network"
    root = r"/v2\.0"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.networks, self.subnets, self.ports = Networks(self), Subnets(self), Ports(self)
        self.groups, self.rules = Groups(self), Rules(self)
        self.routers, self.floating_ips = Routers(self), FloatingIps(self)
        self._collections = [each for each in vars(self).values() if isinstance(each, Collection)]
        for each in self._collections:
            self.mount(each, f"/{each.kind.replace('_', '-')}s")
        self.quotas = Quotas({each.kind: each.quota for each in self._collections}, self._used)
        self._allocated: dict[str, str] = {}
        self._pool = IPv4Network(backend.DEFAULT_POOL).subnets(new_prefix=24)

        public = self.networks.add(
            OPERATOR, {"name": backend.PUBLIC_NETWORK, "router:external": True, "is_default": True}
        )
        subnet = {"network_id": public["id"], "ip_version": 4, "cidr": str(addresses.FLOATING)}
        self.subnets.add(OPERATOR, subnet | {"enable_dhcp": False})

    @route("GET /quotas/*(/details|)(?:.json)?")
    def quota(self, ask: Ask, project: str, details: str) -> Json:
        return {"quota": self.quotas.show(ask, project, "used" if details else "")}

    @route("GET /subnetpools")
    def subnet_pools(self, ask: Ask) -> Json:
        return {"subnetpools": [POOL]}

    @route("GET /auto-allocated-topology/*")
    def allocate_topology(self, ask: Ask, project: str) -> Json:
        if project not in self._allocated:
            [public] = self.networks.where(is_default=True)
            network = self.networks.add(ask.token, {"name": "auto_allocated_network"})
            cidr = str(next(self._pool))
            subnet = {"network_id": network["id"], "ip_version": 4, "cidr": cidr}
            gateway = {"external_gateway_info": {"network_id": public["id"]}}
            router = self.routers.add(ask.token, {"name": "auto_allocated_router", **gateway})
            ask.body = {"subnet_id": self.subnets.add(ask.token, subnet)["id"]}
            self.routers.add_interface(ask, router["id"])
            self._allocated[project] = network["id"]
        return {"auto_allocated_topology": {"id": self._allocated[project], "project_id": project}}

    @route("PUT /quotas/*")
    def set_quota(self, ask: Ask, project: str) -> Json:
        return self.quotas.update(ask, project, "quota")

    def _used(self, project: str) -> dict[str, int]:
        return {each.kind: len(each.where(project_id=project)) for each in self._collections}
