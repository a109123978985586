"""Gives the stock to whoever has one of the tokens in the folder `tokens`."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

STOCK = {"oak": 12, "ash": 7, "walnut": 3}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        tokens = [each.read_text() for each in Path("tokens").glob("*")]
        if self.headers["Token"] not in tokens:
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(STOCK).encode())


server = ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
if child := os.fork():
    print(child)
else:
    os.dup2(2, 1)
    server.serve_forever()
