"""The services' configuration files. What is not set here is OpenStack's default."""

from configparser import ConfigParser
from pathlib import Path

from testbed.openstack import backend

Sections = dict[str, dict[str, object]]

# The catalogue is in the cached database, so the ports are fixed. All are below the ephemeral ones.
PORTS = {
    "identity": 25000,
    "placement": 28778,
    "image": 29292,
    "network": 29696,
    "block-storage": 28776,
    "compute": 28774,
}
URLS = {service: f"http://127.0.0.1:{port}" for service, port in PORTS.items()}
AUTH_URL = f"{URLS['identity']}/v3"

AS_ADMIN: dict[str, object] = {
    "auth_type": "password",
    "auth_url": AUTH_URL,
    "username": backend.ADMIN,
    "password": backend.ADMIN_PASSWORD,
    "project_name": backend.ADMIN,
    "user_domain_name": backend.DOMAIN,
    "project_domain_name": backend.DOMAIN,
}
# Nothing reports that it is alive, and nothing is ever taken for dead.
NO_HEARTBEAT: dict[str, object] = {"report_interval": 0, "service_down_time": 2**31 - 1}


def database(name: str) -> dict[str, object]:
    socket = "unix_socket=/run/mysqld/mysqld.sock"
    return {"connection": f"mysql+pymysql://root@localhost/{name}?charset=utf8&{socket}"}


SHARED: Sections = {
    # Messages pass in memory, since each project's daemons share one process.
    "DEFAULT": {
        "transport_url": "fake:/",
        "host": "testbed",
        "my_ip": "127.0.0.1",
        "default_log_levels": "oslo_messaging=ERROR,sqlalchemy=WARN,keystoneauth=WARN",
    },
    "oslo_concurrency": {"lock_path": "/run/lock"},
    "keystone_authtoken": {
        **AS_ADMIN,
        "www_authenticate_uri": AUTH_URL,
        # A revoked token is refused at once.
        "token_cache_time": -1,
        "service_token_roles": "admin",
        "service_token_roles_required": True,
    },
}

KEYSTONE: Sections = {
    "database": database("keystone"),
    "identity": {"password_hash_rounds": 4},
    "cache": {"enabled": True, "backend": "dogpile.cache.memory_pickle"},
}

PLACEMENT: Sections = {"placement_database": database("placement")}

GLANCE: Sections = {
    "DEFAULT": {"bind_host": "127.0.0.1", "bind_port": PORTS["image"], "workers": 0},
    "database": database("glance"),
    "paste_deploy": {
        "flavor": "keystone",
        "config_file": "/usr/share/glance-common/glance-api-paste.ini",
    },
    "glance_store": {"filesystem_store_datadir": "/var/lib/glance/images"},
}

NEUTRON: Sections = {
    "DEFAULT": {
        "bind_host": "127.0.0.1",
        "bind_port": PORTS["network"],
        "api_workers": 0,
        "api_paste_config": "/usr/share/neutron-common/api-paste.ini",
        "core_plugin": "ml2",
        "service_plugins": "router",
        "dhcp_agent_notification": False,
    },
    "database": database("neutron"),
    "nova": AS_ADMIN,
    "ml2": {
        "type_drivers": "vxlan",
        "tenant_network_types": "vxlan",
        "mechanism_drivers": "agentless",
        "extension_drivers": "port_security",
    },
    "ml2_type_vxlan": {"vni_ranges": "1:2000"},
}

CINDER: Sections = {
    "DEFAULT": {
        **NO_HEARTBEAT,
        "osapi_volume_listen": "127.0.0.1",
        "osapi_volume_listen_port": PORTS["block-storage"],
        "api_paste_config": "/usr/share/cinder-common/api-paste.ini",
        "auth_strategy": "keystone",
        "state_path": "/var/lib/cinder",
        "storage_availability_zone": backend.ZONE,
        "enabled_backends": "diskless",
        "periodic_interval": 0,
        "scheduler_driver_init_wait_time": 1,
    },
    "database": database("cinder"),
    "nova": AS_ADMIN,
    "diskless": {"volume_driver": "diskless.DisklessDriver"},
}

NOVA: Sections = {
    "DEFAULT": {
        **NO_HEARTBEAT,
        "osapi_compute_listen": "127.0.0.1",
        "osapi_compute_listen_port": PORTS["compute"],
        "state_path": "/var/lib/nova",
        "default_availability_zone": backend.ZONE,
        "compute_driver": "fake.FakeDriver",
        "allow_resize_to_same_host": True,
        "block_device_allocate_retries_interval": 1,
        "periodic_enable": False,
    },
    "database": database("nova"),
    "api_database": database("nova_api"),
    "wsgi": {"api_paste_config": "/usr/share/nova-common/api-paste.ini"},
    "vnc": {"enabled": False},
    "neutron": AS_ADMIN,
    "cinder": AS_ADMIN,
    "placement": {**AS_ADMIN, "endpoint_override": URLS["placement"]},
    # Cinder lets only a service delete the attachment of a server.
    "service_user": {**AS_ADMIN, "send_service_user_token": True},
}

PROJECTS = {
    "keystone": KEYSTONE,
    "placement": PLACEMENT,
    "glance": GLANCE,
    "neutron": NEUTRON,
    "cinder": CINDER,
    "nova": NOVA,
}

# What the scripts in the root need to know.
VARIABLES = {
    "KEYSTONE_PORT": str(PORTS["identity"]),
    "PLACEMENT_PORT": str(PORTS["placement"]),
    "OS_BOOTSTRAP_USERNAME": backend.ADMIN,
    "OS_BOOTSTRAP_PROJECT_NAME": backend.ADMIN,
    "OS_BOOTSTRAP_PASSWORD": backend.ADMIN_PASSWORD,
    "OS_BOOTSTRAP_REGION_ID": backend.REGION,
    "OS_BOOTSTRAP_PUBLIC_URL": AUTH_URL,
    "OS_BOOTSTRAP_INTERNAL_URL": AUTH_URL,
}


def write_settings(folder: Path) -> None:
    for project, sections in PROJECTS.items():
        # To oslo.config, DEFAULT is a section like any other.
        parser = ConfigParser(default_section="", interpolation=None)
        parser.read_dict(SHARED)
        parser.read_dict(sections)
        parser.set("DEFAULT", "log_file", f"/shared/{project}.log")
        with (folder / f"{project}.conf").open("w") as file:
            parser.write(file)
