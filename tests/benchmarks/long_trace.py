"""Key to paint on traces of 1,000 steps, on a real pseudo-terminal: python -m tests.benchmarks.long_trace"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.dashboard.terminal import Terminal
from tests.support.long_traces import long_recording

TARGET_MS = 50
ROUNDS = 10
SHAPES = {"1 turn": (1, 500), "40 turns": (40, 12), "200 turns": (200, 2)}
PAGE_DOWN = "\x04"
ENTER = "\r"
KEYS = f"jj{ENTER}{ENTER}jjk{PAGE_DOWN}}}{{Ggzzmm6j2"
"""Each of them changes the screen: moving, folding, folding all, raw text, the waterfall and back."""


def record(folder, turns, calls):
    (folder / "tui-eval.yaml").write_text("targets: {saved: {type: recorded, format: pi}}")
    (folder / "long.jsonl").write_text(long_recording(turns, calls).text)
    (folder / "scenarios").mkdir()
    scenario = "{id: long, input: {recording: long.jsonl}, expects: {answer: {contains: tons}}}"
    (folder / "scenarios" / "long.yaml").write_text(scenario)
    subprocess.run([sys.executable, "-m", "tui_eval", "run"], cwd=folder, check=True, capture_output=True)


def cpu_seconds(process):
    """Linux counts it in nanoseconds here, where psutil has hundredths of a second."""
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


def key_to_paint(folder):
    """For each key, the time until the first paint, and the CPU time until the dashboard is idle again."""
    pauses = random.Random(0)
    waits = []
    costs = []
    with Terminal(folder, "watch") as terminal:
        terminal.wait_for("✓ PASS")
        terminal.send(ENTER + "2")
        terminal.wait_for("Thinking")
        terminal.read_for(0.5)
        for key in KEYS * ROUNDS:
            used = cpu_seconds(terminal.process)
            start = time.perf_counter()
            terminal.send(key)
            terminal.wait_for(" ")
            waits.append(time.perf_counter() - start)
            terminal.read_for(pauses.uniform(0.06, 0.1))
            costs.append(cpu_seconds(terminal.process) - used)
    return waits, costs


def p95(seconds):
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def main():
    missed = False
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            record(Path(folder), *shape)
            waits, costs = key_to_paint(Path(folder))
        missed |= p95(waits) > TARGET_MS
        print(
            f"{name:<10} key to paint {p95(waits):4.0f} ms, CPU {p95(costs):4.0f} ms (p95; target {TARGET_MS} ms)"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
