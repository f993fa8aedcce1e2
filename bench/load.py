"""Loads a chain of ten steps with wrk, and checks every reply and a sample of the history."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from definitions import STEPS
from harness import Server, expect, fetch, post

CONNECTIONS = 64
HISTORIES_CHECKED = 3
# 195 bytes.
ORDER = {
    "id": "ord-731904",
    "customer": {"name": "Grace Hopper", "email": "gmh@example.com"},
    "items": [{"sku": "K-310", "qty": 3, "price": 12.5}, {"sku": "M-425", "qty": 1, "price": 7.75}],
    "currency": "USD",
    "total": 45.25,
}
BODY = json.dumps(ORDER, separators=(",", ":"))
REPLY = f'{{"n":{STEPS},"order":{BODY}}}'


class Load(NamedTuple):
    runs: int
    runs_per_second: float
    median_ms: float
    p99_ms: float


def load(address: str, connections: int, seconds: int) -> Load:
    script = Path(__file__).with_suffix(".lua")
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", "-s", str(script), address]
    printed = subprocess.check_output(command, env=os.environ | {"BODY": BODY, "REPLY": REPLY}, text=True)
    runs, faults, microseconds, median, p99 = map(float, printed.splitlines()[-1].split())
    expect(faults, 0, "number of bad replies")
    return Load(int(runs), runs / microseconds * 1e6, median / 1000, p99 / 1000)


def ask_once(address: str) -> None:
    expect(post(address, BODY.encode()), json.loads(REPLY), "reply")


def check_history(server: Server, name: str) -> None:
    """Every step of the newest runs is there, with its own result."""
    server.await_ends(name)
    runs = server.call(f"/runs?workflow={name}&$top={HISTORIES_CHECKED}")["value"]
    expect([run["properties"]["status"] for run in runs], ["Succeeded"] * HISTORIES_CHECKED, "history")
    for run in runs:
        for number in range(1, STEPS + 1):
            step = server.call(f"/workflows/{name}/runs/{run['name']}/actions/Step{number}")["properties"]
            outputs = fetch(step["outputsLink"]["uri"])
            expect(outputs.get("body", outputs), {"n": number, "order": ORDER}, f"outputs of step {number}")


def settle() -> None:
    """Lets the disk and the last phase's stragglers finish."""
    os.sync()
    time.sleep(1)
