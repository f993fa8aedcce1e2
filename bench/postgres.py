"""Several workers on a new PostgreSQL: their throughput, and what each run costs the database."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from definitions import chain
from harness import Server, scratch_folder, serving
from load import CONNECTIONS, check_history, load
from table import Bench, Row, short

SCRIPT = Path(__file__).parent.parent / "scripts/postgres"


class Spent(NamedTuple):
    commits: float
    statements: float
    processor_seconds: float
    log_bytes: float


def sql(database: str, statement: str) -> list[str]:
    return subprocess.check_output([SCRIPT, "sql", database, statement], text=True).replace("|", " ").split()


@contextlib.contextmanager
def cluster(bench: Bench, size: int) -> Iterator[tuple[str, list[Server]]]:
    environment = os.environ | {"POSTGRES_OPTIONS": "-c shared_preload_libraries=pg_stat_statements"}
    with scratch_folder() as folder, scratch_folder() as data, contextlib.ExitStack() as running:
        database = subprocess.check_output([SCRIPT, "start", folder], env=environment, text=True).strip()
        running.callback(lambda: subprocess.run([SCRIPT, "crash", folder], check=True))
        sql(database, "CREATE EXTENSION pg_stat_statements")
        flags = "--database", database, "--worker"
        yield database, [running.enter_context(serving(bench.binary, data, *flags, str(name))) for name in range(size)]


def spent(database: str) -> Spent:
    totals = "SELECT sum(calls) FILTER (WHERE query = 'COMMIT'), sum(calls), sum(wal_bytes) FROM pg_stat_statements"
    commits, statements, log_bytes = map(float, sql(database, totals))
    ticks = 0
    for process in sql(database, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"):
        # An autovacuum worker may have gone already.
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{process}/stat").read_text().split()[13:15]))
    return Spent(commits, statements, ticks / os.sysconf("SC_CLK_TCK"), log_bytes)


def load_all(workers: list[Server], name: str, seconds: int) -> int:
    with ThreadPoolExecutor() as threads:
        loads = threads.map(lambda worker: load(worker.address(name), CONNECTIONS // len(workers), seconds), workers)
        return sum(taken.runs for taken in loads)


def rows(bench: Bench) -> Iterator[Row]:
    seconds = 8
    for size in (1, 2, 3):
        with cluster(bench, size) as (database, workers):
            for name, workflow in (("chain10", chain()), ("http10", chain(echo=bench.echo))):
                workers[0].publish(name, workflow)
                load_all(workers, name, 2)
                before, runs = spent(database), load_all(workers, name, seconds)
                each = Spent(*((after - earlier) / runs for earlier, after in zip(before, spent(database), strict=True)))
                check_history(workers[0], name)
                cost = f"{short(each.commits)}, {short(each.statements)}, {short(each.processor_seconds * 1e6)} µs"
                measure = f"PostgreSQL, {name} on {size}: runs/s; commits, statements, CPU, log per run"
                yield Row(measure, f"{short(runs / seconds)}; {cost}, {short(each.log_bytes)} B")
