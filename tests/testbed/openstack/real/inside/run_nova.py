"""Nova's four daemons in one process. The API listens once the others are ready."""

# mypy: disable-error-code="import-not-found, import-untyped"
import sys

import nova.cmd  # patches the standard library, so it comes first
import nova.conf
from nova import config, context, objects, service
from oslo_log import log

config.parse_args(sys.argv)
log.setup(nova.conf.CONF, "nova")
objects.register_all()

for daemon in ("conductor", "compute", "scheduler"):
    service.Service.create(binary=f"nova-{daemon}").start()
objects.host_mapping.discover_hosts(context.get_admin_context())
api = service.WSGIService("osapi_compute")
api.start()
api.wait()
