"""Serves a WSGI application: run_wsgi.py PORT MODULE:FACTORY [its arguments]."""

import pkgutil
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 128


port, factory = sys.argv.pop(1), sys.argv.pop(1)
# It listens before it loads, so a daemon that calls early waits instead of failing.
server = Server(("127.0.0.1", int(port)), WSGIRequestHandler)
server.set_app(pkgutil.resolve_name(factory)())
server.serve_forever()
