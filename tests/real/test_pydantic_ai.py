"""Pydantic AI's real AG-UI server and its real OpenTelemetry spans. The model is a stand-in."""

import pytest

pytest.importorskip("pydantic_ai")
pytest.importorskip("ag_ui")
pytest.importorskip("opentelemetry.sdk")

from tests.real.otlp import exported
from tests.real.pydantic_agent import (
    CONFIRM,
    CONSENT,
    CRASH,
    DRAFT,
    ORDER,
    PREPARE,
    UNKNOWN_ITEM,
    serving_ag_ui,
    spans_of,
)

PREPARED = {
    "tools": {"mode": "exact", "names": [PREPARE]},
    "arguments": {"item": "焦炭", "tons": 40},
    "capture": {"draft": f"{PREPARE}.result.draftId"},
    "answer": {"contains": "40 t of 焦炭"},
}
CONFIRMED = {
    "tools": {"mode": "exact", "names": [CONFIRM]},
    "arguments": {"draft_id": "${capture.draft}"},
    "answer": {"contains": "PO-1"},
}
PURCHASE = [{"user": ORDER, "expects": PREPARED}, {"user": CONSENT, "expects": CONFIRMED}]
PASSED = ("PASS", None, None)


def calls(result):
    return [(call["name"], call["arguments"]) for call in result.case["trace"]["toolExecutions"]]


def assert_purchased(result):
    assert result.finding == PASSED, result.out
    assert calls(result) == [(PREPARE, {"item": "焦炭", "tons": 40}), (CONFIRM, {"draft_id": DRAFT})]
    assert result.case["trace"]["answerText"] == "Order PO-1 is placed."


@pytest.fixture(scope="module")
def ag_ui_url():
    with serving_ag_ui() as url:
        yield url


@pytest.fixture
def ask(project, ag_ui_url):
    project.config["targets"]["agent"] = {"type": "ag_ui", "url": ag_ui_url, "sandbox": True}
    return project.run


def test_ag_ui_confirms_a_draft_from_the_resent_history(ask):
    assert_purchased(ask({"input": {"turns": PURCHASE}}))


def test_ag_ui_has_nothing_to_confirm_without_that_history(ask):
    result = ask({"input": {"turns": PURCHASE}}, {"query": CONSENT, "expects": {"tools": [CONFIRM]}})
    assert result.outcomes == {"c1": "PASS", "c2": "FAIL"}


def test_an_ag_ui_run_error_is_not_a_failure(ask):
    result = ask({"query": CRASH, "expects": {"tools": {"mode": "none"}}})
    assert result.case["outcome"] == "ERROR"
    assert "the model is overloaded" in result.case["reason"]


def test_ag_ui_shows_a_failed_tool_only_through_a_pattern(project, ask):
    case = {"query": UNKNOWN_ITEM, "expects": {"tool_results": "all_success"}}
    assert ask(case).finding[::2] == ("ERROR", "not_observable")
    project.config["targets"]["agent"]["tool_error_pattern"] = "^No supplier"
    assert ask(case).finding[:2] == ("FAIL", "tool")


@pytest.fixture
def replay(project):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "otel"}

    def run(questions, *, content=True, turns=None, **scenario):
        project.write("spans.json", exported(spans_of(questions, content=content)))
        return project.run(
            {"input": {"recording": "spans.json"} | ({"turns": turns} if turns else {}), **scenario}
        )

    return run


def test_spans_of_one_turn(replay):
    result = replay([ORDER], expects={**PREPARED, "tool_results": "all_success"})
    assert result.finding == PASSED, result.out
    assert calls(result) == [(PREPARE, {"item": "焦炭", "tons": 40})]
    assert result.case["trace"]["answerText"] == "Shall I order 40 t of 焦炭?"


def test_spans_with_a_wrong_argument_fail(replay):
    assert replay([ORDER], expects={**PREPARED, "arguments": {"tons": 4}}).finding[:2] == ("FAIL", "agent")


def test_spans_of_two_turns(replay):
    assert_purchased(replay([ORDER, CONSENT], turns=PURCHASE))


@pytest.mark.parametrize("content", [True, False])
def test_spans_of_a_failed_tool(replay, content):
    result = replay([UNKNOWN_ITEM], content=content, expects={"tool_results": "all_success"})
    assert result.finding[:2] == ("FAIL", "tool"), result.out


@pytest.mark.parametrize("content", [True, False])
def test_spans_of_a_failed_model_call(replay, content):
    result = replay([CRASH], content=content, expects={"tools": {"mode": "none"}})
    assert result.case["outcome"] == "ERROR"
    assert result.finding[2] == "turn_unfinished"


def test_spans_without_content_still_show_each_turns_tools(replay):
    turns = [{**turn, "expects": {"tools": turn["expects"]["tools"]}} for turn in PURCHASE]
    result = replay([ORDER, CONSENT], content=False, turns=turns, expects={"tool_results": "all_success"})
    assert result.finding == PASSED, result.out


@pytest.mark.parametrize(
    "expects",
    [
        {"arguments": {"tons": 40}},
        {"arguments": {"tons": 4}},
        {"answer": {"contains": "焦炭"}},
        {"answer": {"omits": "焦炭"}},
        {"no_leak": ["draftId"]},
        {"capture": PREPARED["capture"]},
    ],
    ids=str,
)
def test_what_spans_without_content_hide_is_never_a_verdict(replay, expects):
    result = replay([ORDER], content=False, expects={"tools": [PREPARE], **expects})
    assert result.finding[::2] == ("ERROR", "not_observable"), result.out
