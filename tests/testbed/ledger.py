"""A file that scripts append lines to. It outlives their machines, so it is kept on the host."""

import socketserver
import threading
from pathlib import Path


class Ledger:
    def __init__(self, file: Path, address: str) -> None:
        """`address` is one of the host's that the scripts can reach."""

        class Appender(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                with file.open("ab") as lines:
                    lines.write(self.rfile.readline())

        self._file = file
        self.clear()
        self._server = socketserver.TCPServer((address, 0), Appender)
        self._device = f"/dev/tcp/{address}/{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, line: str) -> str:
        """It waits until the line is written, and lingers so that a kill can find it running."""
        return (
            f'#!/bin/bash\nset -e\nexec 3<>{self._device}\necho "{line}" >&3\ncat <&3\nsleep .05\n'
        )

    @property
    def lines(self) -> list[str]:
        return self._file.read_text().splitlines()

    def clear(self) -> None:
        self._file.write_text("")

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
