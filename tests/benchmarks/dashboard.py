"""The dashboard's speed on a real pseudo-terminal of 120x32: python -m tests.benchmarks.dashboard"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.stored_runs import case_id, copy_run, practice_workspace, real_run
from tests.dashboard.terminal import Terminal
from tui_eval.operations.location import Location
from tui_eval.store import history

OPENINGS, KEYS, IDLE_SECONDS = 7, 200, 10
STREAMING = 10_000


def first_paint(folder):
    """From starting the process to a list with cases in it."""
    times = []
    for _ in range(OPENINGS):
        start = time.perf_counter()
        with Terminal(folder, "watch") as terminal:
            terminal.wait_for("✗ FAIL")
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def idle_cpu(folder):
    with Terminal(folder, "watch") as terminal:
        terminal.wait_for("✗ FAIL")
        terminal.read_for(1)
        process = psutil.Process(terminal.process.pid)
        process.cpu_percent()
        terminal.read_for(IDLE_SECONDS)
        return process.cpu_percent()


def key_to_paint(folder, store, run):
    """From `j` to the preview of the next case, while a real engine works. Also returns its cases a second."""
    pauses, times = random.Random(0), []
    with practice_workspace(folder), Terminal(folder, "resume") as terminal:
        terminal.wait_for("LIVE")
        while history.jobs_left(store, run.key) == STREAMING:
            terminal.read_for(0.2)
        # In file order the next case is known beforehand.
        terminal.send("og")
        terminal.wait_for(f"╭─ {case_id(0)}")
        began, had = time.perf_counter(), history.jobs_left(store, run.key)
        for position in range(1, KEYS + 1):
            terminal.read_for(pauses.uniform(0.02, 0.1))
            start = time.perf_counter()
            terminal.send("j")
            terminal.wait_for(f"╭─ {case_id(position)}")
            times.append(time.perf_counter() - start)
        left = history.jobs_left(store, run.key)
        assert 0 < left < had, "the run was not streaming throughout"
        return statistics.quantiles(times, n=20)[-1], (had - left) / (time.perf_counter() - began)


def measure(folder):
    original = real_run(folder)
    with Location.of(folder).store() as store:
        copy_run(store, original, 10_000, baseline=copy_run(store, original, 10_000))
        yield "First paint, 10,000 cases and a baseline (median)", first_paint(folder), 0.7, "s"
        yield "CPU when idle", idle_cpu(folder), 2, "%"
        with store.writing():
            for _ in range(1_000):
                copy_run(store, original, 25, baseline=original)
        yield "First paint, 1,000 stored runs (median)", first_paint(folder), 0.7, "s"
        p95, pace = key_to_paint(folder, store, copy_run(store, original, 100_000, unfinished=STREAMING))
        yield f"Key to paint, 100,000 rows, {pace:.0f} cases a second (p95)", p95 * 1000, 50, "ms"


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for name, figure, target, unit in measure(Path(folder)):
            missed |= figure > target
            print(f"{name:<58}{figure:7.2f} {unit:<3} target {target} {unit}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
