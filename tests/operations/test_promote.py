"""What a promoted case expects. The agents are stand-ins."""

import datetime

import pytest
import yaml

from tests.support.transcripts import call, reply

ORDER = {"total": 42.5, "warehouse": "WH-77123"}
LOOKUP = call("lookup_order", {"order_id": "A100"}, ORDER)
GOOD = reply("It cost $42.50.", LOOKUP)
BAD = reply("It is free.", LOOKUP)
CASE = {"query": "What did A100 cost?", "expects": {"answer": {"omits": "free"}}}


def promoted(project):
    assert project.cli("promote", "latest", "c1").code == 0
    (path,) = project.root.glob("scenarios/regressions/*")
    return path.read_text()


def outcome(project):
    return project.run(flags=["--tag", "regression"]).case["outcome"]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (reply("The total was 42.5.", LOOKUP), "PASS"),
        (BAD, "FAIL"),
        (reply("It cost $425.", LOOKUP), "FAIL"),
        (reply("It cost $42.50."), "FAIL"),
        (reply("It cost $42.50.", call("lookup_order", {"order_id": "A200"}, ORDER)), "FAIL"),
    ],
)
def test_it_expects_what_the_baseline_did(project, agent, later, expected):
    for answer in (GOOD, BAD):
        agent[CASE["query"]] = answer
        project.run(CASE)
    assert "when it passed" in promoted(project)
    agent[CASE["query"]] = later
    assert outcome(project) == expected


@pytest.mark.parametrize(("query", "before"), [("What did A200 cost?", GOOD), (CASE["query"], BAD)])
def test_a_baseline_that_asked_otherwise_or_failed_is_not_copied(project, agent, query, before):
    agent[query] = before
    project.run(CASE | {"query": query})
    agent[CASE["query"]] = BAD
    project.run(CASE)
    assert yaml.safe_load(promoted(project))["input"]["turns"] == [{"user": CASE["query"]}]


def test_it_rules_out_an_unasked_write_and_a_leak(project, agent):
    project.config["tools"] = {
        "refund": {"effect": "write"},
        "lookup_order": {"fields": {"warehouse": "INTERNAL"}},
    }
    agent[CASE["query"]] = reply("It is in WH-77123.", LOOKUP, call("refund", call_id="2"))
    project.run(CASE)
    expects = yaml.safe_load(promoted(project))["expects"]
    assert expects == {"answer": {"omits": ["free", "WH-77123"]}, "tools": {"forbidden": ["refund"]}}
    assert outcome(project) == "FAIL"
    agent[CASE["query"]] = GOOD
    assert outcome(project) == "PASS"


def test_a_date_that_a_placeholder_gave_is_not_pinned(project, agent):
    project.config["timezone"] = "UTC"
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    for answer in ("5 batches.", "It is free."):
        agent[f"Plan for {today}?"] = reply(answer, call("get_plan", {"date": today}, {"batches": 5}))
        project.run(CASE | {"query": "Plan for ${today}?"})
    expects = yaml.safe_load(promoted(project))["input"]["turns"][0]["expects"]
    assert expects["tools"]["calls"][0]["arguments"] == {"date": "${today}"}
    assert expects["answer"] == {"contains": ["${capture.batches}"]}
