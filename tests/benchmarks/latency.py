"""Compares the reported latency with the server's own: python -m tests.benchmarks.latency"""

import asyncio
import json
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from aiohttp import web

from tests.benchmarks.workload import tui_eval
from tests.support.transcripts import call, reply
from tui_eval.verdict.figures import percentile

TOKEN = b'data: {"id":"1","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}\n\n'
TRANSCRIPT = {"transcript": {"path": "messages", "format": "openai"}, "leakage_policy": "private"}
STREAM = {"stream": {"text": "choices[0].delta.content", "until": "data == '[DONE]'"}}
SHAPES = (
    ("Small replies", "reply", ["0.5 0"] * 1000, 256),
    ("Small replies", "reply", ["0.5 0"] * 1000, 1000),
    ("300 masked rows in each", "reply", ["1 300"] * 128, 64),
    ("One result of 5,000 masked rows among 40", "reply", ["0.1 5000", *["0.5 0"] * 40], 8),
    ("Streams of 2,000 tokens", "stream", ["2 2000"] * 128, 128),
)
"""Each question gives the seconds that the agent takes, and its rows or tokens."""


@cache
def reply_with(rows):
    found = [{"name": f"Customer {n}", "phone": f"138{n * 7919:08d}"} for n in range(rows)]
    return json.dumps(reply("A word.", call("search", result={"rows": found})))


class Agent:
    """A stand-in that notes how long it took over each request."""

    def __init__(self):
        self.seconds = []

    async def reply(self, request):
        started = time.perf_counter()
        seconds, rows = (await request.json())["message"].split()
        await asyncio.sleep(float(seconds))
        response = web.json_response(text=reply_with(int(rows)))
        self.seconds.append(time.perf_counter() - started)
        return response

    async def stream(self, request):
        started = time.perf_counter()
        seconds, tokens = (await request.json())["message"].split()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for piece in range(1, 21):
            await asyncio.sleep(started + float(seconds) * piece / 20 - time.perf_counter())
            await response.write(TOKEN * (int(tokens) // 20))
        await response.write(b"data: [DONE]\n\n")
        self.seconds.append(time.perf_counter() - started)
        return response


def reported(url, route, questions, concurrency):
    target = {"type": "http", "url": f"{url}/{route}", **(STREAM if route == "stream" else TRANSCRIPT)}
    config = {
        "targets": {"agent": target},
        "leakage_policies": {"private": {"fields": {"phone": "SENSITIVE"}}},
    }
    expects = {"answer": {"contains": "word"}}
    cases = [{"id": f"c{n}", "query": query, "expects": expects} for n, query in enumerate(questions)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "scenarios").mkdir()
        (folder / "tui-eval.yaml").write_text(json.dumps(config))
        (folder / "scenarios" / "cases.yaml").write_text(json.dumps(cases))
        command = tui_eval("run", "--concurrency", concurrency, "--json", "report.json")
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return json.loads((folder / "report.json").read_text())["figures"]["overall"]["p95Seconds"]


async def main():
    agent = Agent()
    app = web.Application()
    app.add_routes([web.post("/reply", agent.reply), web.post("/stream", agent.stream)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    for name, route, questions, concurrency in SHAPES:
        agent.seconds.clear()
        ours = await asyncio.to_thread(reported, url, route, questions, concurrency)
        print(
            f"{name}, concurrency {concurrency}: p95 {percentile(agent.seconds, 0.95):.3f} s, reported {ours} s"
        )
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
