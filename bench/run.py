#!/usr/bin/env python3
"""Runs the benchmarks and prints one table. A wrong reply or history ends it with an error; a missed target is marked."""

import argparse
import subprocess
import time
from pathlib import Path

import chains
import designer
import gates
import growth
import isolation
import postgres
import steady
import stored
from table import Bench, markdown, progress

PARTS = {
    "chains": chains.rows,
    "foreach": growth.foreach,
    "burst": growth.burst,
    "waiting": growth.waiting,
    "payload": growth.payload,
    "flat-file": growth.flat_file,
    "stored": stored.rows,
    "steady": steady.rows,
    "postgres": postgres.rows,
    "gates": gates.rows,
    "isolation": isolation.rows,
    "designer": designer.rows,
}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=existing, required=True, help="cargo's release folder; ./dev gives this")
    parser.add_argument("peers", type=existing, nargs="?", help="the script that measures a rival")
    parser.add_argument("--burst", type=existing, help="the folder of Microsoft's dispatcher.json and enricher.json")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="of the chains and their rivals (default: 3)")
    parser.add_argument("--steady-minutes", type=int, default=10)
    parser.add_argument("--scale", type=float, default=1, help="of the runs, rows and files in the part isolation (default: 1)")
    parser.add_argument("--without", nargs="+", choices=chains.SLOW_RIVALS, default=[], help="rivals to leave out")
    given = parser.parse_args()
    slow_rivals = [name for name in chains.SLOW_RIVALS if given.peers and name not in given.without]

    rows, began = [], time.monotonic()
    with subprocess.Popen([given.build / "examples/echo"], stdout=subprocess.PIPE, text=True) as echo:
        try:
            address = echo.stdout.readline().strip() if echo.stdout else ""
            programs = given.build / "millrace", given.build / "examples/seed"
            sizes = given.rounds, given.steady_minutes, given.scale
            bench = Bench(*programs, address, given.peers, slow_rivals, given.burst, *sizes)
            for name in given.only:
                progress(f"{(time.monotonic() - began) / 60:.1f} min: {name}")
                for row in PARTS[name](bench):
                    progress(f"  {row.measure}: {row.figure}")
                    rows.append(row)
        finally:
            echo.terminate()
    print(markdown(rows))


if __name__ == "__main__":
    main()
