"""Builds the layer that holds the databases and the fixed data. scripts/setup-tests.sh runs this.

python -m testbed.openstack.real.prepare FOLDER      the layer is FOLDER/disk
"""

import sys
from pathlib import Path

from testbed import addresses
from testbed.isolation import require_isolation
from testbed.openstack import backend
from testbed.openstack.project import password_env
from testbed.openstack.real.root import PACKAGES, enter
from testbed.openstack.real.services import PROJECTS, RealServices
from testbed.openstack.real.settings import AUTH_URL, URLS, VARIABLES, write_settings
from testbed.openstack.session import ApiError, Session
from testbed.openstack.wire import Request, send

# The type that the catalogue gives each service, and what follows its address there.
CATALOGUE = {
    "placement": ("placement", ""),
    "image": ("image", ""),
    "network": ("network", ""),
    "block-storage": ("volumev3", "/v3/%(project_id)s"),
    "compute": ("compute", "/v2.1"),
}


def add_catalogue(admin: Session) -> None:
    for service, (kind, path) in CATALOGUE.items():
        entry = admin.make("identity", "/services", "service", type=kind, name=PROJECTS[service])
        where = {"region_id": backend.REGION, "url": URLS[service] + path}
        for interface in ("public", "internal"):
            endpoint = {"service_id": entry["id"], "interface": interface, **where}
            admin.api("identity", "POST", "/endpoints", {"endpoint": endpoint})


def add_images(admin: Session) -> None:
    usual = {"visibility": "public", "disk_format": "raw", "container_format": "bare"}
    headers = {"content-type": "application/octet-stream", "x-auth-token": admin.token}
    for name, (distro, version) in backend.IMAGES.items():
        fields = {"name": name, "os_distro": distro, "os_version": version, **usual}
        image = admin.api("image", "POST", "/images", fields)
        reply = send(URLS["image"], Request("PUT", image["file"], headers, bytes(1024)))
        if not reply.ok:
            raise ApiError(f"uploading {name}", reply)


def add_flavors(admin: Session) -> None:
    flavors = {**backend.FLAVORS, backend.IMPOSSIBLE_FLAVOR: backend.TOO_MUCH_DISK}
    for name, flavor in flavors.items():
        admin.make("compute", "/flavors", "flavor", name=name, **flavor._asdict())


def add_networks(admin: Session) -> None:
    """The two defaults are what Neutron needs to allocate a topology."""
    default = {"name": backend.PUBLIC_NETWORK, "is_default": True}
    public = admin.make("network", "/networks", "network", **default, **{"router:external": True})
    subnet = {"cidr": str(addresses.FLOATING), "ip_version": 4, "enable_dhcp": False}
    admin.make("network", "/subnets", "subnet", network_id=public["id"], **subnet)
    pool = {"name": "default", "prefixes": [backend.DEFAULT_POOL], "default_prefixlen": 24}
    admin.make("network", "/subnetpools", "subnetpool", is_default=True, shared=True, **pool)


def migrate(folder: Path) -> None:
    (folder / "shared").mkdir(parents=True)
    write_settings(folder / "shared")
    if enter([PACKAGES], folder, ["/testbed/migrate.sh"], VARIABLES).wait():
        raise RuntimeError("the databases could not be made")


def seed(folder: Path) -> None:
    services = RealServices(folder, [PACKAGES])
    try:
        for add in (add_catalogue, add_images, add_flavors, add_networks):
            # A token carries the catalogue as it was at login.
            add(Session(password_env(AUTH_URL, backend.ADMIN, backend.ADMIN_PASSWORD)))
    except Exception:
        for project in PROJECTS.values():
            print(f"--- {project}\n{services.log(project)}")
        raise
    finally:
        services.stop()


def compile_client(folder: Path) -> None:
    """Help imports every command, which leaves each compiled in the layer."""
    if enter([PACKAGES], folder, ["sh", "-c", "openstack help >/dev/null"], {}).wait():
        raise RuntimeError("the client does not run")


def main(folder: Path) -> None:
    require_isolation()
    migrate(folder)
    seed(folder)
    compile_client(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
