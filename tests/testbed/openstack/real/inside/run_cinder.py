"""Cinder's three daemons in one process. The API listens once the others are ready."""

# mypy: disable-error-code="import-not-found, import-untyped"
import sys

import cinder.cmd.volume  # noqa: F401 (patches the standard library, so it comes first)
from cinder import objects, service
from cinder.common import config
from oslo_config.cfg import CONF
from oslo_log import log

objects.register_all()
CONF(sys.argv[1:], project="cinder")
config.set_middleware_defaults()
log.setup(CONF, "cinder")

# The scheduler must be there to hear the backend's only report of its capacity.
service.Service.create(binary="cinder-scheduler").start()
(backend,) = CONF.enabled_backends
service.Service.create(
    binary="cinder-volume", host=f"{CONF.host}@{backend}", service_name=backend, coordination=True
).start()
service.serve(service.WSGIService("osapi_volume"))
service.wait()
