"""The catalogue's web server: `app.py ADDRESS PORT`.

It reads the database through psql, which the PG* variables point the way for, so that it needs
nothing from outside Python's standard library.
"""

import json
import os
import signal
import subprocess
import sys
from html import escape
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from string import Template
from typing import Any
from urllib.parse import parse_qs, urlsplit

Wine = dict[str, Any]

PAGE = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
CARD = Template("""
<li class="wine $style">
  <p class="origin">$region · $vintage</p>
  <h2>$name</h2>
  <p class="note">$note</p>
  <p class="stock"><span>$grape</span><span>$bottles in the rack</span></p>
</li>""")
# psql quotes :'search', so whatever a visitor types stays a string.
QUERY = """
SELECT coalesce(json_agg(wines ORDER BY vintage, name), '[]') FROM wines
WHERE strpos(lower(concat_ws(' ', name, style, grape, region, vintage)), lower(:'search')) > 0
"""


def find_wines(search: str) -> list[Wine]:
    answer = subprocess.run(
        ["psql", "-XAtw", "--set=ON_ERROR_STOP=1", f"--set=search={search}"],
        env={**os.environ, "PGCONNECT_TIMEOUT": "3", "PGCLIENTENCODING": "UTF8"},
        input=QUERY,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    wines: list[Wine] = json.loads(answer.stdout)
    return wines


def render(wines: list[Wine], search: str) -> str:
    cards = [CARD.substitute({key: escape(str(wine[key])) for key in wine}) for wine in wines]
    return PAGE.substitute(
        cards="".join(cards) or '<li class="empty">Nothing in the cellar matches.</li>',
        search=escape(search),
        bottles=sum(wine["bottles"] for wine in wines),
        member=escape(os.environ["MEMBER"]),
        database=escape(os.environ["PGHOST"]),
    )


class Handler(BaseHTTPRequestHandler):
    timeout = 5

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path not in ("/", "/health", "/wines.json"):
            self.send_error(404)
            return
        search = parse_qs(url.query).get("q", [""])[0].replace("\0", "").strip()
        try:
            wines = find_wines(search)
        except subprocess.CalledProcessError as error:
            self.log_error("%s", error.stderr.strip())
            self.reply(503, "text/plain", "the database does not answer\n")
            return
        if url.path == "/health":
            self.reply(200, "text/plain", "ok\n")
        elif url.path == "/wines.json":
            self.reply(200, "application/json", json.dumps(wines))
        else:
            self.reply(200, "text/html", render(wines, search))

    def reply(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingTCPServer):
    allow_reuse_address = True


def main() -> None:
    address, port = sys.argv[1:]
    # Leaving the `with` block waits for the requests under way, and so for their psql.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with Server((address, int(port)), Handler) as server:
        print(f"listening on {address}:{port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
