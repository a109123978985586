"""A model of OpenStack Zed in this process, as strict as the real services were seen to be."""

from concurrent.futures import ThreadPoolExecutor

from testbed.openstack.stand_in.cinder import Cinder
from testbed.openstack.stand_in.glance import Glance
from testbed.openstack.stand_in.keystone import Keystone
from testbed.openstack.stand_in.neutron import Neutron
from testbed.openstack.stand_in.nova import Nova
from testbed.openstack.stand_in.service import World
from testbed.openstack.wire import Server


class StandIn:
    def __init__(self) -> None:
        self.world = world = World()
        glance, neutron = Glance(world), Neutron(world)
        cinder = Cinder(world, glance)
        nova = Nova(world, glance, neutron, cinder)
        services = [Keystone(world), nova, neutron, glance, cinder]
        self._servers = [Server(service.answer) for service in services]
        for service, server in zip(services, self._servers, strict=True):
            world.urls[service.type] = server.url
        self.urls = world.urls

    def close(self) -> None:
        with ThreadPoolExecutor(len(self._servers)) as pool:
            list(pool.map(Server.close, self._servers))
