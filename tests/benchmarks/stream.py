"""The CPU time that a stream of 2,000 tokens adds to a case: python -m tests.benchmarks.stream"""

import asyncio
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from aiohttp import web

from tests.benchmarks.latency import STREAM, TOKEN
from tests.benchmarks.workload import measure, tui_eval
from tui_eval.verdict.figures import percentile

TOKENS = 2000
TIMES = 3
SHAPES = (("In a burst", 0, 64, 1), ("A token a millisecond", 0.001, 64, 16))
"""The seconds between tokens, the cases, and how many of them run at once."""


class Agent:
    """A stand-in that writes each token by itself, and notes how long each stream took."""

    def __init__(self):
        self.seconds = []

    async def stream(self, request):
        started = time.perf_counter()
        tokens, pause = (await request.json())["message"].split()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for number in range(int(tokens)):
            if (wait := started + number * float(pause) - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            await response.write(TOKEN)
        await response.write(b"data: [DONE]\n\n")
        self.seconds.append(time.perf_counter() - started)
        return response


def run(url, question, count, concurrency):
    """Returns the CPU time of the command, and the p95 latency that it reported."""
    config = {"targets": {"agent": {"type": "http", "url": url, **STREAM}}}
    expects = {"answer": {"contains": "word"}}
    cases = [{"id": f"c{n}", "query": question, "expects": expects} for n in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "scenarios").mkdir()
        (folder / "tui-eval.yaml").write_text(json.dumps(config))
        (folder / "scenarios" / "cases.yaml").write_text(json.dumps(cases))
        used = measure(tui_eval("run", "--concurrency", concurrency), folder)
        if f"{count} PASS" not in used.output:
            raise SystemExit(used.output)
        measure(tui_eval("report", "--output", "report.json"), folder)
        return used.cpu, json.loads((folder / "report.json").read_text())["figures"]["overall"]["p95Seconds"]


async def main():
    agent = Agent()
    app = web.Application()
    app.add_routes([web.post("/", agent.stream)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
    for name, pause, count, concurrency in SHAPES:
        added = []
        for _ in range(TIMES):
            # Two tokens that take as long, so that only the reading of the tokens is left.
            short, _ = await asyncio.to_thread(run, url, f"2 {pause * TOKENS}", count, concurrency)
            agent.seconds.clear()
            long, reported = await asyncio.to_thread(run, url, f"{TOKENS} {pause}", count, concurrency)
            added.append(1000 * (long - short) / count)
        print(
            f"{name}: {median(added):.1f} ms of CPU a stream;"
            f" p95 {percentile(agent.seconds, 0.95):.3f} s, reported {reported} s",
            flush=True,
        )
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
