"""The soak's drains and cancellations, with queues at two gates, and its watch for a slot that stands idle."""

import contextlib
import http.client
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from typing import Any

from definitions import gated, respond, workflow
from harness import Json, Server, patiently, post

# No call takes this long, nor does the restart of a killed worker.
IDLE_SECONDS = 10
DRAIN_TIME = f"{2 * IDLE_SECONDS}s"
STOCKTAKES = 4
CALLERS = 2

# The warehouse answers only while this is set, so that a queue can be built up.
answering = threading.Event()


class Warehouse(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        answering.wait()
        with contextlib.suppress(OSError):
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def gates(warehouse: str) -> Json:
    return {"stock": {"limit": 2}, "warehouse": {"limit": 3, "hosts": [warehouse]}}


def workflows(warehouse: str) -> Json:
    """A stocktake is stateful, and has several calls at the gates at once. A quote is stateless, and its caller waits."""
    call = gated({"type": "Http", "inputs": {"method": "GET", "uri": f"http://{warehouse}/"}}, "stock")
    return {
        "stocktake/workflow.json": workflow(Shelves={"type": "Foreach", "foreach": [0, 1, 2], "actions": {"Count": call}}),
        "quote/workflow.json": workflow(kind="Stateless", Count=call, Reply=respond({"inStock": True})),
    }


def drain(workers: list[Server], everyone: bool, chance: random.Random, cancelled: set[str]) -> Iterator[str]:
    """Queues quotes behind stocktakes, cancels one of those, and drains. Yields the promises that are broken."""
    own = chance.randrange(len(workers))
    server, names = workers[own], range(len(workers)) if everyone else [own]
    answering.clear()
    runs = [chance.choice(workers).call("/workflows/stocktake/runs", {})["runs"][0] for _ in range(STOCKTAKES)]
    with ThreadPoolExecutor() as pool:
        quotes = [pool.submit(post, server.address("quote"), b"{}") for _ in range(CALLERS)]
        for _ in patiently("the quotes to reach the gate"):
            activity = server.call("/gates/stock/activity")
            if sum(not call["recorded"] for call in activity["holders"] + activity["queue"]) == CALLERS:
                break
        for name in names:
            server.call(f"/workers/{name}/drain", {"time": DRAIN_TIME})
        cancelled.add(run := chance.choice(runs))
        server.call(f"/workflows/stocktake/runs/{run}/cancel", {})
        answering.set()
        is_called_off = not everyone and chance.random() < 0.5
        for _ in patiently("the drain to end"):
            if is_called_off or all(server.call(f"/workers/{name}")["properties"]["state"] == "Drained" for name in names):
                break
        for name in names:
            workers[name].call(f"/workers/{name}/activate", {})
        yield from (f"a caller who waited during a drain got {quote.exception()}" for quote in quotes if quote.exception())


def idle_slots(server: Server) -> Iterator[str]:
    """What would be an idle slot if it lasted: one that is free, or stays with one call, while a call waits that could pass."""
    has_active_worker = any(worker["properties"]["state"] == "Active" for worker in server.call("/workers")["value"])
    for gate in server.call("/gates")["value"]:
        activity = server.call(f"{gate['id']}/activity")
        if any(has_active_worker or not call["recorded"] for call in activity["queue"]):
            if len(activity["holders"]) < gate["properties"]["limit"]:
                yield f"a slot of {gate['name']} was free"
            for call in activity["holders"]:
                yield f"a slot of {gate['name']} stayed with {call['workflow']} {call['run']} from {call['grantTime']}"


def watch_gates(workers: list[Server], found: set[str], stop: threading.Event) -> None:
    first_seen: dict[str, float] = {}
    while not stop.wait(0.25):
        with contextlib.suppress(OSError, http.client.HTTPException):
            now = time.monotonic()
            first_seen = {slot: first_seen.get(slot, now) for slot in idle_slots(workers[0])}
            found.update(f"{slot}, while a call could pass" for slot, since in first_seen.items() if now - since > IDLE_SECONDS)
