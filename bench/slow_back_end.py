#!/usr/bin/env python3
"""A back end that hangs at /hang, gives large files at /files/NUMBER, and answers /last with the status last put there.

It prints its address. A process of its own keeps its work out of the benchmark's timings.
"""

import contextlib
import random
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SEND_BUFFER_BYTES = 128 << 10


class BackEnd(ThreadingHTTPServer):
    request_queue_size = 1024
    # It doesn't compress, and each file begins with its own path, so none is stored as another's copy.
    filling = random.randbytes(int(sys.argv[1]))
    downloads = 0
    last_status = 200

    def server_bind(self) -> None:
        # The kernel would take both cores for a second to fill 200 buffers of 4 MB, which belong on another machine.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        super().server_bind()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with contextlib.suppress(OSError):
            if self.path == "/hang":
                self.rfile.read()
            elif self.path == "/last":
                self.answer(BackEnd.last_status)
            elif self.path == "/downloads":
                self.answer(200, str(BackEnd.downloads).encode())
            else:
                BackEnd.downloads += 1
                self.answer(200, self.path.encode(), BackEnd.filling)

    def do_POST(self) -> None:
        BackEnd.last_status = int(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(200)

    def answer(self, status: int, *parts: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Content-Length", str(sum(map(len, parts))))
        self.end_headers()
        for part in parts:
            self.wfile.write(part)

    def log_message(self, *_: Any) -> None:
        pass


if __name__ == "__main__":
    server = BackEnd(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
