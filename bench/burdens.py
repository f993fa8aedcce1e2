"""The soak's load that could hold up the rest: calls that hang, heavy steps and large replies. Each run checks its result."""

import contextlib
import http.client
import itertools
import secrets
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

from definitions import REQUEST, workflow
from harness import Json, Server

PAUSE_SECONDS = 1.5
# Their calls are more than a worker of two cores has room for.
HANGING_RUNS = 20
ROWS = 1500
# It is stored in several parts.
REPLY_BYTES = 3_000_000
BODIES = {"hang": str([0] * HANGING_RUNS), "reconcile": "0", "archive": "0"}


class Archive(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with contextlib.suppress(OSError):
            if self.path == "/hang":
                self.rfile.read()
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.send_header("Content-Length", str(REPLY_BYTES))
            self.end_headers()
            self.wfile.write(secrets.token_hex(REPLY_BYTES // 2).encode())

    def log_message(self, *_: Any) -> None:
        pass


def check(condition: str) -> Json:
    """An action that fails unless the condition holds."""
    return {"type": "ParseJson", "inputs": {"content": [condition], "schema": {"const": [True]}}}


def workflows(archive: str) -> Json:
    def get(path: str) -> Json:
        return {"type": "Http", "inputs": {"method": "GET", "uri": f"http://{archive}{path}"}}

    give_up = {**check("@equals(actions('Send').code, 'ActionTimedOut')"), "runAfter": {"Send": ["TimedOut"]}}
    sends = {"Send": {**get("/hang"), "limit": {"timeout": "PT2S"}}, "Check": give_up}
    rows = {"from": f"@range(0, {ROWS})", "where": f"@contains(range({ROWS - 7}, {ROWS}), item())"}
    # The run leaves memory, so the reply is read back from the store.
    pause = {"type": "Wait", "inputs": {"interval": {"count": 3, "unit": "Second"}}}
    return {
        "hang/workflow.json": workflow(
            {**REQUEST, "splitOn": "@triggerBody()"}, Each={"type": "Foreach", "foreach": "@range(0, 20)", "actions": sends}
        ),
        "reconcile/workflow.json": workflow(
            Query={"type": "Query", "inputs": rows}, Check=check("@equals(length(body('Query')), 7)")
        ),
        "archive/workflow.json": workflow(
            Get=get("/file"), Pause=pause, Check=check(f"@equals(length(body('Get')), {REPLY_BYTES})")
        ),
    }


def start_runs(workers: list[Server], stop: threading.Event) -> None:
    for turn, (name, body) in enumerate(itertools.cycle(BODIES.items())):
        # Each workflow comes to each worker in time. One that is down or draining leaves the turn to the next.
        for attempt in itertools.count(turn // len(BODIES)):
            with contextlib.suppress(OSError, http.client.HTTPException):
                workers[attempt % len(workers)].call(f"/workflows/{name}/runs", {"body": body})
                break
            if stop.wait(0.1):
                return
        if stop.wait(PAUSE_SECONDS):
            return


def is_excused(run: Json) -> bool:
    """A heavy step may outlast worker after worker here, and so rightly be taken for what kills them."""
    properties = run["properties"]
    return (properties["workflowName"], properties.get("failure", {}).get("code")) == ("reconcile", "WorkerCrashedRepeatedly")


def broken_promises(server: Server) -> Iterator[str]:
    for name in BODIES:
        if not server.call(f"/runs?workflow={name}&$top=1")["value"]:
            yield f"no run of {name} was started"
