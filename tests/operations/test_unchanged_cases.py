"""A recheck copies an unchanged case's results only where a replay would give the same."""

import pytest

from tests.support.server import FAILING, PASSING, WEAK, in_turn
from tests.support.transcripts import call, reply
from tui_eval.engine import conditions, job

FINE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
JUDGED = FINE | {"judge": {}}


@pytest.fixture
def replayed(monkeypatch):
    """The id of the case of each attempt that is replayed."""
    ids = []
    recheck = job.recheck

    def noting(scenario, *others):
        ids.append(scenario.id)
        return recheck(scenario, *others)

    monkeypatch.setattr(job, "recheck", noting)
    return ids


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if key not in ("at", "runId")}
    return list(map(without_times, value)) if isinstance(value, list) else value


def comparable_cases(report):
    """One trial's judgement may be stored before or after the next trial."""
    return [case | {"history": sorted(case["history"], key=str)} for case in without_times(report["cases"])]


@pytest.mark.parametrize("grades", [PASSING, WEAK, FAILING])
def test_copied_results_are_those_of_a_replay(project, agent, judges, replayed, monkeypatch, grades):
    judges |= {"/a/": grades, "/b/": grades}
    agent["flaky"] = in_turn(reply("No."), *[reply("Fine.")] * 5)
    wrong_tool = {"query": "q", "expects": {"tools": ["search"]}}
    flags = ["--repeat", 6, "--concurrency", 1]
    first = project.run(JUDGED, FINE, wrong_tool, FINE | {"query": "flaky"}, flags=flags).report["runId"]
    copied = project.verdict("recheck", first)
    assert replayed == []
    monkeypatch.setattr(conditions, "_program", lambda: "another version")
    whole = project.verdict("recheck", first)
    assert len(replayed) == 24
    assert (copied.code, copied.report["cost"]) == (whole.code, whole.report["cost"])
    assert comparable_cases(copied.report) == comparable_cases(whole.report)


def test_only_an_edited_case_is_replayed(project, agent, replayed):
    project.run(FINE, FINE)
    project.cases(FINE, FINE | {"expects": {"answer": {"contains": "Good"}}})
    assert project.verdict("recheck").outcomes == {"c1": "PASS", "c2": "FAIL"}
    assert replayed == ["c2"]


def test_an_edit_of_the_config_applies_to_unedited_cases(project, agent):
    agent["q"] = reply("Fine.", call("tidy", result={}))
    project.config["tools"] = {"tidy": {"effect": "read"}}
    assert project.run(FINE).code == 0
    project.config["tools"] = {"tidy": {"effect": "write"}}
    assert project.verdict("recheck").finding == ("FAIL", "agent", "unexpected_write")


def test_a_check_in_python_runs_again_since_it_may_read_anything(project, agent):
    source = """
        import os
        from tui_eval import check

        @check
        def allowed(trace):
            return os.path.exists(os.path.join(os.path.dirname(__file__), "allowed"))
        """
    project.write("golden/checks.py", source)
    marker = project.write("golden/allowed", "")
    assert project.run({"query": "q", "expects": {"checks": ["allowed"]}}).code == 0
    marker.unlink()
    assert project.verdict("recheck").case["outcome"] == "FAIL"


def test_a_variable_is_read_again(project, agent, monkeypatch):
    monkeypatch.setenv("WORD", "Fi")
    assert project.run({"query": "q", "expects": {"answer": {"contains": "${env.WORD}"}}}).code == 0
    monkeypatch.setenv("WORD", "Go")
    assert project.verdict("recheck").case["outcome"] != "PASS"


def test_a_secret_that_has_since_become_known_is_not_copied(project, server, agent, monkeypatch):
    judge = {"type": "openai_chat", "base_url": server.url, "model": "m", "api_key": "${env.KEY}"}
    project.config["judges"] = {"a": judge}
    agent["q"] = reply("Fine, sk-0123456789.")
    project.run(FINE)
    monkeypatch.setenv("KEY", "sk-0123456789")
    assert "sk-0123456789" not in str(project.verdict("recheck").report)


def test_a_failure_that_the_previous_recheck_was_given_carries_over(project, agent, judges):
    project.run(JUDGED, JUDGED)
    project.cli("recheck")
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", "read it")
    assert project.verdict("recheck").outcomes == {"c1": "FAIL", "c2": "PASS"}


def test_every_trial_of_many_keeps_its_own_judgement(project, server, agent, judges):
    judges |= {name: in_turn(*[PASSING] * 6, FAILING, PASSING) for name in ("/a/", "/b/")}
    project.run(JUDGED, flags=["--repeat", 8, "--concurrency", 1])
    asked = len(server.to("/a/"))
    project.cases(JUDGED | {"expects": {"answer": {"contains": "Fin"}}})
    case = project.verdict("recheck").case
    assert (case["outcome"], case["flaky"], len(server.to("/a/"))) == ("FAIL", True, asked)


def test_a_passing_review_of_repeats_holds_while_nothing_has_changed(project, agent, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run({"query": "q", "judge": {}}, flags=["--repeat", 2])
    assert project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "read it").code == 0
    assert project.verdict("recheck").outcomes == {"c1": "PASS"}
