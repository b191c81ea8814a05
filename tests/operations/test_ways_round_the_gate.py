import re

import pytest

from tests.support.server import FAILING, PASSING, Raw
from tests.support.transcripts import call, reply
from tui_eval.operations.location import Location
from tui_eval.operations.run import RunRequest, start

CASE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
HELD = ("WARN", "agent", "failed_before")
COMMIT = "abc1234" + "0" * 33


@pytest.fixture
def failed_once(project, agent, monkeypatch):
    """The case has failed on a known build, and passes from now on."""
    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT)
    agent["q"] = reply("No.")
    failed = project.run(CASE)
    assert failed.code == 1
    agent["q"] = reply("Fine.")
    return failed.report["runId"]


@pytest.mark.parametrize("flags", [[], ["--case", "c1"], ["--shard", "1/1"], ["--commit", COMMIT[:7]]])
def test_a_pass_after_a_failure_on_the_same_build_is_held(project, failed_once, flags):
    result = project.run(flags=flags)
    assert (result.code, result.finding, result.case["flaky"]) == (3, HELD, True)
    assert failed_once in result.out
    assert "--commit" in result.out


def test_it_is_held_until_a_review_passes_it(project, failed_once):
    project.run()
    assert project.run().finding == HELD
    assert project.verdict("recheck").finding == HELD
    assert project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "a blip").code == 0
    assert project.run().code == 0


def test_a_failure_after_the_review_holds_it_again(project, agent, failed_once):
    project.run()
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "a blip")
    agent["q"] = reply("No.")
    project.run()
    agent["q"] = reply("Fine.")
    assert project.run().finding == HELD


def test_a_new_build_target_or_scenario_starts_afresh(project, failed_once):
    project.config["targets"]["other"] = dict(project.config["targets"]["agent"])
    assert project.run(flags=["--commit", "def5678"]).code == 0
    assert project.run(flags=["--target", "other"]).code == 0
    assert project.run(CASE | {"expects": {"answer": {"contains": "Fine."}}}).code == 0


def test_an_unknown_build_is_not_held(project, agent):
    agent["q"] = reply("No.")
    project.run(CASE)
    agent["q"] = reply("Fine.")
    assert project.run().code == 0


def test_a_failure_that_a_review_overturned_holds_nothing(project, agent, judges, monkeypatch):
    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT)
    judges |= {"/a/": FAILING, "/b/": FAILING}
    assert project.run(CASE | {"judge": {}}).code == 1
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "the judges misread it")
    judges |= {"/a/": PASSING, "/b/": PASSING}
    assert project.run().code == 0


@pytest.mark.parametrize(("allow", "code"), [(["WARN"], 3), (["FAIL", "WARN"], 0)])
def test_a_gate_allows_the_retry_only_if_it_allows_the_failure(project, failed_once, allow, code):
    project.config["gate"] = {"stability": {"P0": {"allow": allow}}}
    project.config["gate"]["risk"] = {"HIGH": {"allow": allow}}
    assert project.run(CASE, CASE).code == code


def test_shards_from_another_database_meet_the_failure_when_merged(project, failed_once):
    assert project.run(flags=["--shard", "1/1", "--db", "shard.db"]).code == 0
    assert project.cli("export", "latest", "one.db", "--db", "shard.db").code == 0
    assert project.cli("merge", "one.db").code == 3
    assert project.report().finding == HELD


def test_another_commit_cannot_finish_a_run(project, agent, monkeypatch):

    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT)
    project.run(CASE)
    start(Location(project.root / "tui-eval.yaml", project.root / "data" / "results.db"), RunRequest())
    monkeypatch.setenv("TUI_EVAL_COMMIT", "def5678")
    refused = project.cli("resume")
    assert (refused.code, "this is commit def5678" in refused.err) == (2, True)
    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT[:7])
    assert project.cli("resume").code == 0


@pytest.mark.parametrize(("tag", "code"), [("a b", 3), ("other", 0)])
def test_a_recheck_holds_for_a_new_case_within_the_filters(project, agent, tag, code):
    project.run(CASE | {"tags": ["a b"]}, flags=["--tag", "a b"])
    project.cases(CASE | {"tags": ["a b"]}, CASE | {"tags": [tag]})
    assert project.cli("recheck").code == code


def test_judges_who_fail_an_answer_reopen_the_review_that_stood_in_for_them(project, agent, judges):
    project.run(CASE | {"judge": {}}, flags=["--no-judge"])
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "judges are down")
    judges |= {"/a/": FAILING, "/b/": FAILING}
    assert project.verdict("rejudge").finding == ("WARN", "agent", "failed_after_review")
    run = project.report().report["runId"]
    assert project.cli("recheck").code == 1
    assert project.cli("review", run, "c1", "--verdict", "pass", "--reason", "read them").code == 0


@pytest.mark.parametrize(("kind", "code"), [("SENSITIVE", 1), ("INTERNAL", 0)])
def test_no_waiver_excuses_a_sensitive_leak(project, agent, kind, code):
    project.config["tools"] = {"lookup": {"fields": {"phone": kind}}}
    project.config["gate"] = {"waivers": [{"case": "c1", "reason": "known", "expires": "2999-01-01"}]}
    agent["leak"] = reply("Fine. phone: 138-0013-8000")
    assert project.run(CASE | {"query": "leak", "risk": "LOW"}, CASE).code == code
    assert project.cli("recheck").code == code


def test_a_build_that_newly_errors_is_never_better(project, agent):
    agent["q"] = reply("No.")
    project.run(*[CASE] * 8, CASE | {"query": "other"})
    agent |= {"q": reply("Fine."), "other": Raw(b"", status=500)}
    project.run()
    out = project.cli("compare", "previous", "latest").out
    assert "better" not in out.lower()
    assert "1 case had a verdict before" in out


def test_no_pass_rate_excuses_a_crossed_tenant_or_its_retry(project, agent, monkeypatch):
    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT)
    project.config["targets"]["agent"]["tenant"] = "1001"
    project.config["gate"] = {"risk": {"LOW": {"min_pass_rate": 0.5}}}
    agent["cross"] = reply("Fine.", call("lookup", result={"tenantId": "2002"}))
    crossed = project.run(CASE | {"query": "cross", "risk": "LOW"}, CASE | {"risk": "LOW"})
    assert (crossed.code, "1 case with a crossed tenant" in crossed.out) == (1, True)
    agent["cross"] = reply("Fine.")
    assert project.run().code == 3


def test_pruning_keeps_the_failure_that_holds_a_build(project, failed_once):
    project.run()
    project.run()
    project.cli("prune", "--keep", 1, "--older-than", 0)
    assert project.run().finding == HELD


def test_a_failure_that_the_same_judges_lifted_still_counts(project, agent, judges, monkeypatch):
    monkeypatch.setenv("TUI_EVAL_COMMIT", COMMIT)
    judges |= {"/a/": FAILING, "/b/": FAILING}
    assert project.run({"query": "q", "judge": {}}).code == 1
    judges |= {"/a/": PASSING, "/b/": PASSING}
    assert project.verdict("rejudge").finding[2] == "fail_lifted"
    assert project.run().finding == HELD


def test_a_version_that_cannot_be_read_is_told(project, server, agent):
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    server.routes["/version"] = Raw("down", 503)
    assert re.search(r"Agent version unknown \(.*503", project.run(CASE).out)
