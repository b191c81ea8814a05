"""Faults that other evaluation tools have had, where no test of one feature covers them."""

import os
import subprocess
import sys

import pytest

from tests.support.server import Raw, chat
from tests.support.transcripts import call, reply

JUDGED = {"query": "q", "judge": {}}


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        (chat(None, "length"), "truncated"),
        (chat("I cannot evaluate this"), "not JSON"),
        (chat('{"reason": "x"}'), "invalid grades"),
        (
            Raw({"error": {"type": "insufficient_quota", "message": "Check your plan"}}, 429),
            "Check your plan",
        ),
    ],
)
@pytest.mark.parametrize("broken", ["/a/", "/b/"])
def test_one_judges_pass_is_no_quorum(project, server, agent, judges, broken, said, reason):
    judges[broken] = said
    case = project.run(JUDGED).case
    assert (case["outcome"], reason in case["reason"], len(server.to(broken)) <= 4) == (
        "JUDGE_ERROR",
        True,
        True,
    )


def test_all_errors_is_not_green(project, agent):
    agent["q"] = Raw("Fine.", 500)
    project.config["gate"] = {"stability": {"P0": {"allow": ["ERROR"]}}}
    assert project.run(*[{"query": "q", "expects": {"answer": {"contains": "Fine"}}}] * 3).code == 3


def test_an_average_hides_no_case(project, agent):
    cases = [{"query": "q", "expects": {"tools": ["x"]}}, *[{"query": "q"}] * 20]
    assert project.run(*cases, flags=["--repeat", 10]).code == 1


def test_resuming_uses_the_runs_own_scenarios_each_once(project, server, agent, judges):
    project.run(
        *({"query": name, "judge": {}} for name in "abc"), flags=["--concurrency", 1, "--max-cost", 0.001]
    )
    project.cases({"query": "c"}, {"query": "edited"})
    report = project.verdict("resume", "--max-cost", 100).report
    assert [seen.body["message"] for seen in server.to("/chat")] == ["a", "b", "c"]
    assert (report["counts"]["PASS"], report["cost"]["judges"]) == (3, pytest.approx(6 * 0.0455))


def test_a_chinese_scenario_in_the_c_locale(project, agent):
    agent["炉次？"] = reply("其planId为５")
    project.cases({"query": "炉次？", "expects": {"no_leak": ["planId"], "answer": {"contains": "炉"}}})
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    running = project.spawn("run", "--json", "r.json", env=plain)
    assert ("answer leaks planId" in running.stdout.read(), running.wait()) == (True, 1)
    assert "其planId为５" in (project.root / "r.json").read_text("utf-8")


_OPEN_AND_MEASURE = """
import tracemalloc
from pathlib import Path
from tests.dashboard.driver import Driver
from tui_eval.operations.location import Location
import tui_eval.dashboard.screens.case
with Driver(Location.of(Path.cwd())) as screen:
    tracemalloc.start()
    screen.press("enter", "2", "escape", "G", "enter", "2").shows("c40")
    type(screen.app.view)(screen.app.store, screen.app.view.run)
    print(tracemalloc.get_traced_memory()[1])
"""


def test_the_dashboard_holds_one_large_result_and_not_the_run(project, agent, request):
    agent["q"] = reply("Fine.", call("dump", result={"text": "x" * 1_000_000}))
    project.run(*[{"query": "q"}] * 40)
    own = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    peak = subprocess.run(
        [sys.executable, "-c", _OPEN_AND_MEASURE], env=own, capture_output=True, check=True
    ).stdout
    assert int(peak) < 20_000_000
