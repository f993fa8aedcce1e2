"""Work at its usual size and at ten times that, each on a new server."""

import contextlib
import json
import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from definitions import REQUEST, STEPS, chain, compose, gated, respond, workflow
from harness import Json, Server, bytes_in, expect, patiently, post, scratch_folder, serving
from load import load, settle
from table import Bench, Row, flat, progress, short

ITEMS = (10_000, 100_000)
MEGABYTES = (5, 50)
ARTIFACTS = Path(__file__).parent.parent / "examples/Artifacts"


class Cost(NamedTuple):
    seconds: float
    # Peak memory, less that before the work.
    memory_bytes: float
    disk_bytes: float


# Makes its input for a size, and gives the work to time.
Work = Callable[[Server, int], Callable[[], None]]


def costs(bench: Bench, work: Work, sizes: tuple[int, int], app_settings: dict[str, str] | None = None) -> list[Cost]:
    """For each unit of each size."""
    taken = []
    for size in sizes:
        with scratch_folder() as scratch:
            shutil.copytree(ARTIFACTS, scratch / "project/Artifacts")
            (scratch / "project/host.json").write_text("{}")
            flags = "--project", str(scratch / "project")
            with serving(bench.binary, scratch / "data", *flags, app_settings=app_settings) as server:
                timed = work(server, size)
                settle()
                idle, began = server.mebibytes(), time.monotonic()
                timed()
                seconds, memory = time.monotonic() - began, (server.mebibytes("VmHWM") - idle) * 2**20
            taken.append(Cost(seconds / size, memory / size, bytes_in(scratch / "data") / size))
        progress(f"  {size:,}: {seconds:.2f} s")
    return taken


def per_item(measure: str, usual: Cost, tenfold: Cost) -> Iterator[Row]:
    yield flat(f"{measure}, 10,000 → 100,000: time each", usual.seconds * 1e6, tenfold.seconds * 1e6, "µs")
    yield flat(f"{measure}: memory each", usual.memory_bytes, tenfold.memory_bytes, "B")


def foreach(bench: Bench) -> Iterator[Row]:
    def work(server: Server, items: int) -> Callable[[], None]:
        declare = {"type": "InitializeVariable", "inputs": {"variables": [{"name": "all", "type": "array"}]}}
        append = {"type": "AppendToArrayVariable", "inputs": {"name": "all", "value": {"line": "@item()"}}}
        each = {"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Append": append}}
        server.publish("loop", workflow(Declare=declare, Each=each, Reply=respond("@length(variables('all'))")))
        address, body = server.address("loop"), json.dumps(list(range(items))).encode()
        return lambda: expect(post(address, body), items, "length")

    yield from per_item("A Foreach that appends", *costs(bench, work, ITEMS))


def burst(bench: Bench) -> Iterator[Row]:
    folder = bench.burst
    if not folder:
        yield Row("A splitOn burst", "not run: it needs --burst")
        return

    def work(server: Server, orders: int) -> Callable[[], None]:
        for name in ("enricher", "dispatcher"):
            server.publish(name, json.loads((folder / f"{name}.json").read_bytes()))
        address = server.address("dispatcher")
        body = json.dumps({"orders": [{"id": number} for number in range(orders)]}).encode()

        def send() -> None:
            post(address, body)
            server.await_ends("dispatcher", pause=0.25)
            ended = [server.metric("millrace_runs_total", name, "Succeeded") for name in ("dispatcher", "enricher")]
            expect(ended, [orders, orders], "number of runs that succeeded")

        return send

    settings = {"RetailApiUrl": bench.echo, "Cosmos.DefaultTtl": "3600", "MaxMappingValidUntil": "7"}
    app_settings = {f"Enricher.{name}": value for name, value in settings.items()}
    yield from per_item("A splitOn burst", *costs(bench, work, ITEMS, app_settings))


def flat_file(bench: Bench) -> Iterator[Row]:
    def work(server: Server, records: int) -> Callable[[], None]:
        schema, style = ({"source": "LogicApp", "name": name} for name in ("Invoices.xsd", "InvoicesToLedger.xslt"))
        actions: Json = {
            "Decode": {"type": "FlatFileDecoding", "inputs": {"content": "@triggerBody()", "schema": schema}},
            "Map": {"type": "Xslt", "inputs": {"content": "@body('Decode')", "map": style}},
            "Reply": respond("@xpath(xml(body('Map')), 'count(/Ledger/Entry)')"),
        }
        server.publish("ledger", workflow(**actions))
        address = server.address("ledger")
        file = "".join(f"INV-{number};Customer {number % 977};{number % 5000}.25\n" for number in range(records))
        return lambda: expect(post(address, file.encode(), "text/plain"), records, "number of entries")

    yield from per_item("A flat file decoded and mapped", *costs(bench, work, ITEMS))


def payload(bench: Bench) -> Iterator[Row]:
    def work(server: Server, megabytes: int) -> Callable[[], None]:
        steps = {f"Step{number}": compose({"passed": f"@outputs('Step{number - 1}')['passed']"}) for number in range(1, STEPS)}
        reply = respond(f"@length(outputs('Step{STEPS - 1}')['passed'])")
        server.publish("pass", workflow(REQUEST, "Stateful", Step0=compose({"passed": "@triggerBody()"}), **steps, Reply=reply))
        # Records of 200 bytes, which compress to about half.
        records = [{"id": 10**6 + number, "note": random.randbytes(86).hex()} for number in range(megabytes * 5000)]
        address, body = server.address("pass"), json.dumps(records).encode()
        return lambda: expect(post(address, body), len(records), "length")

    usual, tenfold = costs(bench, work, MEGABYTES)
    yield flat("A payload through ten actions, 5 → 50 MB: time per MB", usual.seconds * 1000, tenfold.seconds * 1000, "ms")
    yield flat("A payload: peak memory over its size", usual.memory_bytes / 1e6, tenfold.memory_bytes / 1e6, "times")
    stored = [cost.disk_bytes / 1e6 for cost in (usual, tenfold)]
    # Compressed, one copy is about a half, and two are nearly the whole.
    yield Row("A payload: disk over its size", " → ".join(map(short, stored)), "stored once", max(stored) < 0.75)


def waiting(bench: Bench) -> Iterator[Row]:
    """A server for each size. They take turns, so that a slow spell of the machine falls on both."""
    waits = {
        "a delay": {"type": "Wait", "inputs": {"interval": {"count": 1, "unit": "Day"}}},
        "a gate": gated({"type": "Http", "inputs": {"method": "GET", "uri": bench.echo}}, "closed"),
    }
    for name, wait in waits.items():
        with with_waiting_runs(bench, wait, ITEMS[0]) as usual, with_waiting_runs(bench, wait, ITEMS[1]) as tenfold:
            turns = [[load(server.address("chain"), 1, 1).median_ms for server in (usual, tenfold)] for _ in range(5)]
            # By now the allocator has given back what starting the runs took.
            memory = usual.mebibytes(), tenfold.mebibytes()
        few, many = map(statistics.median, zip(*turns, strict=True))
        yield flat(f"Runs waiting on {name}, 10,000 → 100,000: the process's memory", *memory, "MiB")
        yield flat(f"Runs waiting on {name}: a new run's latency", few, many, "ms")


@contextlib.contextmanager
def with_waiting_runs(bench: Bench, wait: Json, runs: int) -> Iterator[Server]:
    batch = json.dumps([0] * 1000).encode()
    with scratch_folder() as data, serving(bench.binary, data) as server:
        server.call("/gates/closed", {"limit": 0}, "PUT")
        server.publish("chain", chain())
        server.publish("wait", workflow({**REQUEST, "splitOn": "@triggerBody()"}, Wait=wait))
        while server.metric("millrace_open_runs", "wait") < runs:
            post(server.address("wait"), batch)
        await_release(server)
        expect(server.metric("millrace_open_runs", "wait"), runs, "number of waiting runs")
        progress(f"  {runs:,} wait")
        yield server


def await_release(server: Server) -> None:
    for _ in patiently("the runs to leave memory", pause=0.5):
        [newest] = server.call("/runs?workflow=wait&$top=1")["value"]
        if "waitingFor" in newest["properties"] and not server.call("/workers")["value"][0]["properties"]["runsHeld"]:
            break
    settle()
