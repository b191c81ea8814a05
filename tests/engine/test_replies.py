"""Replies that are sent only if the agent's answer calls for them."""

import pytest
import yaml

from tests.support.gateway import said, used
from tests.support.server import chat, grades

ASK = "Where is my order?"
REPLIES = [{"when": "which order", "say": "A100"}]
CASE = {"query": ASK, "replies": REPLIES, "expects": {"tools": ["lookup"], "answer": {"contains": "Lyon"}}}
FOUND = [*used("lookup", {"order": "A100"}), said("It is in Lyon.")]


@pytest.fixture
def asking(gateway, project):
    project.config["tools"] = {"lookup": {"effect": "read"}, "refund": {"effect": "write"}}
    gateway.script = {ASK: [said("Which order do you mean?")], "A100": FOUND}
    return gateway


def turns(*given):
    return {"input": {"turns": list(given)}}


def test_a_reply_answers_the_agents_question(project, asking):
    assert project.run(CASE).finding == ("PASS", None, None)
    assert asking.asked == [ASK, "A100"]


def test_a_reply_that_is_never_used_is_no_failure(project, asking):
    asking.script[ASK] = FOUND
    assert project.run(CASE).finding == ("PASS", None, None)
    assert asking.asked == [ASK]


def test_a_reply_is_used_once(project, asking):
    asking.script["A100"] = [said("Which order?")]
    assert project.run(CASE).finding[:2] == ("FAIL", "agent")
    assert asking.asked == [ASK, "A100"]


def test_later_turns_keep_their_own_checks_and_are_rechecked_alike(project, asking):
    asking.script["Thanks"] = [said("Welcome.")]
    first = {"user": ASK, "replies": REPLIES, "expects": CASE["expects"]}
    second = {"user": "Thanks", "expects": {"tools": [], "answer": {"contains": "Welcome"}}}
    assert project.run(turns(first, second)).finding == ("PASS", None, None)
    assert project.verdict("recheck").finding == ("PASS", None, None)

    project.cases(turns(first, second | {"expects": {"answer": {"contains": "Lyon"}}}))
    assert project.verdict("recheck").finding == ("FAIL", "agent", "answer_mismatch")
    assert asking.asked == [ASK, "A100", "Thanks"]


def test_a_reply_does_not_get_the_next_turns_leave_to_write(project, asking):
    project.config["targets"]["agent"]["sandbox"] = True
    asking.script["A100"] = [*used("refund"), said("Refunded.")]
    case = turns({"user": ASK, "replies": REPLIES}, {"user": "Refund it", "expects": {"tools": ["refund"]}})
    assert project.run(case).finding == ("FAIL", "agent", "unexpected_write")


def test_outside_a_sandbox_the_reply_is_sent_and_the_write_is_not(project, asking):
    first = {"user": ASK, "replies": REPLIES, "expects": CASE["expects"]}
    result = project.run(turns(first, {"user": "Refund it", "expects": {"tools": ["refund"]}}))
    assert result.case["outcome"] == "PASS"
    assert asking.asked == [ASK, "A100"]


def test_a_stated_write_limits_the_whole_exchange(project, asking):
    project.config["targets"]["agent"]["sandbox"] = True
    asking.script[ASK] = [*used("refund", {"order": "B200"}, call_id="first"), said("Which order?")]
    asking.script["A100"] = [*used("refund", {"order": "A100"}), said("Refunded.")]
    expects = {"tools": [{"name": "refund", "arguments": {"order": "A100"}}]}
    result = project.run(turns({"user": ASK, "replies": REPLIES, "expects": expects}, {"user": "Thanks"}))
    assert result.finding == ("FAIL", "agent", "unexpected_write")


def test_a_turns_judge_grades_the_last_answer_of_its_exchange(project, asking, server):
    server.routes["/judge"] = chat(grades())
    project.config["judges"] = {
        "one": {"type": "openai_chat", "base_url": f"{server.url}/judge", "model": "m"}
    }
    first = {"user": ASK, "replies": REPLIES, "judge": {"rubric": "answer_v1"}}
    assert project.run(turns(first, {"user": "Thanks"})).case["outcome"] == "PASS"
    (request,) = server.to("/judge")
    package = yaml.safe_load(request.body["messages"][1]["content"])
    assert package["agentAnswer"] == "It is in Lyon."
    assert package["earlierTurns"] == [{"user": ASK, "answer": "Which order do you mean?"}]


def test_replies_need_a_turn_to_follow(project, asking):
    result = project.run(turns({"user": ASK}) | {"replies": REPLIES})
    assert "has replies but no query" in result.err
    assert asking.asked == []


def test_a_later_turns_facts_are_its_own_whether_or_not_a_reply_came_first(project, asking):
    asking.script["And B200?"] = [
        *used("lookup", result={"city": "Nice"}, call_id="second"),
        said("In Nice."),
    ]
    golden = {"facts": {"city": "Paris"}, "compare": {"city": "lookup.result.city"}}
    result = project.run(turns({"user": ASK, "replies": REPLIES}, {"user": "And B200?", "golden": golden}))
    assert result.case["outcome"] == "FAIL"
    assert result.case["golden"]["turn"] == 3
