"""A Neutron mechanism driver that wires nothing, and reports what agents would have."""

# mypy: disable-error-code="import-not-found, import-untyped, misc"
from typing import Any

from neutron_lib.callbacks import events, registry, resources
from neutron_lib.plugins import constants, directory
from neutron_lib.plugins.ml2.api import MechanismDriver


class AgentlessDriver(MechanismDriver):
    def initialize(self) -> None:
        for event in (events.AFTER_CREATE, events.AFTER_UPDATE):
            registry.subscribe(report_floating_ip, resources.FLOATING_IP, event)

    def bind_port(self, context: Any) -> None:
        segment = context.segments_to_bind[0]["id"]
        context.set_binding(segment, "ovs", {"port_filter": True}, status="ACTIVE")


def report_floating_ip(resource: str, event: str, trigger: object, payload: Any) -> None:
    address = payload.latest_state
    directory.get_plugin(constants.L3).update_floatingip_status(
        payload.context.elevated(), address["id"], "ACTIVE" if address["port_id"] else "DOWN"
    )
