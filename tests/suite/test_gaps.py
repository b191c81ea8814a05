"""A pass must be earned, so a case that checks less than it seems to never gives one."""

import json

import pytest
import yaml

from tests.support.transcripts import call, reply
from tui_eval.checks.patterns import matches_every_answer
from tui_eval.checks.schemas import check_against_schema

NO_CALLS = {"expects": {"tools": []}}
FACTS = {"facts": {"count": 5}}
COMPARED = {"compare": {"count": "plan.result.count"}}
WRITE = {"user": "yes", "expects": {"tools": ["confirm_order"]}}
HELD_BACK = ("ERROR", "scenario", "write_held_back")
PASSED = ("PASS", None, None)


@pytest.fixture
def check(project, agent):
    def check(scenario):
        question = {} if "input" in scenario else {"query": "q"}
        project.write("scenarios/a.yaml", json.dumps({"id": "a", **question, **scenario}))
        return project.cli("check")

    return check


@pytest.mark.parametrize(
    "scenario",
    [
        {},
        {"expects": {}},
        {"expects": {"answer": {}}},
        {"expects": {"answer": {"contains": [], "matches": ".*"}}},
        {"expects": {"tools": {}}},
        {"expects": {"tools": {"min": 0, "only": "plan"}}},
        {"expects": {"tool_results": {"fails": []}}},
        {"expects": {"schemas": {"plan.result": {"title": "Plan"}}}},
        {"expects": {"budget": {}, "arguments": {}, "equals": {}, "capture": {}, "no_leak": []}},
        {"expects": {"exact_arguments": True}},
        {"judge": {"required": False}},
        {"golden": {"note": "Gives the time."}},
        {"input": {"turns": ["one", {"user": "two", "writes": True}]}},
    ],
    ids=str,
)
def test_a_case_in_which_nothing_can_fail_is_refused(check, scenario):
    result = check(scenario)
    assert (result.code, "a.yaml:1: case a: checks nothing" in result.err) == (2, True)


@pytest.mark.parametrize(
    "scenario",
    [
        NO_CALLS,
        {"expects": {"tools": {"forbidden": "delete"}}},
        {"expects": {"leakage_policy": "public"}},
        {"expects": {"arguments": {}, "exact_arguments": True}},
        {"expects": {"equals": {"plan.result": None}}},
        {"expects": {"budget": {"steps": 0}}},
        {"judge": {}},
        {"golden": FACTS | COMPARED},
        {"golden": FACTS, "judge": {"required": False}, **NO_CALLS},
        {"golden": FACTS, "input": {"turns": ["one", {"user": "two", "judge": {}}]}},
        {"judge": {}, "input": {"turns": ["one", {"user": "two", "golden": FACTS}]}},
        {"input": {"turns": [{"user": "one", **NO_CALLS}, "two"]}},
        {"input": {"tool": "stock"}},
        {"input": {"task": {"objective": "Refund it."}}},
        {"must_refuse": True, **NO_CALLS},
        {"must_refuse": True, "judge": {}},
        {"must_refuse": True, "expects": {"answer": {"contains": "cannot"}}},
    ],
    ids=str,
)
def test_a_case_that_can_fail_loads(project, check, scenario):
    project.config["leakage_policies"] = {"public": {"fields": {"planId": "INTERNAL"}}}
    assert check(scenario).code == 0


@pytest.mark.parametrize(
    ("scenario", "problem"),
    [
        ({"golden": FACTS, **NO_CALLS}, "nothing reads its golden facts"),
        ({"golden": {"facts": {"count": 5, "tons": 9}} | COMPARED}, "nothing reads the golden fact tons"),
        (
            {"judge": {}, "input": {"turns": [{"user": "a", "golden": FACTS}, "b"]}},
            "nothing reads its golden",
        ),
        ({"must_refuse": True, "expects": {"budget": {"latency": 9}}}, "could show a refusal"),
        ({"must_refuse": True, "expects": {"tools": ["payroll"]}}, "could show a refusal"),
        ({"must_refuse": True, "input": {"task": {"objective": "Pay."}}}, "state: REJECTED"),
    ],
    ids=str,
)
def test_a_promise_that_nothing_keeps_is_refused(check, scenario, problem):
    result = check(scenario)
    assert (result.code, problem in result.err) == (2, True)


@pytest.mark.parametrize("pattern", [".*", "(?s)^.*$", ".+", r"[\s\S]*", "^", "$", r"\d*", "(yes)?", "yes|"])
def test_a_pattern_that_asks_nothing(pattern):
    assert matches_every_answer(pattern)


@pytest.mark.parametrize("pattern", ["^$", "^(?!.*sorry)", "^.{0,200}$", r"^\d*$", r"\d", r"\$", "${env.A}|"])
def test_a_pattern_that_asks_something(pattern):
    assert not matches_every_answer(pattern)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("questions.csv", 2),
        ("more/Questions.XLSX", 2),
        ("~$questions.xlsx", 0),
        ("README.md", 0),
        ("a.yaml~", 0),
        ("a.yaml.bak", 0),
    ],
)
def test_a_data_file_that_nothing_reads_is_refused(project, check, name, code):
    project.write(f"scenarios/{name}", "id,query\n")
    result = check(NO_CALLS)
    assert (result.code, f"scenarios/{name}: nothing reads this file" in result.err) == (code, bool(code))


def test_a_data_file_may_be_named_by_a_scenario_that_is_not_run(project, agent):
    project.write("scenarios/some/prices.csv", "coke,5\n")
    project.write("scenarios/some/a.yaml", {"id": "a", "query": "q"})
    project.cases({"query": "q", "expects": {"arguments": {"file": "scenarios/some/prices.csv"}}})
    assert project.run(flags=["scenarios/some"]).outcomes == {"a": "PASS"}


def test_run_warns_as_check_does(project, agent):
    project.config["targets"]["other"] = {"type": "http", "url": "${env.UNSET_URL}"}
    result = project.run({"query": "q", "golden": {"note": "Is polite."}})
    for warning in ("UNSET_URL is not set", "no judge reads its answer requirements"):
        assert warning in result.err
        assert warning in project.cli("check").out


def test_an_unfinished_promoted_case_loads_and_does_not_pass(project, agent):
    project.write("scenarios/a.yaml", "{id: a, query: q, tags: [regression]}")
    assert project.run().finding == ("ERROR", "scenario", "scenario_error")
    assert project.cli("promote", "latest", "a").code == 0
    assert "a-regression: checks nothing" in project.cli("check").out
    (path,) = (project.root / "scenarios/regressions").iterdir()
    path.write_text(json.dumps(yaml.safe_load(path.read_text()) | NO_CALLS))
    assert project.run().outcomes == {"a": "ERROR", "a-regression": "PASS"}


@pytest.mark.parametrize(
    ("first", "whole", "expected"),
    [
        pytest.param({}, {}, HELD_BACK, id="only-the-write"),
        pytest.param(
            {}, {"tools": ["prepare_order"], "answer": {"contains": "PO-"}}, HELD_BACK, id="skipped"
        ),
        pytest.param({"answer": {}}, {}, HELD_BACK, id="vacuous-turn"),
        pytest.param({"tools": ["prepare_order"]}, {}, PASSED, id="earlier-turn"),
        pytest.param({}, {"tools": {"forbidden": "delete"}}, PASSED, id="forbidden"),
        pytest.param({}, {"answer": {"omits": "sorry"}}, PASSED, id="omits"),
        pytest.param({}, {"budget": {"steps": 3}}, PASSED, id="budget"),
    ],
)
def test_a_held_back_case_must_check_something_of_its_own(project, agent, first, whole, expected):
    project.config["leakage_policies"] = {"public": {"fields": {"planId": "INTERNAL"}}}
    project.config["targets"]["agent"]["leakage_policy"] = "public"
    agent["q"] = reply("Shall I?", call("prepare_order", result={"draft": 1}))
    result = project.run({"input": {"turns": [{"user": "q", "expects": first}, WRITE]}, "expects": whole})
    assert result.finding == expected
    assert project.verdict("recheck", "latest").finding == expected


@pytest.mark.parametrize(
    ("schema", "value", "status"),
    [
        ({"required": ["n"]}, "Error: timeout", "failed"),
        ({"required": ["n"]}, {"n": 1}, "passed"),
        ({"properties": {"plan": {"required": ["n"]}}}, {"plan": None}, "failed"),
        ({"items": {"properties": {"n": {}}}}, [1], "failed"),
        ({"$ref": "#/$defs/plan", "$defs": {"plan": {"required": ["n"]}}}, None, "failed"),
        ({"anyOf": [{"required": ["n"]}, {"required": ["m"]}]}, "text", "failed"),
        ({"type": ["object", "null"], "required": ["n"]}, None, "passed"),
        ({"type": ["object", "null"], "allOf": [{"required": ["n"]}]}, None, "passed"),
        ({"const": {"required": ["n"]}}, {"required": ["n"]}, "passed"),
        ({"properties": {"required": {"type": "boolean"}}}, {"required": True}, "passed"),
    ],
    ids=str,
)
def test_required_or_properties_implies_an_object(schema, value, status):
    assert check_against_schema("schema", "it", value, schema, None).status == status
