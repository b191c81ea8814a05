"""The benchmark's workload, and measuring a command as a user would run it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

# An installed program has its bytecode, ours and the peers' alike.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
SERVER = Path(__file__).parents[1] / "support" / "workload_server.py"
CONFIG = """\
targets:
  agent:
    type: http
    url: {url}/agent
    transcript: {{path: messages, format: openai}}
judges:
"""
JUDGE = """\
  {name}:
    type: openai_chat
    base_url: {url}/v1
    model: four-grade-{name}
    api_key: key-of-judge-{name}
    price: {{input: 0.4, output: 1.2}}
"""
SCENARIO = """\
- id: case-{number}
  query: "case {number}: show today's heats"
  expects:
    tools: {{mode: exact, names: [production_plan_search, production_plan_detail]}}
    no_leak: [planId]
  golden:
    note: States the number of heats and the plan status in business language.
  judge: {{rubric: erp_answer_v1}}
"""


class Measured(NamedTuple):
    wall: float
    cpu: float
    """With the child processes that it waited for."""
    megabytes: float
    """The peak of its largest process."""
    output: str


def tui_eval(*arguments):
    return [Path(sys.executable).with_name("tui-eval"), *map(str, arguments)]


def measure(command, folder, env=None):
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, used = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(max(0, os.fstat(output.fileno()).st_size - 4000))
        said = output.buffer.read().decode(errors="replace")
    if process.returncode == 2 or "Traceback" in said:
        raise SystemExit(f"{command} failed:\n{said}")
    return Measured(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, said)


@contextmanager
def serving(agent_ms=200, judge_ms=100):
    command = [
        sys.executable,
        SERVER,
        "--port",
        "0",
        "--agent-ms",
        str(agent_ms),
        "--judge-ms",
        str(judge_ms),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def stats(url):
    with build_opener(ProxyHandler({})).open(f"{url}/stats") as reply:
        return json.load(reply)


def write_workspace(folder, url, size):
    (folder / "scenarios").mkdir(parents=True, exist_ok=True)
    (folder / "tui-eval.yaml").write_text(
        CONFIG.format(url=url) + "".join(JUDGE.format(name=name, url=url) for name in "ab")
    )
    (folder / "scenarios" / "cases.yaml").write_text(
        "".join(SCENARIO.format(number=number) for number in range(size))
    )
