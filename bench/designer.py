"""Runs the designer's benchmark in end2end, which prints each figure as a line of JSON."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from table import Bench, Row

END2END = Path(__file__).parent.parent / "end2end"


def rows(bench: Bench) -> Iterator[Row]:
    environment = os.environ | {"MILLRACE_BIN": str(bench.binary)}
    printed = subprocess.check_output(["npm", "run", "bench"], cwd=END2END, env=environment, text=True)
    for line in printed.splitlines():
        if figures := line.partition("figure: ")[2]:
            measure, figure, target, is_met = json.loads(figures)
            yield Row(f"Designer: {measure}", figure, target, is_met)
