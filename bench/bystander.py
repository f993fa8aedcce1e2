"""A trivial workflow that is called all the while, to see what other work on the server costs it."""

import contextlib
import itertools
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from definitions import REQUEST, respond, workflow
from harness import Json, Server, expect, post
from table import Row, short

CALLS_PER_SECOND = 100
LEASE_SECONDS = 15
MOST_P99_MS = 50
# Enough calls for a 99th percentile.
LEAST_SECONDS = 3


@contextlib.contextmanager
def beside(server: Server, measure: str, rows: list[Row], **first: Json) -> Iterator[None]:
    """Adds a row for the work that is done inside. The trivial workflow takes the steps `first`, and answers."""
    server.publish("trivial", workflow(REQUEST, "Stateful", **first, Reply=respond("@triggerBody()")))
    address, stop = server.address("trivial"), threading.Event()
    # The first call of a server makes its Http client.
    post(address, b"0")
    with ThreadPoolExecutor() as threads:
        timing, watching = threads.submit(latencies, address, stop), threads.submit(longest_silence, server, stop)
        try:
            yield
            time.sleep(LEAST_SECONDS)
        finally:
            stop.set()
    ordered = sorted(timing.result())
    p99, is_kept = ordered[math.ceil(len(ordered) * 0.99) - 1] * 1000, watching.result() < LEASE_SECONDS
    figure = f"{short(p99)} ms; {short(server.mebibytes('VmHWM'))} MiB; {'kept' if is_kept else 'lost'}"
    target = f"under {MOST_P99_MS} ms; kept"
    rows.append(Row(f"{measure}: a trivial run's p99; peak memory; the lease", figure, target, p99 < MOST_P99_MS and is_kept))


def latencies(address: str, stop: threading.Event) -> list[float]:
    """Each counts from when its call was due, and none waits for another, so that a freeze shows in all that it delays."""

    def call(number: int, due: float) -> float:
        expect(post(address, str(number).encode()), number, "reply")
        return time.monotonic() - due

    began, calls = time.monotonic(), []
    with ThreadPoolExecutor(CALLS_PER_SECOND) as callers:
        for number in itertools.count():
            due = began + number / CALLS_PER_SECOND
            if stop.wait(due - time.monotonic()):
                break
            calls.append(callers.submit(call, number, due))
    return [each.result() for each in calls]


def longest_silence(server: Server, stop: threading.Event) -> float:
    """Between heartbeats. Past the lease time, any other worker would have taken this one's runs."""
    beats: list[float] = []
    while not beats or not stop.wait(0.5):
        [worker] = server.call("/workers")["value"]
        beats.append(datetime.fromisoformat(worker["properties"]["heartbeatTime"]).timestamp())
    return max(later - earlier for earlier, later in itertools.pairwise([*beats, time.time()]))
