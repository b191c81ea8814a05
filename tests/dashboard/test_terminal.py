import threading

import psutil

from tests.dashboard.terminal import Terminal
from tests.support.gateway import said
from tests.support.project import wait_until
from tests.support.server import WEAK


def test_run_opens_the_dashboard_and_leaves_nothing_behind_when_the_terminal_drops(project, gateway):
    release = threading.Event()
    gateway.script["slow"] = lambda request: release.wait(60) and [said("Fine.")]
    project.cases({"query": "slow"}, {"query": "later"})
    project.write("tui-eval.yaml", project.config)
    with Terminal(project.root, "run", "--concurrency", 1) as terminal:
        terminal.wait_for("waiting for agent")
        wait_until(lambda: gateway.asked)
        terminal.send("q")
        terminal.wait_for("Quit while cases are running?")
        (engine,) = psutil.Process(terminal.process.pid).children(recursive=True)
        threads = engine.num_threads()
        terminal.hang_up()
        # The engine's thread that waits for its parent ends once it is told to stop.
        wait_until(lambda: engine.num_threads() < threads)
        release.set()
        assert terminal.process.wait(30) == 130
    assert not engine.is_running()
    assert project.report().outcomes == {"c1": "PASS", "c2": None}


def test_keys_that_arrive_in_one_burst_keep_their_order(project, gateway, judges):
    """As they do over a slow link. The reason is full of letters that are keys elsewhere."""
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run({"query": "first", "judge": {}}, {"query": "second", "judge": {}})
    with Terminal(project.root, "watch") as terminal:
        terminal.wait_for("Root causes")
        terminal.send("/second\r\rvpquite exact\r\r")
        # Not the notice of the review, which the last key of the burst may clear.
        terminal.wait_for("That was the last case")
        terminal.send("\x1b")
        terminal.wait_for("Re-judge")
        terminal.send("q")
        terminal.read_for(30)
        assert terminal.process.wait(30) == 0
    report = project.report()
    assert report.outcomes == {"c1": "WARN", "c2": "PASS"}
    assert [each["reason"] for each in report.report["cases"][1]["history"] if each["author"]] == [
        "quite exact"
    ]
