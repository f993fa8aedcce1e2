"""Starts `millrace serve` for a benchmark or the soak, and talks to it."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 600
SECRET_KEY = secrets.token_hex(32)
TOKEN = secrets.token_hex(16)
ENVIRONMENT = {**os.environ, "MILLRACE_ADMIN_TOKEN": TOKEN, "MILLRACE_SECRET_KEY": SECRET_KEY}


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    process: "subprocess.Popen[bytes]"

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}"}
        request = urllib.request.Request(f"{self.url}/manage{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def publish(self, name: str, actions: dict[str, Any]) -> None:
        definition = {"triggers": {"manual": {"type": "Request", "kind": "Http"}}, "actions": actions}
        self.call(f"/workflows/{name}", {"kind": "Stateful", "definition": definition}, "PUT")

    def run_to_end(self, name: str, body: object) -> str:
        run: str = self.call(f"/workflows/{name}/runs", {"body": json.dumps(body)})["runs"][0]
        for _ in patiently(f"run {run} to end"):
            if not self.call(f"/runs?workflow={name}&open=true")["value"]:
                break
        return run


def patiently(what: str) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.02)
    sys.exit(f"gave up waiting for {what}")


@contextlib.contextmanager
def serving(binary: Path, data: Path, *flags: str) -> Iterator[Server]:
    command = [str(binary), "serve", "--listen", "127.0.0.1:0", "--data", str(data), "--allow-host", "127.0.0.1", *flags]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, env=ENVIRONMENT, stdout=log, stderr=log) as process:
        try:
            for _ in patiently("the server to start"):
                printed = Path(log.name).read_text()
                if process.poll() is not None:
                    sys.exit(printed)
                url, ended, _rest = printed.partition("is serving at ")[2].partition("\n")
                if ended:
                    break
            yield Server(url, TOKEN, process)
        finally:
            process.terminate()
