"""Full load on one server for minutes on end. The second minute is set beside the last."""

from collections.abc import Iterator

from definitions import chain
from harness import scratch_folder, serving
from load import CONNECTIONS, check_history, load
from table import Bench, Row, flat, progress, short


def rows(bench: Bench) -> Iterator[Row]:
    minutes = []
    with scratch_folder() as data, serving(bench.binary, data) as server:
        server.publish("chain", chain())
        for minute in range(1, bench.steady_minutes + 1):
            taken = load(server.address("chain"), CONNECTIONS, 60)
            log = (data / "millrace.db-wal").stat().st_size / 2**20
            minutes.append((server.mebibytes(), log, taken.p99_ms, 1e6 / taken.runs_per_second))
            progress(f"  minute {minute}: {short(taken.runs_per_second)} runs/s, p99 {short(taken.p99_ms)} ms")
        check_history(server, "chain")
    measures = ("memory", "MiB"), ("the write-ahead log", "MiB"), ("p99", "ms"), ("time per run", "µs")
    for (measure, unit), second, last in zip(measures, minutes[:2][-1], minutes[-1], strict=True):
        yield flat(f"Steady load, minute 2 → {bench.steady_minutes}: {measure}", second, last, unit)
