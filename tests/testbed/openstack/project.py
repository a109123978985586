"""A fresh project with a member and a network, made through the APIs of either backend."""

import secrets

from testbed import addresses
from testbed.openstack import backend
from testbed.openstack.census import Census
from testbed.openstack.session import Session
from testbed.waiting import wait_for


def password_env(auth_url: str, name: str, password: str) -> dict[str, str]:
    """For a user whose project has the same name."""
    return {
        "OS_AUTH_URL": auth_url,
        "OS_USERNAME": name,
        "OS_PASSWORD": password,
        "OS_PROJECT_NAME": name,
        "OS_USER_DOMAIN_NAME": backend.DOMAIN,
        "OS_PROJECT_DOMAIN_NAME": backend.DOMAIN,
        "OS_REGION_NAME": backend.REGION,
    }


class Project:
    password = "testbed-member-password-that-opens-nothing"

    def __init__(self, auth_url: str) -> None:
        self.admin = admin = Session(password_env(auth_url, backend.ADMIN, backend.ADMIN_PASSWORD))
        self.name = name = f"test-{secrets.token_hex(4)}"
        named = {"name": name, "domain_id": "default"}
        self.id: str = admin.make("identity", "/projects", "project", **named)["id"]
        member = admin.make("identity", "/users", "user", **named, password=self.password)
        self.user_id: str = member["id"]
        [role] = admin.all("identity", "/roles?name=member")
        admin.api("identity", "PUT", f"/projects/{self.id}/users/{self.user_id}/roles/{role['id']}")
        self.user = user = Session(password_env(auth_url, name, self.password))

        [public] = user.all("network", f"/networks?name={backend.PUBLIC_NETWORK}")
        self.public_network_id: str = public["id"]
        self.network_id: str = user.make("network", "/networks", "network", name="private")["id"]
        self.subnet_id: str = user.make(
            "network",
            "/subnets",
            "subnet",
            name="private",
            network_id=self.network_id,
            ip_version=4,
            cidr=str(addresses.FIXED),
            # moto has a subnet here too, which it fills from the bottom.
            allocation_pools=[{"start": str(addresses.FIXED[64]), "end": str(addresses.FIXED[-2])}],
        )["id"]
        gateway = {"network_id": self.public_network_id}
        self.router_id: str = user.make(
            "network", "/routers", "router", name="private", external_gateway_info=gateway
        )["id"]
        interface = {"subnet_id": self.subnet_id}
        user.api("network", "PUT", f"/routers/{self.router_id}/add_router_interface", interface)

    def census(self) -> Census:
        return Census.take(self.user, without={self.network_id, self.subnet_id, self.router_id})

    def free_capacity(self) -> None:
        """Gives back what the projects of later tests compete for."""
        for server in self.user.all("compute", "/servers"):
            self.admin.request("compute", "DELETE", f"/servers/{server['id']}")
        wait_for(lambda: not self.user.all("compute", "/servers"), "the servers to go", 120)
        for volume in self.user.all("block-storage", "/volumes"):
            self.user.request("block-storage", "DELETE", f"/volumes/{volume['id']}")
