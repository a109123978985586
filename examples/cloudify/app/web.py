"""Shows the store's stock as a page."""

import json
import os
import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

STORE = json.loads(os.environ["SETTINGS"])["store"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with urlopen(Request(STORE["url"], headers={"Token": STORE["token"]}), timeout=5) as reply:
            stock = json.load(reply)
        rows = "".join(f"<li>{escape(wood)}: {planks}</li>" for wood, planks in stock.items())
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<h1>{escape(os.environ['TITLE'])}</h1><ul>{rows}</ul>".encode())


server = ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
if child := os.fork():
    print(child)
else:
    os.dup2(2, 1)
    server.serve_forever()
