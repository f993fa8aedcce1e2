"""A store that is full already: the start, the monitor, and throughput while history is watched and pruned."""

import contextlib
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import monitor
from definitions import chain, compose, workflow
from harness import DIRECT, Server, expect, scratch_folder, serving
from load import CONNECTIONS, ask_once, check_history, load, settle
from table import Bench, Row, flat, progress, short

RUNS = (100_000, 1_000_000)
STARTS = 9
# The seeder's runs are up to 80 days old.
PRUNING = {"Workflows.RuntimeConfiguration.RetentionInDays": "1"}
# Each workflow's share of the runs is the number of runs that the seeder finds of it.
SHARES = {"orders": 40, "invoices": 20, "shipments": 10, **{f"feed-{number}": 2 for number in range(16)}, "rare": 1}


def make_models(server: Server) -> None:
    """Gives the seeder real runs to copy: some of every workflow that succeeded, and some that failed."""
    reserve = compose("@div(100, triggerBody()['count'])")
    for name, share in SHARES.items():
        for version in (1, 2):
            server.publish(name, workflow(Read_order=compose({"version": version}), Reserve_stock=reserve))
            for _ in range(share if version == 2 else 1):
                server.run_to_end(name, {"count": 1})
        server.run_to_end(name, {"count": 0})
    server.publish("chain", chain())


def start_ms(bench: Bench, data: Path) -> float:
    times = []
    settle()
    for _ in range(STARTS):
        began = time.monotonic()
        with serving(bench.binary, data) as server:
            ask_once(server.address("chain"))
            times.append(time.monotonic() - began)
    return statistics.median(times) * 1000


@contextlib.contextmanager
def watched(server: Server) -> Iterator[None]:
    """As by an open overview and an open list of runs, which fetch again at each event."""
    is_closed = threading.Event()

    def watch() -> None:
        with DIRECT.open(server.request("/events")) as events:
            for line in events:
                if is_closed.is_set():
                    break
                if line.startswith(b"data:"):
                    for path in ("/overview", "/runs/attention", "/runs", "/runs/histogram"):
                        server.call(path)

    with ThreadPoolExecutor() as threads:
        watching = threads.submit(watch)
        try:
            yield
        finally:
            is_closed.set()
            ask_once(server.address("chain"))
        watching.result()


def seeded_runs(server: Server) -> int:
    versions = [version for name in SHARES for version in server.call(f"/workflows/{name}/versions")["value"]]
    return sum(version["properties"]["runCount"] for version in versions)


def microseconds_per_run(bench: Bench, data: Path, runs: int) -> float:
    with serving(bench.binary, data, app_settings=PRUNING) as server:
        with watched(server):
            taken = load(server.address("chain"), CONNECTIONS, 8)
        left = seeded_runs(server)
        progress(f"  {short(taken.runs_per_second)} runs/s, while {runs - left:,} were pruned")
        expect(runs / 50 < left < runs, True, "state of pruning, which should last as long as the load")
        check_history(server, "chain")
    return 1e6 / taken.runs_per_second


def rows(bench: Bench) -> Iterator[Row]:
    per_run = []
    for runs in RUNS:
        with scratch_folder() as data:
            with serving(bench.binary, data) as server:
                make_models(server)
            empty = start_ms(bench, data)
            progress(f"  seeding {runs:,} runs")
            subprocess.run([bench.seeder, data, str(runs)], check=True, stdout=subprocess.DEVNULL)
            if runs == max(RUNS):
                full = start_ms(bench, data)
                figure, target = f"{short(empty)} → {short(full)} ms", f"{full / empty:.2f}× (at most 2)"
                yield Row("Restart to first reply, few → 1,000,000 stored runs", figure, target, full <= 2 * empty)
                with serving(bench.binary, data) as server:
                    yield from monitor.rows(server, runs)
            settle()
            per_run.append(microseconds_per_run(bench, data, runs))
    yield flat("100,000 → 1,000,000 stored runs, watched and pruned: time per run", per_run[0], per_run[1], "µs")
