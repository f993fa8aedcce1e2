"""Ten steps in a row, stateful, stateless and as Http calls, taking turns with the rivals."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from definitions import chain
from harness import Json, bytes_in, expect, scratch_folder, serving
from load import CONNECTIONS, ask_once, check_history, load, settle
from table import Bench, Row, progress, short

STATEFUL, STATELESS, HTTP = "Stateful", "Stateless", "Ten Http calls"
RIVALS = {"restate": "Restate", "node-red": "Node-RED", "echo": "Bare echo"}
# These are far behind, and so are measured once.
SLOW_RIVALS = {"dbos": "DBOS", "temporal": "Temporal", "n8n": "n8n"}


class Figures(NamedTuple):
    runs_per_second: float
    p99_ms: float
    lone_median_ms: float
    idle_mib: float
    peak_mib: float
    disk_bytes: float
    start_ms: float


def measure_own(bench: Bench, workflow: Json) -> Figures:
    """In the phases that the peers' script has. The folder is sized with the server stopped, so without its log."""
    with scratch_folder() as data:
        settle()
        began = time.monotonic()
        with serving(bench.binary, data) as server:
            server.publish("chain", workflow)
            ask_once(server.address("chain"))
            start = time.monotonic() - began
        before = bytes_in(data)
        with serving(bench.binary, data) as server:
            ask_once(address := server.address("chain"))
            settle()
            idle = server.mebibytes()
            phases = []
            for connections, seconds in ((CONNECTIONS, 10), (CONNECTIONS, 10), (1, 5)):
                phases.append(load(address, connections, seconds))
                settle()
            peak = server.mebibytes("VmHWM")
            if workflow["kind"] == STATEFUL:
                check_history(server, "chain")
        disk = (bytes_in(data) - before) / sum(phase.runs for phase in phases)
    _, many, lone = phases
    return Figures(many.runs_per_second, many.p99_ms, lone.median_ms, idle, peak, disk, start * 1000)


def measure_rival(bench: Bench, name: str) -> Figures:
    # The script builds its echo with cargo, and looks for it in the usual folder.
    environment = {variable: value for variable, value in os.environ.items() if variable != "CARGO_TARGET_DIR"}
    found = json.loads(subprocess.check_output([str(bench.peers), name], env=environment))
    many, lone = found["c64"], found["c1"]
    expect(many["errors"] + lone["errors"], 0, f"number of bad replies from {name}")
    footprint = found["idle_rss_mib"], found["peak_rss_mib"], found["disk_bytes_per_run"], found["first_start_s"] * 1000
    return Figures(many["runs_per_s"], many["p99_ms"], lone["p50_ms"], *footprint)


def take_turns(bench: Bench) -> dict[str, list[Figures]]:
    """Each one's rounds. A slow rival that fails has none, and costs the others nothing."""
    own = {STATEFUL: chain(), HTTP: chain(echo=bench.echo), STATELESS: chain(STATELESS)}
    turns: list[tuple[str, Callable[[], Figures]]] = []
    for (name, workflow), (key, rival) in zip(own.items(), RIVALS.items(), strict=True):
        turns.append((name, partial(measure_own, bench, workflow)))
        if bench.peers:
            turns.append((rival, partial(measure_rival, bench, key)))
    turns *= bench.rounds
    turns += [(rival, partial(measure_rival, bench, key)) for key, rival in SLOW_RIVALS.items() if key in bench.slow_rivals]
    taken: dict[str, list[Figures]] = {name: [] for name, _ in turns}
    for name, turn in turns:
        try:
            taken[name].append(figures := turn())
            progress(f"  {name}: {short(figures.runs_per_second)} runs/s")
        except subprocess.CalledProcessError:
            if name not in SLOW_RIVALS.values():
                raise
    return taken


def ratios(of: dict[str, Figures]) -> Iterator[Row]:
    def at_least(measure: str, ratio: float, least: float) -> Row:
        return Row(measure, f"{short(ratio)}×", f"at least {least}", ratio >= least)

    own, stateless, restate = of[STATEFUL], of[STATELESS].runs_per_second, of["Restate"]
    yield at_least("Stateful ÷ Restate, runs/s", own.runs_per_second / restate.runs_per_second, 25)
    yield at_least("Stateless ÷ Node-RED, runs/s", stateless / of["Node-RED"].runs_per_second, 10)
    yield at_least("Stateless ÷ bare echo, runs/s", stateless / of["Bare echo"].runs_per_second, 0.45)
    yield at_least("Ten Http calls ÷ Restate, runs/s", of[HTTP].runs_per_second / restate.runs_per_second, 4)
    yield at_least("Restate ÷ stateful, median latency at 1 connection", restate.lone_median_ms / own.lone_median_ms, 15)
    yield at_least("Restate ÷ stateful, idle memory", restate.idle_mib / own.idle_mib, 4)
    yield at_least("Restate ÷ stateful, peak memory", restate.peak_mib / own.peak_mib, 4)
    yield at_least("Restate ÷ stateful, disk kept", restate.disk_bytes / own.disk_bytes, 1)
    engines = [of[name].start_ms for name in ("Restate", "Node-RED", *SLOW_RIVALS.values()) if name in of]
    yield at_least("The quickest rival ÷ stateful, start", min(engines) / own.start_ms, 1)


def rows(bench: Bench) -> Iterator[Row]:
    medians = {}
    for name, rounds in take_turns(bench).items():
        if not rounds:
            yield Row(name, "not measured: its script failed")
            continue
        medians[name] = Figures(*map(statistics.median, zip(*rounds, strict=True)))
        rate, p99, lone, idle, peak, disk, start = map(short, medians[name])
        rates = sorted(figures.runs_per_second for figures in rounds)
        spread = f" ({short(rates[0])} to {short(rates[-1])})" if len(rates) > 1 else ""
        yield Row(f"{name}: runs/s and p99; median at 1 connection", f"{rate}{spread}, {p99} ms; {lone} ms")
        yield Row(f"{name}: memory idle and peak; disk per run; start", f"{idle}, {peak} MiB; {disk} B; {start} ms")
    if bench.peers:
        yield from ratios(medians)
