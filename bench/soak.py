#!/usr/bin/env python3
"""Kills and drains workers and cancels runs at random, under mixed load. Checks what is promised, and that no gate jams.

It runs one worker on SQLite, or three when MILLRACE_TEST_DATABASE names a new PostgreSQL. It exits 1 if a promise is broken.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import burdens
import drains
from definitions import gated, workflow
from harness import ENVIRONMENT, Json, Server, patiently, serving

LONGEST_LIFE_SECONDS = 1.5
KILLS_PER_DRAIN = 3
ORDERS_PER_SECOND = 10
# The calls that each order makes, one after another.
STEPS = ["reserve", "item-0", "item-1", "pay", "ship"]


class Call(NamedTuple):
    step: str
    key: str
    body: bytes


# Each order's calls, as they arrived.
calls: defaultdict[int, list[Call]] = defaultdict(list)


class BackEnd(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # A worker may be killed halfway through its request, or before the reply.
        with contextlib.suppress(ValueError, OSError):
            body = self.rfile.read(int(self.headers.get("Content-Length", "")))
            call = json.loads(body)
            calls[call["order"]].append(Call(call["step"], self.headers["Idempotency-Key"], body))
            time.sleep(0.02)
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


class BackEndServer(ThreadingHTTPServer):
    request_queue_size = 1024


def listen(handler: type[BaseHTTPRequestHandler]) -> str:
    server = BackEndServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


def bus(operation: str, **parameters: object) -> Json:
    provider = {"connectionName": "bus", "operationId": operation, "serviceProviderId": "/serviceProviders/serviceBus"}
    return {"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": provider}}


def write_project(folder: Path, back_end: str, warehouse: str, archive: str) -> None:
    """An order passes calls, a gate, a delay that leaves memory, a loop, a child workflow and a queue."""

    def post(step: str, order: str = "@triggerBody()") -> Json:
        body = {"order": order, "step": step, "nonce": "@guid()"}
        return {"type": "Http", "inputs": {"method": "POST", "uri": back_end, "body": body}}

    item = gated(post("item-@{item()}"), "erp")
    connection = {"serviceProvider": {"id": "/serviceProviders/serviceBus"}, "parameterValues": {"connectionString": "builtin"}}
    gates = {"erp": {"limit": 3}, **drains.gates(warehouse)}
    files = {
        **drains.workflows(warehouse),
        **burdens.workflows(archive),
        "host.json": {"extensions": {"millrace": {"gates": gates, "queues": {"parcels": {}}}}},
        "connections.json": {"serviceProviderConnections": {"bus": connection}},
        "order/workflow.json": workflow(
            Reserve=post("reserve"),
            Pause={"type": "Wait", "inputs": {"interval": {"count": "@mod(triggerBody(), 4)", "unit": "Second"}}},
            Items={"type": "Foreach", "foreach": [0, 1], "operationOptions": "Sequential", "actions": {"Item": item}},
            Pay={"type": "Workflow", "inputs": {"host": {"workflow": {"id": "pay"}}, "body": "@triggerBody()"}},
            Send=bus("sendMessage", entityName="parcels", message={"contentData": "@triggerBody()"}),
        ),
        "pay/workflow.json": workflow(Pay=post("pay"), Reply={"type": "Response", "inputs": {"statusCode": 200}}),
        "ship/workflow.json": workflow(
            {**bus("peekLockQueueMessagesV2", queueName="parcels"), "splitOn": "@triggerOutputs()?['body']"},
            Ship=post("ship", "@triggerBody()['contentData']"),
            Complete=bus("completeQueueMessageV2", queueName="parcels", lockToken="@triggerBody()['lockToken']"),
        ),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def place_orders(workers: list[Server], accepted: list[int], stop: threading.Event) -> None:
    for order in itertools.count():
        if stop.wait(1 / ORDERS_PER_SECOND):
            return
        with contextlib.suppress(OSError, http.client.HTTPException):
            workers[order % len(workers)].call("/workflows/order/runs", {"body": str(order)})
            accepted.append(order)


def broken_promises(server: Server, accepted: list[int], cancelled: set[str]) -> Iterator[str]:
    for _ in patiently("the runs to end"):
        # In this order, since a run's end and its message's arrival can fall between two questions.
        is_quiet = not server.call("/runs?open=true")["value"]
        queue = server.call("/queues/parcels")["properties"]
        if is_quiet and queue["active"] + queue["locked"] == 0 and not server.call("/runs?open=true")["value"]:
            break
    if not accepted:
        yield "no order was accepted"
    for order in sorted({*accepted, *calls}):
        # A call may come twice in a row, unchanged. One that comes again later had been recorded.
        steps = [call.step for call, _ in itertools.groupby(calls[order])]
        if steps != STEPS:
            yield f"order {order} made these calls: {calls[order]}"
    stopped = server.call("/runs?status=Failed,TimedOut,Cancelled&$top=1000")["value"]
    for run in itertools.filterfalse(burdens.is_excused, stopped):
        if run["name"] not in cancelled or run["properties"]["status"] != "Cancelled":
            yield f"a run did not succeed: {run}"
    for name in cancelled - {run["name"] for run in stopped}:
        yield f"the run {name} was cancelled, and went on"
    for gate in server.call("/gates")["value"]:
        if gate["properties"]["held"] or gate["properties"]["waiting"]:
            yield f"a gate has leaked: {gate}"


def soak(binary: Path, scratch: Path, kills: int, chance: random.Random) -> list[str]:
    write_project(scratch / "project", f"http://{listen(BackEnd)}/", listen(drains.Warehouse), listen(burdens.Archive))
    database = os.environ.get("MILLRACE_TEST_DATABASE")
    store = ["--database", database] if database else []
    accepted: list[int] = []
    cancelled: set[str] = set()
    idle: set[str] = set()
    broken: list[str] = []
    with contextlib.ExitStack() as running:

        def start(name: int) -> Server:
            flags = ["--project", str(scratch / "project"), "--worker", str(name), *store]
            return running.enter_context(serving(binary, scratch / "data", *flags))

        workers, stop = [start(name) for name in range(3 if database else 1)], threading.Event()
        loads = [
            threading.Thread(target=place_orders, args=(workers, accepted, stop), daemon=True),
            threading.Thread(target=burdens.start_runs, args=(workers, stop), daemon=True),
        ]
        for load in loads:
            load.start()
        over = threading.Event()
        running.callback(over.set)
        threading.Thread(target=drains.watch_gates, args=(workers, idle, over), daemon=True).start()
        for kill in range(kills):
            if kill % KILLS_PER_DRAIN == 1:
                broken += drains.drain(workers, len(cancelled) % 2 == 0, chance, cancelled)
            time.sleep(chance.uniform(0, LONGEST_LIFE_SECONDS))
            victim = chance.randrange(len(workers))
            workers[victim].process.kill()
            workers[victim].process.wait()
            workers[victim] = start(victim)
        stop.set()
        for load in loads:
            load.join()
        broken += [*broken_promises(workers[0], accepted, cancelled), *burdens.broken_promises(workers[0]), *sorted(idle)]
        verify = [str(binary), "verify", "--data", str(scratch / "data"), *store]
        verified = subprocess.run(verify, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    repeats = sum(len(own) - len(set(own)) for own in calls.values())
    events = f"{kills} kills, {len(cancelled)} drains with a cancellation"
    print(f"{'PostgreSQL' if database else 'SQLite'}: {events}, {len(accepted)} orders, {repeats} calls made again")
    return broken + ([verified.stdout + verified.stderr] if verified.returncode else [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        broken = soak(arguments.binary, Path(scratch), arguments.kills, random.Random(arguments.seed))
    print(*broken, f"Broken promises with seed {arguments.seed}: {len(broken)}", sep="\n")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
