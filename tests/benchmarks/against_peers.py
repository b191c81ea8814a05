"""Runs one workload on tui-eval, a bare asyncio floor and four peers: python -m tests.benchmarks.against_peers

The peers are installed into .ci/tools/peers the first time, and run in a network namespace that has only loopback.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.workload import Measured, measure, serving, stats, tui_eval, write_workspace

SCRIPTS = Path(__file__).with_name("peers")
TOOLS = Path(__file__).parents[2] / ".ci" / "tools"
PACKAGES = {
    "deepeval": ["deepeval==4.3.1"],
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0"],
    "inspect": ["inspect-ai==0.3.299", "openai==3.77.0"],
    "promptfoo": ["promptfoo@0.126.0"],
}
CONCURRENCY = 64
US = ("tui-eval", "tui-eval, dashboard")


def install(name):
    home = TOOLS / "peers" / name
    if not (home / "installed").exists():
        if name == "promptfoo":
            subprocess.run(
                ["npm", "install", "--prefix", home, "--ignore-scripts", *PACKAGES[name]], check=True
            )
        else:
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            subprocess.run([home / "bin" / "pip", "install", "--quiet", *PACKAGES[name]], check=True)
        (home / "installed").touch()


def command_of(name):
    home = TOOLS / "peers" / name
    quiet = ["--no-cache", "--no-share", "--no-table", "--no-progress-bar"]
    return {
        "floor": [sys.executable, "floor.py"],
        "tui-eval": tui_eval("run", "--concurrency", CONCURRENCY),
        "deepeval": [home / "bin/python", "with_deepeval.py"],
        "pydantic-evals": [home / "bin/python", "with_pydantic_evals.py"],
        "inspect": [
            home / "bin/inspect",
            "eval",
            "with_inspect.py",
            "--model=none",
            f"--max-samples={CONCURRENCY}",
            "--display=plain",
        ],
        "promptfoo": [home / "node_modules/.bin/promptfoo", "eval", "-c", "promptfooconfig.cjs", *quiet],
    }[name]


def with_dashboard(folder):
    """Until the screen says that the run has finished."""
    from tests.dashboard.terminal import Terminal

    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with Terminal(folder, "run", "--concurrency", CONCURRENCY) as terminal:
        terminal.wait_for("finished just now")
        wall = time.perf_counter() - started
        terminal.read_for(0.3)
        terminal.send("q")
        terminal.read_for(10)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Measured(
        wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, float("nan"), ""
    )


def run_once(name, size):
    with tempfile.TemporaryDirectory() as scratch, serving() as url:
        folder = Path(shutil.copytree(SCRIPTS, Path(scratch, "work")))
        write_workspace(folder, url, size)
        offline = dict(line.split("=") for line in (SCRIPTS / "offline.env").read_text().split())
        env = (
            os.environ
            | offline
            | {"N": str(size), "CONCURRENCY": str(CONCURRENCY), "BASE_URL": url, "HOME": scratch}
        )
        measured = with_dashboard(folder) if name == US[1] else measure(command_of(name), folder, env)
        done, judged = stats(url), size - size // 10 if name in US else size
        if (done["agent"], done["judge"]) != (size, 2 * judged):
            raise SystemExit(f"{name} did not do the work: {done}\n{measured.output}")
        return measured


def report(names, size, times):
    medians = {}
    for name in names:
        runs = [run_once(name, size) for _ in range(times)]
        medians[name] = Measured(
            *(statistics.median(column) for column in list(zip(*runs, strict=True))[:3]), ""
        )
    peers, floor = [each for name, each in medians.items() if name in PACKAGES], medians["floor"]
    print(
        f"\n{size:,} cases, median of {times}. tui-eval asks no judge after a failed check: 1.8 calls a case, not 2."
    )
    print(
        f"{'':20}{'CPU s':>8}{'wall s':>8}{'MB':>6}{'CPU/floor':>11}{'wall/floor':>11}{'CPU/best':>10}{'wall/best':>10}"
    )
    for name, each in medians.items():
        best = [each[at] / min(peer[at] for peer in peers) for at in (1, 0) if peers]
        ratios = f"{each.cpu / floor.cpu:11.1f}{each.wall / floor.wall:11.2f}" + "".join(
            f"{ratio:10.2f}" for ratio in best
        )
        print(f"{name:20}{each.cpu:8.2f}{each.wall:8.2f}{each.megabytes:6.0f}{ratios}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", default=list(PACKAGES), choices=PACKAGES)
    parser.add_argument("--cases", nargs="+", type=int, default=[20, 1000])
    parser.add_argument("--times", type=int, default=3)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peers and not given.inside:
        # promptfoo needs Node 22.22, which .ci/install-pi provides if the machine's is older.
        os.environ["PATH"] = f"{TOOLS / 'pi' / 'bin'}{os.pathsep}{os.environ['PATH']}"
        for name in given.peers:
            install(name)
        again = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--inside"]
        sys.exit(
            subprocess.run(
                ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-", *again]
            ).returncode
        )
    names = ["floor", *US, *given.peers]
    for name in names:
        run_once(name, 10)  # Compiles its bytecode.
    for size in given.cases:
        report(names, size, given.times)


if __name__ == "__main__":
    main()
