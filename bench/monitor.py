#!/usr/bin/env python3
"""Times the monitor's routes on a large store, and opening a run with a long loop.

`./dev bench` builds both programs and runs this. It exits 1 if any route misses its limit.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

from harness import Server, serving

LIST_LIMIT_MS = 100
RUN_LIMIT_MS = 1000
LOOP_ITEMS = 10_000
TRIES = 5
# Each workflow's share of the runs is the number of runs that the seeder finds of it.
SHARES = {"orders": 40, "invoices": 20, "shipments": 10, **{f"feed-{number}": 2 for number in range(16)}, "rare": 1}


def make_models(server: Server) -> None:
    """Gives the seeder real runs to copy: some of every workflow that succeeded, and some that failed."""
    for name, share in SHARES.items():
        for version in (1, 2):
            server.publish(name, {
                "Read_order": {"type": "Compose", "inputs": {"version": version}, "runAfter": {}},
                "Reserve_stock": {
                    "type": "Compose",
                    "inputs": "@div(100, triggerBody()['count'])",
                    "runAfter": {"Read_order": ["Succeeded"]},
                },
            })
            for _ in range(share if version == 2 else 1):
                server.run_to_end(name, {"count": 1})
        server.run_to_end(name, {"count": 0})


def list_paths(server: Server, runs: int) -> Iterator[str]:
    def ago(days: float) -> str:
        return (datetime.now(timezone.utc) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")

    middle = server.call(f"/runs?until={ago(40)}&$top=1")["value"][0]
    filters: list[dict[str, str]] = [
        {},
        {"attention": "true"},
        {"open": "true"},
        {"workflow": "orders"},
        {"workflow": "rare", "status": "Failed"},
        {"workflow": "orders", "version": "1"},
        {"status": "Succeeded"},
        {"status": "Cancelled"},
        {"disposition": "Resubmitted"},
        {"disposition": "Dismissed"},
        {"action": "Reserve_stock", "code": "BadGateway"},
        {"code": "NoSuchCode"},
        {"since": ago(41), "until": ago(40)},
        {"q": middle["name"]},
        {"q": middle["properties"]["correlation"]["clientTrackingId"]},
        {"q": f"{runs // 3:07}"},
        {"q": "customer-00042"},
        {"q": "customer"},
        {"q": "503 Service Unavailable"},
        {"q": "no such text"},
        {"q": "customer", "attention": "true"},
        {"q": "customer", "status": "Cancelled"},
        {"q": "customer", "disposition": "Dismissed"},
        {"q": "orders-", "workflow": "invoices"},
        {"q": "Unavailable", "status": "Succeeded"},
    ]
    yield "/runs/attention"
    yield from (f"/overview?since={ago(days)}" for days in (0.25, 1, 7, 30, 90))
    for route in ("/runs", "/runs/histogram"):
        yield from (f"{route}?{urllib.parse.urlencode(fields, safe=':')}" for fields in filters)


def measure(server: Server, paths: list[str], limit_ms: int) -> bool:
    """Prints the first and the median time to fetch all of `paths` in turn, and says if both were within the limit."""
    times = []
    for _ in range(TRIES):
        began = time.perf_counter()
        for path in paths:
            server.call(path)
        times.append((time.perf_counter() - began) * 1000)
    first, median = times[0], statistics.median(times)
    within = max(first, median) < limit_ms
    print(f"{first:8.1f} {median:8.1f}  {'ok  ' if within else 'SLOW'}  {' + '.join(paths)}", flush=True)
    return within


def loop_paths(server: Server) -> list[str]:
    """What the run's page asks for."""
    actions = {"Shape": {"type": "Compose", "inputs": {"line": "@item()"}, "runAfter": {}}}
    server.publish("loop", {"Each": {"type": "Foreach", "foreach": "@triggerBody()", "actions": actions, "runAfter": {}}})
    run = f"/workflows/loop/runs/{server.run_to_end('loop', list(range(LOOP_ITEMS)))}"
    return [f"{run}?$expand=workflow/properties", f"{run}/records", f"{run}/actions/Each/scopeRepetitions"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="millrace")
    parser.add_argument("seeder", type=Path, help="the store's seed example")
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, help="a folder to keep; it is seeded only if it doesn't exist")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        data = arguments.data or Path(scratch, "data")
        if not data.exists():
            with serving(arguments.binary, data) as server:
                make_models(server)
            subprocess.run([arguments.seeder, data, str(arguments.runs)], check=True)
        with serving(arguments.binary, data) as server:
            print(f"{'first':>8} {'median':>8}  (ms)")
            results = [measure(server, [path], LIST_LIMIT_MS) for path in list_paths(server, arguments.runs)]
            results.append(measure(server, loop_paths(server), RUN_LIMIT_MS))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
