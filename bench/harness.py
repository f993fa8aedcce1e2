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
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("MILLRACE_")},
    "MILLRACE_ADMIN_TOKEN": TOKEN,
    "MILLRACE_SECRET_KEY": SECRET_KEY,
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

Json = dict[str, Any]


@dataclass(frozen=True)
class Server:
    url: str
    process: "subprocess.Popen[bytes]"

    def request(self, path: str, body: object = None, method: str | None = None) -> urllib.request.Request:
        data = None if body is None else json.dumps(body).encode()
        return urllib.request.Request(f"{self.url}/manage{path}", data, {"Authorization": f"Bearer {TOKEN}"}, method=method)

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        return fetch(self.request(path, body, method))

    def publish(self, name: str, workflow: Json) -> None:
        self.call(f"/workflows/{name}", workflow, "PUT")

    def address(self, name: str) -> str:
        return str(self.call(f"/workflows/{name}/triggers/manual/listCallbackUrl", {})["value"])

    def run_to_end(self, name: str, body: object) -> str:
        run: str = self.call(f"/workflows/{name}/runs", {"body": json.dumps(body)})["runs"][0]
        self.await_ends(name)
        return run

    def await_ends(self, name: str, pause: float = 0.02) -> None:
        for _ in patiently(f"the runs of {name} to end", pause):
            if not self.call(f"/runs?workflow={name}&open=true&$top=1")["value"]:
                break

    def metric(self, name: str, *labels: str) -> float:
        """The sum of its series that have all these label values."""
        with DIRECT.open(self.request("/metrics")) as reply:
            series = [line.rsplit(" ", 1) for line in reply.read().decode().splitlines() if line.startswith(name)]
        return sum(float(value) for key, value in series if all(f'"{label}"' in key for label in labels))

    def mebibytes(self, field: str = "VmRSS") -> float:
        """Resident memory; VmHWM is its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def fetch(request: urllib.request.Request | str) -> Any:
    with DIRECT.open(request) as reply:
        return json.loads(reply.read() or "null")


def post(address: str, body: bytes, content_type: str = "application/json") -> Any:
    return fetch(urllib.request.Request(address, body, {"Content-Type": content_type}))


def expect(found: object, expected: object, what: str) -> None:
    if found != expected:
        sys.exit(f"wrong {what}: expected {expected!r:.300}, found {found!r:.300}")


def patiently(what: str, pause: float = 0.02) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
    sys.exit(f"gave up waiting for {what}")


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file() and file.name != "millrace.reserve")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="millrace-bench-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def serving(
    binary: Path, data: Path, *flags: str, app_settings: dict[str, str] | None = None, memory_cap: int | None = None
) -> Iterator[Server]:
    command = [str(binary), "serve", "--listen", "127.0.0.1:0", "--data", str(data), "--allow-host", "127.0.0.1", *flags]
    if memory_cap:
        command = ["prlimit", f"--data={memory_cap}", *command]
    environment = ENVIRONMENT | (app_settings or {})
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            greeting = process.stdout.readline().decode() if process.stdout else ""
            if not greeting:
                sys.exit(Path(log.name).read_text())
            yield Server(greeting.split()[-1], process)
        finally:
            process.terminate()
