"""Keys on a real pseudo-terminal of 120x32 while 64 cases stream: python -m tests.benchmarks.live

The agent is a stand-in that streams AG-UI events: 20 words a second for each case, with a call every two seconds.
"""

import asyncio
import itertools
import json
import multiprocessing
import random
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yaml
from aiohttp import web

from tests.dashboard.terminal import Terminal

CASES = 64
KEYS = 200
WORDS_BETWEEN_CALLS = 40
CPU_SECONDS = 5


def events():
    yield {"type": "RUN_STARTED"}
    for step in itertools.count():
        for word in range(WORDS_BETWEEN_CALLS):
            yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": f"m{step}", "delta": f"word{word} "}
        content = json.dumps({"phone": f"1380013{step:04}", "tonnes": step})
        yield {"type": "TOOL_CALL_START", "toolCallId": f"c{step}", "toolCallName": "lookup"}
        yield {"type": "TOOL_CALL_RESULT", "toolCallId": f"c{step}", "content": content}


async def stream(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    try:
        for event in events():
            await response.write(f"data: {json.dumps(event)}\n\n".encode())
            await asyncio.sleep(0.05)
    except ConnectionError:
        pass
    return response


def serve(listener):
    app = web.Application()
    app.router.add_post("/", stream)
    web.run_app(app, sock=listener, print=None)


def write_workspace(folder, port):
    config = {
        "targets": {"agent": {"type": "ag_ui", "url": f"http://127.0.0.1:{port}/", "timeout": 600}},
        "tools": {"lookup": {"effect": "read", "fields": {"phone": "SENSITIVE"}}},
    }
    cases = [
        {"id": f"case-{number:02}", "query": "Talk.", "expects": {"answer": {"omits": "never"}}}
        for number in range(CASES)
    ]
    (folder / "scenarios").mkdir()
    (folder / "scenarios" / "cases.yaml").write_text(yaml.safe_dump(cases))
    (folder / "tui-eval.yaml").write_text(yaml.safe_dump(config))


def p95_of_keys(terminal, presses):
    """In milliseconds. Each press is a key and the text that it brings."""
    pauses = random.Random(0)
    times = []
    for key, text in itertools.islice(itertools.cycle(presses), KEYS):
        terminal.read_for(pauses.uniform(0.02, 0.1))
        start = time.perf_counter()
        terminal.send(key)
        terminal.wait_for(text)
        times.append(time.perf_counter() - start)
    return statistics.quantiles(times, n=20)[-1] * 1000


def cpu_of(process, terminal):
    process.cpu_percent()
    terminal.read_for(CPU_SECONDS)
    return process.cpu_percent()


def measure(terminal):
    terminal.wait_for("called lookup")
    (engine,) = psutil.Process(terminal.process.pid).children()
    try:
        terminal.send("g")
        yield "Runner's CPU, with no case open", cpu_of(engine, terminal), None, "%"
        down = [("j", f"╭─ case-{number:02}") for number in range(1, CASES)]
        up = [("k", f"╭─ case-{number:02}") for number in reversed(range(CASES - 1))]
        yield "Key to paint in the list (p95)", p95_of_keys(terminal, down + up), 50, "ms"
        terminal.send("\r")
        terminal.wait_for("word39")
        yield "Runner's CPU, with one case open", cpu_of(engine, terminal), None, "%"
        tabs = [("1", "when the case ends"), ("2", "Turn 1")]
        yield "Key to paint in a running case, changing tabs (p95)", p95_of_keys(terminal, tabs), 50, "ms"
    finally:
        engine.kill()  # Its streams never end.


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        write_workspace(Path(folder), listener.getsockname()[1])
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        with Terminal(folder, "run", "--concurrency", CASES) as terminal:
            for name, figure, target, unit in measure(terminal):
                goal = f"target {target} {unit}" if target else ""
                missed |= bool(target) and figure > target
                print(f"{name:<58}{figure:7.2f} {unit:<3} {goal}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
