"""Times the monitor's routes on a large store, and opening a run with a long loop."""

import statistics
import time
import urllib.parse
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from definitions import compose, workflow
from harness import Server
from table import Row, short

LIST_LIMIT_MS = 100
RUN_LIMIT_MS = 1000
LOOP_ITEMS = 10_000
TRIES = 5


def list_paths(server: Server, runs: int) -> Iterator[tuple[str, str]]:
    """Each with its kind."""

    def ago(days: float) -> str:
        return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")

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
    yield "the overview", "/runs/attention"
    yield from (("the overview", f"/overview?since={ago(days)}") for days in (0.25, 1, 7, 30, 90))
    for kind, route in (("a first page", "/runs"), ("a histogram", "/runs/histogram")):
        for fields in filters:
            yield kind + (" with a search" if "q" in fields else ""), f"{route}?{urllib.parse.urlencode(fields, safe=':')}"


def loop_paths(server: Server) -> list[str]:
    """What the run's page asks for."""
    each = {"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Shape": compose({"line": "@item()"})}}
    server.publish("loop", workflow(Each=each))
    run = f"/workflows/loop/runs/{server.run_to_end('loop', list(range(LOOP_ITEMS)))}"
    return [f"{run}?$expand=workflow/properties", f"{run}/records", f"{run}/actions/Each/scopeRepetitions"]


def milliseconds(server: Server, paths: list[str]) -> list[float]:
    """For each try at fetching all of them in turn."""
    times = []
    for _ in range(TRIES):
        began = time.perf_counter()
        for path in paths:
            server.call(path)
        times.append((time.perf_counter() - began) * 1000)
    return times


def slowest(kind: str, requests: list[list[float]], limit_ms: int) -> Row:
    first, median = max(times[0] for times in requests), max(map(statistics.median, requests))
    figure = f"{short(first)}, {short(median)} ms"
    return Row(f"Monitor: {kind}, first and median", figure, f"under {limit_ms} ms", max(first, median) < limit_ms)


def rows(server: Server, runs: int) -> Iterator[Row]:
    by_kind = defaultdict(list)
    for kind, path in list_paths(server, runs):
        by_kind[kind].append(milliseconds(server, [path]))
    yield from (slowest(kind, requests, LIST_LIMIT_MS) for kind, requests in by_kind.items())
    yield slowest("a run with a 10,000-item loop", [milliseconds(server, loop_paths(server))], RUN_LIMIT_MS)
