"""The one table that the benchmarks fill."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

FLAT_WITHIN = 1.5


@dataclass(frozen=True)
class Bench:
    """What every part is given."""

    binary: Path
    seeder: Path
    # The address of a server that answers with the body that it is sent.
    echo: str
    peers: Path | None
    slow_rivals: list[str]
    burst: Path | None
    rounds: int
    steady_minutes: int
    # Of the work that could take a worker down; 1 is its full size.
    scale: float


class Row(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    is_met: bool = True


def flat(measure: str, usual: float, tenfold: float, unit: str) -> Row:
    """A figure at the usual size and at ten times that, which should be no worse for it."""
    figure = f"{short(usual)} → {short(tenfold)} {unit}"
    return Row(measure, figure, f"{tenfold / usual:.2f}× (at most {FLAT_WITHIN})", tenfold <= usual * FLAT_WITHIN)


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def markdown(rows: list[Row]) -> str:
    lines = [("Measure", "Figure", "Against its target")]
    lines += [(row.measure, row.figure, row.target + ("" if row.is_met else ": **missed**")) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = [[cell.ljust(width) for cell, width in zip(line, widths, strict=True)] for line in lines]
    padded.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
