"""The WebAssembly side of the contract. Generated types go no further than this package.

It can be imported only while componentize-py builds a component.
"""

from .exports import exports_of

__all__ = ["exports_of"]
