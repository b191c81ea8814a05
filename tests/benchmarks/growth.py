"""What ten times the turns, calls, rows, repeats, rounds or stored runs costs, net of start-up.

python -m tests.benchmarks.growth [turns] [calls] [rows] [repeats] [rounds] [runs]
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks.month import EVERY, Month
from tests.benchmarks.stored_runs import copy_run
from tests.benchmarks.workload import measure, serving, tui_eval, write_workspace
from tui_eval.operations.location import Location
from tui_eval.store import runs

TIMES = 3
NOISE = 0.1
"""Start-up varies by about this many seconds."""
AGENT = '''\
import json

def answer(message, session):
    """A stand-in. Every row of every call has a phone number of its own, which must be masked."""
    turn, calls, rows = map(int, message.split())
    messages = []
    for call in range(calls):
        first = (turn * calls + call) * rows
        found = [{"name": f"Customer {n}", "phone": f"138{n * 7919 % 10**8:08}"} for n in range(first, first + rows)]
        function = {"name": "search", "arguments": json.dumps({"page": call})}
        request = {"id": f"c{turn}-{call}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [request]})
        messages.append({"role": "tool", "tool_call_id": request["id"], "content": json.dumps({"rows": found})})
    return [*messages, {"role": "assistant", "content": "Found them."}]
'''
CONFIG = {
    "targets": {"agent": {"type": "python", "function": "agent.py:answer", "leakage_policy": "private"}},
    "leakage_policies": {"private": {"fields": {"phone": "SENSITIVE"}}},
}


def used_by(folder, *arguments, must_say=""):
    """The median CPU time, and the peak memory."""
    measured = [measure(tui_eval(*arguments), folder) for _ in range(TIMES)]
    for each in measured:
        if must_say not in each.output:
            raise SystemExit(f"{arguments} did not say {must_say!r}:\n{each.output}")
    return median(each.cpu for each in measured), max(each.megabytes for each in measured)


def write_conversation(folder, turns=1, calls=1, rows=2):
    expects = {"tools": {"mode": "set", "names": ["search"] * calls}}
    asked = [{"user": f"{turn} {calls} {rows}", "expects": expects} for turn in range(turns)]
    case = {"id": "long", "input": {"turns": asked}, "expects": {"answer": {"contains": "Found"}}}
    (folder / "scenarios").mkdir()
    (folder / "agent.py").write_text(AGENT)
    (folder / "tui-eval.yaml").write_text(json.dumps(CONFIG))
    (folder / "scenarios" / "cases.yaml").write_text(json.dumps(case))


def conversation(folder, **shape):
    write_conversation(folder, **shape)
    return {"run": used_by(folder, "run", must_say="1 PASS")}


def repeats(folder, size):
    with serving(0, 0) as url:
        write_workspace(folder, url, 5)
        used = {"run": used_by(folder, "run", "--repeat", size, "--concurrency", 64, must_say="5 PASS")}
        with Location.of(folder).store() as store:
            run = runs.resolve(store, "latest").id
        # An edit makes `recheck` replay every trial.
        file = folder / "scenarios" / "cases.yaml"
        file.write_text(file.read_text().replace("[planId]", "[planId, heatId]"))
        used["recheck"] = used_by(folder, "recheck", run, must_say="5 PASS")
        used["rejudge"] = used_by(folder, "rejudge", run, must_say="5 PASS")
        return used


def rounds(folder, size):
    """Played in this process, on a simulated clock. Start-up is the round before them."""
    with serving(0, 0) as url:
        write_workspace(folder, url, 5)
        location = Location.of(folder)
        with location.store(create=True) as store:
            month = Month(location, store)
            month.watch.play_round()
            started = time.process_time()
            for _ in range(size):
                month.now += EVERY
                month.watch.play_round()
            return {"monitor": (time.process_time() - started, psutil.Process().memory_info().rss / 2**20)}


def stored_runs(folder, size):
    with serving(0, 0) as url:
        write_workspace(folder, url, 20)
        measure(tui_eval("run"), folder)
        with Location.of(folder).store() as store:
            original = runs.resolve(store, "latest")
            for _ in range(size - 1):
                copy_run(store, original, 20)
        return {command: used_by(folder, *command.split()) for command in ("runs --limit 0", "run")}


AXES = {
    "turns": (500, lambda folder, size: conversation(folder, turns=size)),
    "calls": (3000, lambda folder, size: conversation(folder, calls=size)),
    "rows": (10_000, lambda folder, size: conversation(folder, rows=size)),
    "repeats": (100, repeats),
    "rounds": (30, rounds),
    "runs": (500, stored_runs),
}
"""The smaller size of each axis, and what measures it."""


def at_size(measure_axis, size):
    with tempfile.TemporaryDirectory() as name:
        return measure_axis(Path(name), size)


def main(axes):
    for axis in axes:
        size, measure_axis = AXES[axis]
        least, small, large = (at_size(measure_axis, each) for each in (1, size, 10 * size))
        for command, (start_up, _) in least.items():
            small_cpu, small_megabytes = small[command]
            large_cpu, large_megabytes = large[command]
            ratio = "too little to compare"
            if small_cpu - start_up >= NOISE:
                ratio = f"{(large_cpu - start_up) / (small_cpu - start_up):.1f} times the cost"
            print(
                f"{axis}, {command}: 1 takes {start_up:.2f} s,"
                f" {size:,} take {small_cpu:.2f} s and {small_megabytes:.0f} MB,"
                f" {10 * size:,} take {large_cpu:.2f} s and {large_megabytes:.0f} MB;"
                f" {ratio}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or AXES)
