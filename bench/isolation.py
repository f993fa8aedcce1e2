"""Workflows, back ends and readers that could take a worker down, each beside a trivial workflow on a new server."""

import contextlib
import http.client
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bystander import beside
from definitions import REQUEST, compose, workflow
from harness import Json, Server, expect, fetch, patiently, post, scratch_folder, serving
from table import Bench, Row, short

MEMORY_CAP = 4 << 30
BUDGET = "--memory-budget", "512MiB"
FILE_BYTES = 20_000_000
HANG_SECONDS = 10
STEPS_PER_ITEM = 30
MOST_OPENING_MS = 200
MOST_OPENING_MIB = 50
SPLIT = {**REQUEST, "splitOn": "@triggerBody()"}


def get(uri: str) -> Json:
    return {"type": "Http", "inputs": {"method": "GET", "uri": uri, "retryPolicy": {"type": "none"}}}


def each(items: int, **actions: Json) -> Json:
    return {"type": "Foreach", "foreach": f"@range(0, {items})", "actions": actions}


def scaled(bench: Bench, count: int) -> int:
    return max(1, round(count * bench.scale))


def capped(bench: Bench, data: Path, *flags: str) -> contextlib.AbstractContextManager[Server]:
    # A drain would wait for the calls that hang.
    return serving(bench.binary, data, "--drain-time", "1s", *flags, memory_cap=MEMORY_CAP)


def statuses(server: Server, name: str) -> list[str]:
    """Of its runs once they have ended, newest first."""
    server.await_ends(name, pause=0.25)
    return [run["properties"]["status"] for run in server.call(f"/runs?workflow={name}&$top=1000")["value"]]


def hanging(bench: Bench, back_end: str, data: Path, rows: list[Row]) -> None:
    runs, hang = scaled(bench, 400), get(f"{back_end}/hang")
    with capped(bench, data) as server:
        server.publish("hang", workflow(SPLIT, Each=each(20, Send=hang)))
        with beside(server, f"{runs} runs of 20 calls to a back end that hangs", rows, Call=get(bench.echo)):
            post(server.address("hang"), json.dumps([0] * runs).encode())
            time.sleep(HANG_SECONDS)


def queries(bench: Bench, _: str, data: Path, rows: list[Row]) -> None:
    count = scaled(bench, 30_000)
    inputs = {"from": "@triggerBody()['rows']", "where": "@contains(triggerBody()['known'], item()['id'])"}
    ids = [f"row-{number}" for number in range(count * 2)]
    body = {"rows": [{"id": name} for name in ids[:count]], "known": ids[::2]}
    with capped(bench, data) as server:
        server.publish("query", workflow(Query={"type": "Query", "inputs": inputs}))
        address, encoded = server.address("query"), json.dumps(body).encode()
        with beside(server, f"Two Queries with contains() over {count:,} rows", rows):
            for _run in range(2):
                post(address, encoded)
            expect(statuses(server, "query"), ["Succeeded"] * 2, "statuses of the Queries")


def downloads_in_a_loop(bench: Bench, back_end: str, data: Path, rows: list[Row]) -> None:
    files, last = scaled(bench, 200), f"{back_end}/last"
    steps = {"Each": each(files, Get=get(back_end + "/files/@{item()}")), "Count": compose("@length(result('Each'))")}
    with capped(bench, data, *BUDGET) as server:
        server.publish("loop", workflow(REQUEST, "Stateful", **steps, Last=get(last)))
        post(last, b"500")
        began = time.monotonic()
        with beside(server, f"{files} downloads of 20 MB in a loop, and its result()", rows):
            run = server.run_to_end("loop", {})
            seconds = time.monotonic() - began
        failure = server.call(f"/workflows/loop/runs/{run}")["properties"]["failure"]
        rows.append(finished("in a loop", files, failure["action"] == "Last", seconds))

    # The failed run is read by a server that has none of it in memory.
    with capped(bench, data, *BUDGET) as server:
        post(last, b"200")
        before = fetch(f"{back_end}/downloads")
        with beside(server, "That run's resubmit dialog, and its resume in bulk", rows):
            for start in ("trigger", "failure"):
                server.call(f"/workflows/loop/runs/{run}/resubmit", {"from": start, "dryRun": True})
            began = time.monotonic()
            server.call("/runs/resubmit", {"runs": [run], "from": "failure"})
            for _ in patiently("the resume"):
                if len(ended := statuses(server, "loop")) > 1 and ended[0] != "Running":
                    break
            seconds = time.monotonic() - began
        has_resumed = ended[0] == "Succeeded" and fetch(f"{back_end}/downloads") == before
        rows.append(finished("resumed, with none made again", files, has_resumed, seconds))


def downloads_by_split_on(bench: Bench, back_end: str, data: Path, rows: list[Row]) -> None:
    files = scaled(bench, 200)
    with capped(bench, data, *BUDGET) as server:
        server.publish("split", workflow(SPLIT, Get=get(back_end + "/files/@{triggerBody()}")))
        began = time.monotonic()
        with beside(server, f"splitOn starts {files} runs that each download 20 MB", rows):
            post(server.address("split"), json.dumps(list(range(files))).encode())
            ended, seconds = statuses(server, "split"), time.monotonic() - began
        rows.append(finished("by splitOn", files, ended == ["Succeeded"] * files, seconds))


def finished(how: str, files: int, has_finished: bool, seconds: float) -> Row:
    figure = f"finished in {short(seconds)} s" if has_finished else "failed"
    return Row(f"{files} downloads under a budget of 512 MiB, {how}", figure, "finished", has_finished)


def huge_run(bench: Bench, _: str, data: Path, rows: list[Row]) -> None:
    items = scaled(bench, 100_000)
    steps = f"a run of {items * STEPS_PER_ITEM:,} steps"
    body = workflow(REQUEST, "Stateful", **{f"Step{number}": compose("@item()") for number in range(STEPS_PER_ITEM)})
    with capped(bench, data) as server:
        server.publish("huge", workflow(Each=each(items, **body["definition"]["actions"]), Last=compose("done")))
        with beside(server, f"Making {steps}", rows):
            run = server.run_to_end("huge", {})
        expect(statuses(server, "huge"), ["Succeeded"], "status of the huge run")

    with capped(bench, data) as server:
        idle, began = server.mebibytes(), time.monotonic()
        open_run(server, run)
        milliseconds, mebibytes = (time.monotonic() - began) * 1000, server.mebibytes("VmHWM") - idle
        rows.append(cost(f"Opening {steps} on a new server", milliseconds, mebibytes))
        with beside(server, "Opening and listing it ten times", rows):
            for _time in range(10):
                open_run(server, run)
                server.call("/workflows/huge/runs")

    with capped(bench, data, *BUDGET) as server:
        idle, began = server.mebibytes(), time.monotonic()
        preview = server.call(f"/workflows/huge/runs/{run}/resubmit", {"from": "trigger", "dryRun": True})
        milliseconds, mebibytes = (time.monotonic() - began) * 1000, server.mebibytes("VmHWM") - idle
        expect(max(action["count"] for action in preview["rerun"]), items, "repetitions in the preview")
        rows.append(cost(f"Previewing a resubmit of {steps} on a new server", milliseconds, mebibytes))
        with beside(server, "Resuming it at its last action, under a budget of 512 MiB", rows):
            server.call(f"/workflows/huge/runs/{run}/resubmit", {"actionsToResubmit": [{"name": "Last"}]})
            expect(statuses(server, "huge"), ["Succeeded"] * 2, "statuses of the huge run and its resume")


def cost(what: str, milliseconds: float, mebibytes: float) -> Row:
    figure, target = f"{short(milliseconds)} ms; {short(mebibytes)} MiB", f"{MOST_OPENING_MS} ms; {MOST_OPENING_MIB} MiB"
    is_met = milliseconds < MOST_OPENING_MS and mebibytes < MOST_OPENING_MIB
    return Row(f"{what}: time; memory", figure, f"under {target}", is_met)


def open_run(server: Server, run: str) -> None:
    """Asks for what the run's page does."""
    expect(server.call(f"/workflows/huge/runs/{run}?$expand=workflow/properties")["properties"]["status"], "Succeeded", "status")
    server.call(f"/workflows/huge/runs/{run}/records")


def rows(bench: Bench) -> Iterator[Row]:
    command = [str(Path(__file__).with_name("slow_back_end.py")), str(FILE_BYTES)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            back_end = process.stdout.readline().strip() if process.stdout else ""
            for measure in (hanging, queries, downloads_in_a_loop, downloads_by_split_on, huge_run):
                found: list[Row] = []
                with scratch_folder() as data:
                    try:
                        measure(bench, back_end, data, found)
                    except (OSError, http.client.HTTPException) as error:
                        found.append(Row(measure.__name__.replace("_", " ").capitalize(), str(error), "served", False))
                yield from found
        finally:
            process.terminate()
