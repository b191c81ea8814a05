import itertools
import random
import resource
import signal
import threading
import time
from collections import Counter

import psutil
import pytest

from tests.support.project import wait_until
from tests.support.server import PASSING
from tests.support.transcripts import call, reply
from tui_eval.store import cases, runs

COST_OF_A_CALL = (5 * 1000 + 5 * 100 + 20 * 2000) / 1e6


def suite(size):
    """Of every ten, one fails a check and one writes. A failure is printed, so it can be held against the store."""

    def expects(n):
        tools = {3: f"missing_{n}", 7: "confirm_it"}
        return {"expects": {"tools": [tools[n % 10]]}} if n % 10 in tools else {}

    return [{"query": f"q{n}", "judge": {}, **expects(n)} for n in range(1, size + 1)]


def asked(server):
    return Counter(seen.body["message"] for seen in server.to("/chat"))


def stored(project):
    with project.store() as store:
        run = runs.resolve(store, "latest")
        return {
            row.info.id: (row.outcome, bool(cases.events(store, row.key)))
            for row in cases.rows(store, run.key)
        }


def shown(output):
    return {
        line.split()[2]: line.split()[1]
        for line in output.splitlines()
        if line.startswith(("x FAIL", "! ERROR"))
    }


@pytest.fixture
def busy_agent(project, server, agent, judges):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["concurrency"] = 4
    agent |= {f"q{n}": reply("Done.", call("confirm_it")) for n in range(7, 1000, 10)}


@pytest.mark.parametrize("seed", range(5))
def test_ten_kills_at_random_moments_lose_and_repeat_nothing(project, server, busy_agent, seed):
    chance, size = random.Random(seed), 100
    project.cases(*suite(size))
    answered = {}
    for number in range(10):
        before, running = len(server.seen), project.spawn("resume" if number else "run")
        # The last few land among the writes, which come last and one at a time.
        moment = before + chance.randint(1, 60 if len(asked(server)) < size * 0.8 else 6)
        wait_until(
            lambda moment=moment, running=running: len(server.seen) >= moment or running.poll() is not None
        )
        time.sleep(chance.uniform(0, 0.004))
        running.kill()
        output, now = running.stdout.read(), stored(project)
        assert shown(output).items() <= {case: outcome for case, (outcome, _) in now.items()}.items()
        answered = {
            f"q{case[1:]}": asked(server)[f"q{case[1:]}"] for case, (_, kept) in now.items() if kept
        } | answered

    report = project.verdict("resume").report
    counts = asked(server)
    assert {question: counts[question] for question in answered} == answered
    for number, case in enumerate(report["cases"], 1):
        cause = case["rootCauses"][0]["code"] if case["rootCauses"] else None
        assert cause in {3: ["tool_sequence"], 7: [None, "write_interrupted"]}.get(number % 10, [None])
        assert number % 10 != 7 or counts[f"q{number}"] <= 1
        assert sorted(each["judge"] for each in case["judges"]) == ([] if cause else ["a", "b"])
    assert report["cost"]["judges"] == pytest.approx(2 * report["counts"]["PASS"] * COST_OF_A_CALL)
    assert (report["unfinished"], sum(report["counts"].values())) == (0, size)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_costs_nothing(project, server, judges, busy_agent, number):
    project.cases(*suite(40))
    calls, running = itertools.count(), project.spawn("run")
    judges["/a/"] = lambda request: (next(calls) == 5 and running.send_signal(number)) or PASSING
    assert running.wait() == 130
    assert project.verdict("resume").report["counts"]["PASS"] == 36
    assert (set(asked(server).values()), len(server.to("/a/"))) == ({1}, 36)


def test_two_resumes_at_once_share_the_work(project, server, agent, busy_agent):
    project.run(*suite(60), flags=["--max-cost", 0])
    both = threading.Barrier(8)
    agent |= {f"q{n}": lambda request: (both.wait(60), reply("Fine."))[1] for n in (1, 2, 3, 4, 5, 6, 8, 9)}
    running = [project.spawn("resume", "--max-cost", 1000) for _ in range(2)]
    assert [process.wait() for process in running] == [1, 1]
    assert (list(asked(server).values()), len(server.to("/a/"))) == ([1] * 60, 54)


def test_a_full_disk_loses_nothing_that_was_shown(project, server, busy_agent):
    """A limit on file size stands in for the disk: SQLite's write fails either way."""
    project.cases(*suite(100))
    running = project.spawn(
        "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))
    )
    output = running.stdout.read()
    assert (running.wait(), "tui-eval resume" in output, "Traceback" in output) == (3, True, False)
    assert shown(output).items() <= {case: outcome for case, (outcome, _) in stored(project).items()}.items()
    assert project.verdict("resume").report["counts"]["PASS"] == 90


def test_killing_the_dashboard_leaves_no_process(project, server, agent):
    from tests.dashboard.terminal import Terminal

    release = threading.Event()
    agent["q"] = lambda request: release.wait(60) and reply("Fine.")
    project.cases(*[{"query": "q"}] * 20)
    project.cli("check")
    with Terminal(project.root, "run", "--concurrency", 1) as terminal:
        terminal.wait_for("waiting for agent")
        (engine,) = psutil.Process(terminal.process.pid).children()
        terminal.process.kill()
        terminal.process.wait()
        release.set()
        wait_until(lambda: not engine.is_running() or engine.status() == psutil.STATUS_ZOMBIE)
    assert (project.verdict("resume").code, len(server.seen)) == (0, 20)
