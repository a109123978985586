"""Serves the rows of one table. `psql` finds the database in the PG variables."""

import subprocess
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUERY = ["psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", "TABLE joints"]


class Rows(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        rows = subprocess.run(QUERY, capture_output=True)
        if rows.returncode != 0:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "The database does not answer")
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(rows.stdout)


if __name__ == "__main__":
    ThreadingHTTPServer(("", 8080), Rows).serve_forever()
