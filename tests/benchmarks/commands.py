"""Times every command, target type, report and screen on a small and a large input.

python -m tests.benchmarks.commands [scale] [results] [targets] [history]
"""

import json
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.stored_runs import copy_run, practice_workspace, real_run
from tests.benchmarks.workload import measure, serving, tui_eval, write_workspace
from tests.dashboard.terminal import Terminal
from tests.support.project import able_to_fail
from tests.support.server import Raw, Server
from tests.support.transcripts import call, http_target, reply
from tui_eval.operations.location import Location

DATA = Path(__file__).parents[1] / "data"


def timed(title, folder, *arguments, per=None, must_say=""):
    used = measure(tui_eval(*arguments), folder)
    if must_say not in used.output:
        raise SystemExit(f"{title} did not say {must_say!r}:\n{used.output}")
    each = f"  {1000 * used.cpu / per:.2f} ms CPU a case" if per else ""
    print(f"{title:52}{used.wall:6.2f} s {used.cpu:6.2f} s CPU {used.megabytes:4.0f} MB{each}", flush=True)
    return used


def fresh(scratch, name, config=None, cases=None):
    folder = scratch / name
    (folder / "scenarios").mkdir(parents=True)
    if config:
        (folder / "tui-eval.yaml").write_text(json.dumps(config))
        (folder / "scenarios" / "cases.yaml").write_text(
            json.dumps([{"id": f"c{n}", **each} for n, each in enumerate(able_to_fail(cases))])
        )
    return folder


def scale(scratch):
    timed("--help", scratch, "--help")
    with serving() as url:
        for size in (1000, 10_000):
            write_workspace(folder := fresh(scratch, f"workload-{size}"), url, size)
            timed(f"check, {size:,} scenarios", folder, "check", must_say="OK")
            timed(
                f"run, {size:,} cases",
                folder,
                "run",
                "--concurrency",
                64,
                per=size,
                must_say=f"{size * 9 // 10:,} PASS",
            )
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65_536), hard))
    with serving(agent_ms=1000) as url:
        for judged in (False, True):
            write_workspace(folder := fresh(scratch, f"wide-{judged}"), url, 20_000)
            file = folder / "scenarios" / "cases.yaml"
            file.write_text(file.read_text() if judged else re.sub("  judge:.*\n", "", file.read_text()))
            title = f"run, 20,000 at concurrency 1,000, {'two judges' if judged else 'no judge'}"
            used = timed(title, folder, "run", "--concurrency", 1000, must_say="18,000 PASS")
            print(f"  {20 * (1.09 if judged else 1) / used.wall:.0%} of ideal throughput, start-up included")
    server = Server()
    server.routes["/chat"] = Raw(
        json.dumps(
            reply(
                "Fine.",
                call(
                    "dump",
                    result={"rows": [{"planId": f"P{n:07}", "text": "word " * 14} for n in range(9500)]},
                ),
            )
        )
    )
    cases = [{"query": "q", "expects": {"tools": ["dump"], "no_leak": ["planId"]}}] * 500
    folder = fresh(scratch, "large", {"targets": {"agent": http_target(f"{server.url}/chat")}}, cases)
    timed("run, 500 results of 1 MB", folder, "run", must_say="500 PASS")
    timed("run, 500 results of 1 MB, concurrency 64", folder, "run", "--concurrency", 64, must_say="500 PASS")
    timed("report json, the same", folder, "report", "--output", "r.json")
    server.close()


def results(scratch):
    with serving(0, 0) as url:
        for size in (20, 10_000):
            write_workspace(folder := fresh(scratch, f"results-{size}"), url, size)
            for flags in ([], ["--prompt-change", "Be brief", "--why", "Too long"]):
                measure(tui_eval("run", "--concurrency", 64, *flags), folder)
            for command in (
                "compare",
                *(
                    f"report previous --format {format} --output r"
                    for format in ("json", "markdown", "junit", "html")
                ),
                *(
                    "watch",
                    "resume",
                    "cost latest",
                    "changes",
                    "disagreement",
                    "promote latest case-9 --output p.yaml",
                ),
                *(
                    "review latest case-1 --verdict pass --reason fine",
                    "export latest x.db",
                    "merge x.db --db other.db",
                ),
            ):
                timed(f"{command[:40]}, {size:,}", folder, *command.split())
            screens(folder, size)
            for command in ("rejudge", "recheck", "prune --keep 1"):
                timed(f"{command}, {size:,}", folder, *command.split())


def screens(folder, size):
    with Terminal(folder, "watch") as terminal:
        terminal.wait_for("BLOCK")
        for keys, text in (
            ("\r", "Summary"),
            ("F", "Tool-choice"),
            ("C", "What differs"),
            ("J", "faithfulness"),
            ("$", "By judge"),
            ("b", "History"),
        ):
            terminal.read_for(0.5)
            started = time.perf_counter()
            terminal.send(keys)
            terminal.wait_for(text)
            print(f"{f'screen {keys!r}, {size:,}':52}{time.perf_counter() - started:6.2f} s")
            terminal.send("\x1b")


def targets(scratch):
    server = Server()
    stream = (DATA / "protocol-captures" / "agui_ok.sse").read_bytes()
    server.routes["/agui"] = Raw(stream, headers={"Content-Type": "text/event-stream"})
    mcp = [sys.executable, str(DATA.parent / "real" / "mcp_server.py")]
    kinds = {
        "ag_ui": ({"url": f"{server.url}/agui"}, {"query": "q"}),
        "python": ({"function": "agent.py:answer"}, {"query": "q"}),
        "mcp": ({"command": mcp}, {"input": {"tool": "stock", "arguments": {"item": "coke"}}}),
        "recorded": (
            {"format": "otel"},
            {"input": {"recording": str(DATA / "protocol-captures" / "otlp_pydantic_ai.json")}},
        ),
    }
    for size in (20, 2000):
        for kind, (settings, case) in kinds.items():
            folder = fresh(
                scratch, f"{kind}-{size}", {"targets": {"it": {"type": kind, **settings}}}, [case] * size
            )
            (folder / "agent.py").write_text("def answer(message):\n    return message\n")
            timed(f"run on {kind}, {size:,}", folder, "run", per=size, must_say="SHIP")
        with practice_workspace(folder := scratch / f"practice-{size}"):
            for kind, case, count in (
                ("pi_gateway", "plan-today-furnace-1", min(size, 250)),
                ("task_api", "refund-01", min(size, 250)),
            ):
                timed(
                    f"run on {kind}, {count:,} repeats",
                    folder,
                    "run",
                    "--case",
                    case,
                    "--repeat",
                    count,
                    "--concurrency",
                    32,
                    per=count,
                    must_say="SHIP",
                )
            line = json.loads((folder / "data/calibration/starter.jsonl").read_text().splitlines()[0])
            (folder / "set.jsonl").write_text(
                "".join(json.dumps(line | {"id": str(n)}) + "\n" for n in range(size))
            )
            timed(f"calibrate, {size:,}", folder, "calibrate", "set.jsonl", per=size)
            files = [folder / f"a{n}.json" for n in range(size)]
            for file in files:
                file.write_bytes((folder / "data/artifacts/charge-sheet.json").read_bytes())
            gold = "data/artifacts/charge-sheet.gold.json"
            timed(
                f"artifact submit, {size:,}", folder, "artifact", "submit", *files, "--gold", gold, per=size
            )
            timed(f"worker, {size:,}", folder, "worker", "--drain", per=size)
            timed(f"artifact status, {size:,}", folder, "artifact", "status")
    server.close()


def history(scratch):
    original = real_run(folder := scratch / "history")
    with Location.of(folder).store() as store:
        for _ in range(999):
            copy = copy_run(store, original, 30)
            columns = "day, judge, calls, input_tokens, output_tokens, cost, unpriced"
            store.execute(
                f"INSERT INTO spend SELECT ?, {columns} FROM spend WHERE run = ?", copy.key, original.key
            )
    for command in ("runs", "runs --limit 0", "cost", "disagreement", "prune --keep 10"):
        timed(f"{command}, 1,000 runs", folder, *command.split())


if __name__ == "__main__":
    for part in sys.argv[1:] or ("scale", "results", "targets", "history"):
        with tempfile.TemporaryDirectory() as name:
            globals()[part](Path(name))
