"""What `mortise plugin build` makes a component of."""

from mortise_sdk.component import exports_of
from plugin import PLUGIN

Lifecycle, Preflight, Migration = exports_of(PLUGIN)
