import pytest

from tests.support.server import FAILING, GARBAGE, PASSING, WEAK, Raw

JUDGED = {"query": "q", "judge": {}}
pytestmark = pytest.mark.usefixtures("gateway")


def both(judges, reply):
    judges |= {"/a/": reply, "/b/": reply}


def review(project, verdict, case="c1"):
    return project.verdict(
        "review", "latest", case, "--verdict", verdict, "--reason", "I read it", "--author", "someone"
    )


def test_rejudge_sends_the_frozen_package_and_never_calls_the_agent(project, gateway, judges, server):
    judges["/b/"] = GARBAGE
    assert project.run(JUDGED).code == 3
    both(judges, PASSING)
    project.config["targets"]["agent"]["password"] = "${env.UNSET}"
    result = project.verdict("rejudge", "--outcome", "judge_error")
    assert (result.code, gateway.asked) == (0, ["q"])
    assert server.to("/a/")[0].body == server.to("/a/")[1].body
    assert [call["series"] for call in result.case["judges"]] == [1, 1, 1, 2, 2]


def test_rejudging_until_green_does_not_work_but_a_new_model_may(project, judges):
    both(judges, FAILING)
    project.run(JUDGED)
    both(judges, PASSING)
    assert [project.verdict("rejudge").finding[::2] for _ in range(2)] == [("WARN", "fail_lifted")] * 2
    project.config["judges"]["a"]["model"] = "a-better-one"
    assert project.verdict("rejudge").code == 0


def test_a_run_without_judges_is_judged_later(project, judges, server):
    project.run(JUDGED, JUDGED, flags=["--no-judge"])
    assert server.to("/a/") == []
    assert project.verdict("rejudge", "--case", "c2").outcomes == {"c1": "JUDGE_ERROR", "c2": "PASS"}
    assert project.cli("rejudge", "--case", "nope").code == 2


def test_a_review_overrules_judges_and_is_recorded(project, judges):
    both(judges, WEAK)
    project.run(JUDGED)
    result = review(project, "pass")
    assert (result.code, result.case["reviewed"]) == (0, True)
    assert (result.case["history"][-1]["author"], result.case["history"][-1]["reason"]) == (
        "someone",
        "I read it",
    )
    assert review(project, "fail").code == 1
    assert "BLOCK" in project.cli("runs").out


def test_neither_can_overrule_a_check_or_an_error(project, gateway, judges):
    gateway.script["down"] = Raw("", 500)
    project.run({**JUDGED, "expects": {"tools": ["x"]}}, {**JUDGED, "query": "down"})
    assert [review(project, "pass", case).code for case in ("c1", "c2", "c3")] == [2, 2, 2]
    assert project.verdict("rejudge").outcomes == {"c1": "FAIL", "c2": "ERROR"}


def test_max_cost_stops_new_work_and_holds(project, gateway, judges):
    result = project.run(*[JUDGED] * 5, flags=["--max-cost", 0.1, "--concurrency", 1])
    assert (result.code, len(gateway.asked), "cost limit" in result.out) == (3, 2, True)
    assert project.verdict("resume").report["unfinished"] == 3
    assert project.verdict("resume", "--max-cost", 5).code == 0
    del project.config["judges"]["a"]["price"]
    assert project.run(flags=["--max-cost", 1]).code == 2


def test_cost_by_run_judge_day_and_case(project, judges):
    run = project.run(JUDGED, JUDGED).report["runId"]
    project.verdict("rejudge", "--case", "c2")
    rows = [line.split() for line in project.cli("cost").out.splitlines()]
    assert [run, "6", "60", "120", "$0.2730"] in rows
    assert ["a", "3", "30", "60", "$0.1365"] in rows
    assert ["c2", "$0.1820"] in [line.split() for line in project.cli("cost", "latest").out.splitlines()]
