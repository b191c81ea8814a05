"""A value in a question that only a tool shows to be SENSITIVE leaves the database when its run ends."""

import pytest

from tests.support.transcripts import call, reply
from tui_eval.operations import amend
from tui_eval.store import cases, runs

QUESTION = "I am on 138 0013 8000, who am I?"
ECHOES = {"contains": "13800138000", "matches": "13800138000"}
CASE = {"query": QUESTION, "expects": {"tools": ["lookup"], "answer": ECHOES}}


@pytest.fixture(autouse=True)
def ada(project, agent):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    agent[QUESTION] = reply("13800138000 is Ada.", call("lookup", result={"phone": "13800138000"}))


def kept(project):
    return [form for form in (b"0013 8000", b"13800138000") if form in project.stored_bytes()]


def test_it_is_in_neither_the_file_nor_the_log(project, agent):
    project.run(CASE)
    many = [CASE | {"description": "long " * 40 * number} for number in range(60)]
    # An open connection keeps the log from being deleted.
    with project.store():
        for _ in range(2):
            assert project.run(*many).code == 0
            assert kept(project) == []


def test_a_recheck_keeps_the_results_that_needed_it(project):
    assert project.run(CASE).code == 0
    assert project.verdict("recheck").code == 0
    project.cases(CASE | {"expects": {"answer": ECHOES, "budget": {"steps": 1}}})
    assert project.verdict("recheck").code == 0
    assert kept(project) == []
    project.cases(CASE | {"expects": {"answer": {"contains": "13900139000"}}})
    assert project.verdict("recheck").finding == ("ERROR", "scenario", "not_recheckable")


def test_running_the_case_again_sends_the_value(project, server):
    project.run(CASE)
    with project.store() as store:
        run = runs.resolve(store, "latest")
        amend.queue_rerun(store, run, [row.key for row in cases.rows(store, run.key)])
    server.seen.clear()
    assert project.verdict("resume").code == 0
    assert [QUESTION in str(request.body) for request in server.seen] == [True]
    assert kept(project) == []


def test_a_failure_still_counts_against_its_build(project, agent):
    right = agent[QUESTION]
    agent[QUESTION] = reply("No idea.", call("lookup", result={"phone": "13800138000"}))
    assert project.run(CASE, flags=["--commit", "abc1234"]).code == 1
    agent[QUESTION] = right
    assert project.run(CASE, flags=["--commit", "abc1234"]).finding == ("WARN", "agent", "failed_before")


def test_a_later_policy_does_not_mask_the_rest_of_the_question(project):
    project.run(CASE)
    project.config["tools"]["other"] = {"fields": {"pin": "SENSITIVE"}}
    assert project.report().case["trace"]["turns"][0]["user"] == "I am on [masked:phone#1], who am I?"
