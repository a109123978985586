"""Neutron's API, without the workers that serve agents."""

# mypy: disable-error-code="import-not-found, import-untyped"
import neutron.cmd.eventlet  # noqa: F401 (patches the standard library, so it comes first)
from neutron import server, service

server.boot_server(lambda: service.serve_wsgi(service.NeutronApiService).wait())
