"""What scripts use of Cloudify's own package, with no manager behind it. It needs Python 3.7."""

from cloudify.context import Context

ctx = Context()
