"""Loaded by the Python of AWS's tools. It ends one that is about to call AWS or a metadata service.

Only so can a fault in Mortise's user data fail a test without a packet being sent.
"""

import os
import socket

resolve = socket.getaddrinfo


def guarded(host, *args, **kwargs):  # type: ignore[no-untyped-def]
    if str(host).startswith("169.254.") or ".amazonaws." in str(host):
        os.write(2, ("the test bed stopped a call to " + host + "\n").encode())
        os._exit(97)
    return resolve(host, *args, **kwargs)


socket.getaddrinfo = guarded
