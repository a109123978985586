"""Turns a project's servers into descriptions of the machines that should back them."""

import base64
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from testbed.machines.spec import Firewall, MachineSpec, Rule
from testbed.openstack.call import Call
from testbed.openstack.project import Project
from testbed.openstack.wire import Json

TASK = "OS-EXT-STS:task_state"
RESTARTS = [f"POST /servers/*/action {verb}" for verb in ("reboot", "resize")]


class Watch:
    """Servers change state on their own, so it looks again whenever a reply has news of one."""

    def __init__(self, project: Project, listener: Callable[[list[MachineSpec]], None]) -> None:
        self._project = project
        self._listener = listener
        self._statuses: dict[str, str] = {}
        self._unsettled = False
        self._reboots: Counter[str] = Counter()
        self._keys: dict[str, str] = {}
        self._seeds: dict[str, tuple[str, bytes]] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._following = self._thread.submit(self._follow_transitions)

    def note(self, call: Call, content: Any) -> None:
        """Returns once the listener knows at least as much as this successful call's reply."""
        servers = []
        if call.action in ("GET /servers/*", "GET /servers/detail"):
            servers = content.get("servers", [content.get("server")])
        elif not call.mutates or call.service not in ("compute", "network"):
            return
        with self._lock:
            if call.action in RESTARTS:
                self._reboots[call.path.split("/")[2]] += 1
            if call.mutates or any(self._statuses.get(s["id"]) != s["status"] for s in servers):
                self._look()

    def close(self) -> None:
        self._closed.set()
        self._thread.shutdown()
        self._following.result()

    def _follow_transitions(self) -> None:
        while not self._closed.wait(0.25):
            with self._lock:
                if self._unsettled:
                    self._look()

    def _look(self) -> None:
        user = self._project.user
        servers = user.all("compute", "/servers/detail")
        self._statuses = {each["id"]: each["status"] for each in servers}
        self._unsettled = any(each["status"] == "BUILD" or each[TASK] for each in servers)
        for server in servers:
            # The key pair may be deleted as soon as the launch has been accepted.
            if server["id"] not in self._keys:
                self._keys[server["id"]] = self._public_key(server)
        live = [s for s in servers if s["status"] not in ("BUILD", "ERROR", "DELETED")]
        live = [each for each in live if each[TASK] != "deleting"]
        self._listener(list(self._specs(live)) if live else [])

    def _specs(self, servers: list[Json]) -> Iterator[MachineSpec]:
        ports, floating, rules = (
            self._project.user.all("network", f"/{collection}?project_id=~project")
            for collection in ("ports", "floatingips", "security-group-rules")
        )
        ports = [each for each in ports if each["fixed_ips"]]
        public = {each["port_id"]: each["floating_ip_address"] for each in floating}
        for server in servers:
            port = next((each for each in ports if each["device_id"] == server["id"]), None)
            seed = self._seed(server)
            if port is None or seed is None:
                continue
            own = [each for each in rules if each["security_group_id"] in port["security_groups"]]
            yield MachineSpec(
                id=server["id"],
                private_ip=_address(port),
                public_ip=public.get(port["id"]),
                cloud="openstack",
                running=server["status"] in ("ACTIVE", "VERIFY_RESIZE")
                and server["OS-EXT-STS:power_state"] == 1,
                reboots=self._reboots[server["id"]],
                user=seed[0],
                admin_logs_in=False,
                authorized_key=self._keys[server["id"]],
                user_data=seed[1],
                firewall=Firewall(
                    ingress=tuple(_rules(own, "ingress", ports)),
                    egress=tuple(_rules(own, "egress", ports)),
                ),
            )

    def _public_key(self, server: Json) -> str:
        if not server["key_name"]:
            return ""
        pairs = (each["keypair"] for each in self._project.user.all("compute", "/os-keypairs"))
        return next((p["public_key"] for p in pairs if p["name"] == server["key_name"]), "")

    def _seed(self, server: Json) -> tuple[str, bytes] | None:
        """The login user and the user data, or None if the server has just gone."""
        if server["id"] not in self._seeds:
            admin = self._project.admin
            whole = admin.request("compute", "GET", f"/servers/{server['id']}")
            image = self._image(server)
            if not whole.ok or image is None:
                return None
            user_data = base64.b64decode(whole.json["server"]["OS-EXT-SRV-ATTR:user_data"] or "")
            self._seeds[server["id"]] = image.get("os_distro", "cloud-user"), user_data
        return self._seeds[server["id"]]

    def _image(self, server: Json) -> Json | None:
        user = self._project.user
        if server["image"]:
            return dict(user.api("image", "GET", f"/images/{server['image']['id']}"))
        for attached in server["os-extended-volumes:volumes_attached"]:
            reply = user.request("block-storage", "GET", f"/volumes/{attached['id']}")
            if reply.ok and "volume_image_metadata" in reply.json["volume"]:
                return dict(reply.json["volume"]["volume_image_metadata"])
        return None


def _address(port: Json) -> str:
    return str(port["fixed_ips"][0]["ip_address"])


def _rules(rules: list[Json], direction: str, ports: list[Json]) -> Iterator[Rule]:
    for rule in rules:
        if (rule["direction"], rule["ethertype"]) != (direction, "IPv4"):
            continue
        protocol, span = rule["protocol"], None
        if protocol in ("tcp", "udp", "6", "17") and rule["port_range_min"]:
            span = rule["port_range_min"], rule["port_range_max"]
        if not rule["remote_group_id"]:
            yield Rule(protocol, span, rule["remote_ip_prefix"] or "0.0.0.0/0")
        for port in ports:
            if rule["remote_group_id"] in port["security_groups"]:
                yield Rule(protocol, span, _address(port), by_group=True)
