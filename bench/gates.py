"""How fully three workers use a gate, and how soon a drained worker is free."""

import itertools
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from definitions import gated, workflow
from harness import Json, Server, expect, patiently
from postgres import cluster
from table import Bench, Row

WORKERS = 3
SLOTS = 4
CALLS = 1000
CALL_SECONDS = 0.2
LEAST_USE = 0.9
LONG_RUNS = 100

# When each call began and ended at the back end.
calls: list[tuple[float, float]] = []


class SlowBackEnd(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        began = time.monotonic()
        time.sleep(CALL_SECONDS)
        calls.append((began, time.monotonic()))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


class BackEndServer(ThreadingHTTPServer):
    request_queue_size = 2 * LONG_RUNS


def most_at_once() -> int:
    edges = sorted([(began, 1) for began, _ in calls] + [(ended, -1) for _, ended in calls])
    return max(itertools.accumulate(step for _, step in edges))


def gate_use(workers: list[Server], call: Json) -> float:
    """One run for each call, all queued behind a paused gate, so that every one has to be woken."""
    workers[0].call("/gates/erp", {"limit": 0}, "PUT")
    names = ["orders", "invoices"]
    for name in names:
        workers[0].publish(name, workflow(Send=gated(call, "erp")))
    for number in range(CALLS):
        workers[number % WORKERS].call(f"/workflows/{names[number % 2]}/runs", {})
    workers[0].call("/gates/erp", {"limit": SLOTS}, "PUT")
    for _ in patiently("the calls"):
        if len(calls) == CALLS:
            break
    span = max(ended for _, ended in calls) - min(began for began, _ in calls)
    return sum(ended - began for began, ended in calls) / (SLOTS * span)


def drain_seconds(workers: list[Server], call: Json) -> float:
    """The worker holds runs that would go on for a quarter of an hour, each with a call in flight."""
    loop = {"type": "Until", "expression": "@false", "limit": {"count": 5000}, "actions": {"Send": call}}
    workers[0].publish("long", workflow(Loop=loop))
    for _ in range(LONG_RUNS):
        workers[0].call("/workflows/long/runs", {})
    began = time.monotonic()
    workers[0].call("/workers/0/drain", {})
    for _ in patiently("the drain"):
        held = {worker["name"]: worker["properties"] for worker in workers[0].call("/workers")["value"]}
        if held["0"]["state"] == "Drained" and sum(worker["runsHeld"] for worker in held.values()) == LONG_RUNS:
            break
    return time.monotonic() - began


def rows(bench: Bench) -> Iterator[Row]:
    back_end = BackEndServer(("127.0.0.1", 0), SlowBackEnd)
    threading.Thread(target=back_end.serve_forever, daemon=True).start()
    call = {"type": "Http", "inputs": {"method": "GET", "uri": f"http://127.0.0.1:{back_end.server_port}/"}}
    with cluster(bench, WORKERS) as (_, workers):
        use = gate_use(workers, call)
        expect(most_at_once(), SLOTS, "peak of calls at once")
        yield Row(f"A gate of {SLOTS}: its slots' time in use", f"{use:.1%}", f"at least {LEAST_USE:.0%}", use >= LEAST_USE)
        yield Row(f"A drain: until others hold its {LONG_RUNS} runs", f"{drain_seconds(workers, call):.2f} s")
    back_end.shutdown()
