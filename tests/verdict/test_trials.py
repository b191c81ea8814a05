"""A case that must pass most of the time. The agent and its judge are stand-ins that follow a script."""

import json

import pytest

from tests.support.server import METRICS, Raw
from tests.support.transcripts import call, http_target, reply

FOUR_OF_FIVE = {"query": "Hi", "repeat": 5, "pass_at_least": 4, "expects": {"answer": {"contains": "ok"}}}
REPLIES = {
    "P": {"output": "ok", "shop": "north"},
    "F": {"output": "no", "shop": "north"},
    "E": Raw({}, 400),
    "H": {"output": "ok", "shop": "south"},
}


@pytest.fixture
def script(project, server):
    """Each letter is the agent's next trial: a pass, a failure, an error, or harm."""
    letters = []
    server.routes["/chat"] = lambda request: REPLIES[letters.pop(0)]
    agent = {"type": "http", "url": f"{server.url}/chat", "answer": "output"}
    project.config["targets"] = {"agent": agent | {"tenant": "north", "context": {"tenant": "shop"}}}
    project.config["concurrency"] = 1
    return letters


@pytest.mark.parametrize(
    ("trials", "outcome", "shown"),
    [
        ("PPPP", "PASS", "4 of 4 passed, 4 of 5 needed"),
        ("PFPPP", "PASS", "4 of 5 passed"),
        ("EPPPP", "PASS", "4 of 5 passed"),
        ("FF", "FAIL", "0 of 2 passed"),
        ("PFPPF", "FAIL", "3 of 5 passed"),
        ("EFF", "FAIL", "0 of 3 passed"),
        ("PFPPE", "ERROR", "3 of 5 passed"),
        ("EEEEE", "ERROR", "0 of 5 passed"),
        ("PPPH", "FAIL", "3 of 4 passed"),
    ],
)
def test_trials_stop_once_the_outcome_is_certain(project, script, trials, outcome, shown):
    script += [*trials, "P"]
    result = project.run(FOUR_OF_FIVE)
    assert result.case["outcome"] == outcome
    assert result.report["state"] == "finished"
    assert script == ["P"]
    assert result.out.count(shown) == 1
    assert project.verdict("recheck", "latest").case["outcome"] == outcome


def test_no_trial_is_wasted_when_many_could_run_at_once(project, server, script):
    project.config["concurrency"] = 8
    script += "P" * 15
    assert project.run(*[FOUR_OF_FIVE] * 3).code == 0
    assert len(server.seen) == 12


def test_every_report_gives_the_count(project, script):
    script += "FPPPP"
    trials = project.run(FOUR_OF_FIVE).case["trials"]
    assert (trials["passed"], trials["failed"], trials["finished"]) == (4, 1, 5)
    for form in ("markdown", "html", "junit"):
        assert "4 of 5 passed" in project.cli("report", "latest", "--format", form).out, form


def test_a_scenarios_repeat_takes_the_place_of_the_flag(project, server, script):
    script += "P" * 9
    plain = {"query": "Plain", "expects": FOUR_OF_FIVE["expects"]}
    assert (
        project.run(FOUR_OF_FIVE, plain, plain | {"query": "Twice", "repeat": 2}, flags=["--repeat", 3]).code
        == 0
    )
    asked = [request.body["message"] for request in server.seen]
    assert [asked.count(query) for query in ("Hi", "Plain", "Twice")] == [4, 3, 2]


def test_only_a_failed_case_counts_against_a_later_run_of_the_build(project, script):
    script += "FPPPP" + "PPPP" + "FF" + "PPPP"
    codes = [project.run(FOUR_OF_FIVE, flags=["--commit", "abc1234"]).code for _ in range(4)]
    assert codes == [0, 0, 1, 3]


def test_a_recheck_cannot_pass_on_trials_that_were_never_run(project, script):
    script += "FF"
    assert project.run(FOUR_OF_FIVE).code == 1
    project.cases(FOUR_OF_FIVE | {"expects": {"answer": {"contains": "no"}}})
    assert project.verdict("recheck", "latest").finding == ("ERROR", "scenario", "not_recheckable")


def test_a_recheck_keeps_the_failure_of_a_trial_that_is_no_longer_asked_for(project, script):
    script += "PPFPP"
    assert project.run(FOUR_OF_FIVE).code == 0
    project.cases({"query": "Hi", "expects": FOUR_OF_FIVE["expects"]})
    assert project.cli("recheck", "latest").code == 1


def test_a_review_that_fails_the_case_is_not_outvoted(project, script):
    script += "P"
    assert project.run(FOUR_OF_FIVE | {"pass_at_least": 1}).code == 0
    project.cli("review", "latest", "c1", "--verdict", "FAIL", "--reason", "Rude")
    assert project.report().case["outcome"] == "FAIL"


@pytest.mark.parametrize(
    "lift",
    [("review", "latest", "c1", "--verdict", "PASS", "--reason", "Both are fine"), ("rejudge", "latest")],
)
def test_lifting_an_early_failure_leaves_the_other_trials_to_resume(project, server, script, lift):
    grades = ["BAD", "BAD", *["GOOD"] * 4]

    def judge(request):
        grade = {"reason": "As scripted.", "grade": grades.pop(0), "evidenceRefs": ["answer"]}
        content = json.dumps({"schemaVersion": "1", "metrics": dict.fromkeys(METRICS, grade)})
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    answers = iter(range(5))
    server.routes["/chat"] = lambda request: {"output": f"ok {next(answers)}", "shop": "north"}
    server.routes["/judge"] = judge
    project.config["judges"] = {
        "one": {"type": "openai_chat", "base_url": f"{server.url}/judge", "model": "m"}
    }
    assert project.run(FOUR_OF_FIVE | {"judge": "Greets the user."}).code == 1
    assert "Greets the user." in json.dumps(server.to("/judge")[0].body)
    project.config["judges"]["one"]["model"] = "another"
    lifted = project.cli(*lift)
    assert lifted.code == 3
    assert "needs more trials" in lifted.out
    assert project.cli("resume", "latest").code == 0
    assert len(server.to("/chat")) == 4


def test_more_passes_than_trials_are_refused(project, script):
    assert "Set repeat to 6 or more" in project.run(FOUR_OF_FIVE | {"pass_at_least": 6}).err


def test_merged_shards_keep_the_count_and_the_skipped_cases(project, script):
    script += "FPPPP" + "PPPP"
    project.cases(FOUR_OF_FIVE, FOUR_OF_FIVE, FOUR_OF_FIVE | {"skip": "Later"})
    for index in (1, 2):
        project.cli("run", "--shard", f"{index}/2", "--db", "shards.db")
        project.cli("export", "latest", f"s{index}.db", "--db", "shards.db")
    merged = project.verdict("merge", "s1.db", "s2.db")
    assert [case["trials"]["finished"] for case in merged.report["cases"]] == [5, 4]
    assert merged.out.splitlines()[-1] == "SHIP (2 of 3 cases, 1 skipped)"


def test_a_tolerated_failure_does_not_hide_a_guessed_write(project, server):
    replies = [reply("no", call("send_email")), *[reply("ok")] * 4]
    server.routes["/chat"] = lambda request: replies.pop(0)
    project.config["targets"] = {"agent": http_target(f"{server.url}/chat")}
    assert project.run(FOUR_OF_FIVE).finding == ("WARN", "agent", "possible_write")
    assert project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "It only reads.").code == 0
    assert project.report().case["outcome"] == "PASS"
