"""Debian's own OpenStack services, as a backend of the test bed."""

from testbed.openstack.real.services import RealServices

__all__ = ["RealServices"]
