"""Which layer a failure is blamed on, how surely, and at which step."""

import pytest

from tests.support.transcripts import call, reply
from tui_eval.verdict.tool_errors import kind_of_error

ERRORS = {
    "refused": [
        "ValidationError: date must be YYYY-MM-DD",
        "order 503 not found",
        "Error: a shipped order cannot be cancelled",
        {"status": 422, "detail": []},
        {"error": {"code": "ORDER_NOT_FOUND"}},
        "订单不存在",
        *("No flights found", "no order with id A9", "Could not find customer", "timeout must be positive"),
        *("Cannot cancel a shipped order", "Order is not refundable", "the return window has expired"),
        *("table 5 is already booked", "flight F1 not available on 2027-05-01", "wrong date format"),
        "Traceback (most recent call last):\nValueError: invalid date",
    ],
    "broke": [
        "HTTP 503",
        {"statusCode": 500},
        "ReadTimeout",
        "Error: connect ECONNREFUSED",
        "AttributeError: 'NoneType' object has no attribute 'id'",
        "数据库连接失败",
        "TypeError: unsupported operand type(s) for +: 'int' and 'str'",
        "The service is currently not available",
    ],
    "unclear": ["failed", None, "Invalid API key", "no such table: plans", {"code": 500, "msg": "参数错误"}],
}
ASKED = {"furnace": 3}
LISTED = {"tools": ["plan"]}
STATED = {**LISTED, "arguments": ASKED}
FIVE = {"answer": {"contains": "5 batches"}}
GOLDEN = {"facts": {"batchCount": 5}, "compare": {"batchCount": "plan.result.batchCount"}}


def turn(answer, *calls):
    messages = [message for n, each in enumerate(calls) for message in call(*each, call_id=f"{answer}{n}")]
    return [{"role": "user", "content": "How many?"}, *messages, {"role": "assistant", "content": answer}]


def run(project, messages, turns=(), tenant=None, **scenario):
    target = {"type": "recorded", "format": "openai", "tool_error_pattern": "^Error"}
    project.config["targets"]["saved"] = target | ({"tenant": tenant} if tenant else {})
    project.write("run.json", messages)
    return project.run({"input": {"recording": "run.json", "turns": list(turns)}, **scenario})


def blamed(result):
    return result.case["blame"], result.case["blameConfidence"], result.finding[2]


@pytest.mark.parametrize(("kind", "result"), [(kind, each) for kind in ERRORS for each in ERRORS[kind]])
def test_an_error_is_read_as_a_refusal_or_a_breakage(kind, result):
    assert kind_of_error(result) == kind


@pytest.mark.parametrize(
    ("arguments", "error", "expects", "expected"),
    [
        (ASKED, "invalid date", LISTED | FIVE, ("agent", "high", "request_refused")),
        (ASKED, "HTTP 503", LISTED | FIVE, ("tool", "high", "tool_error")),
        (ASKED, "HTTP 503", FIVE, ("tool", "high", "tool_error")),
        (ASKED, "no", LISTED, ("tool", "low", "tool_error")),
        (ASKED, "no", LISTED | FIVE, ("agent", "low", "answer_mismatch")),
        (ASKED, "not found", STATED | FIVE, ("tool", "high", "tool_error")),
        (ASKED | {"date": "soon"}, "invalid date", STATED, ("agent", "low", "request_refused")),
        ({"furnace": 4}, "HTTP 503", STATED, ("agent", "high", "wrong_arguments")),
    ],
)
def test_a_failed_call(project, arguments, error, expects, expected):
    result = run(project, turn("Sorry.", ("plan", arguments, f"Error: {error}")), expects=expects)

    assert blamed(result) == expected
    assert result.case["firstWrongStep"]["tool"] == ("plan" if expected[2] != "answer_mismatch" else None)
    assert bool(result.case["wouldSettleBlame"]) == (expected[1] == "low")


def test_a_broken_tool_explains_a_later_turn_but_not_an_earlier_mistake(project):
    broken = ("find_order", {}, "Error: timed out")
    wrong = ("plan", {"furnace": 4}, {})

    later = run(project, turn("Sorry.", broken) + turn("Done.", wrong), turns=[{}, {"expects": STATED}])
    earlier = run(project, turn("Done.", wrong, broken), expects=STATED)

    assert blamed(later) == ("tool", "high", "tool_error")
    assert later.case["firstWrongStep"] == {"turn": 1, "number": 1, "kind": "call", "tool": "find_order"}
    assert blamed(earlier) == ("agent", "high", "wrong_arguments")


def test_a_broken_tool_does_not_explain_a_forbidden_call(project):
    messages = turn("Sorry.", ("plan", {}, "Error: HTTP 503"), ("search_web", {}, {}))

    result = run(project, messages, expects={"tools": {"names": ["plan"], "forbidden": ["search_web"]}})

    assert blamed(result) == ("agent", "high", "forbidden_tool")


@pytest.mark.parametrize(
    ("arguments", "expects", "expected"),
    [
        (ASKED, STATED | FIVE, ("tool", "high", "golden_mismatch")),
        ({"furnace": 4}, STATED, ("agent", "high", "wrong_arguments")),
        (ASKED, LISTED, ("tool", "low", "golden_mismatch")),
        (ASKED, LISTED | FIVE, ("agent", "low", "answer_mismatch")),
    ],
)
def test_data_that_contradicts_a_golden_fact(project, arguments, expects, expected):
    messages = turn("8 batches.", ("plan", arguments, {"batchCount": 8}))

    result = run(project, messages, expects=expects, golden=GOLDEN)

    assert blamed(result) == expected
    assert ("low confidence" in result.out) == (expected[1] == "low")


@pytest.mark.parametrize(("arguments", "blame"), [(ASKED, "tool"), ({"sql": "company = 2002"}, "agent")])
def test_another_tenants_rows(project, arguments, blame):
    messages = turn("8.", ("plan", arguments, {"tenantId": "2002"}))

    assert run(project, messages, tenant="1001", expects=LISTED).finding == ("FAIL", blame, "tenant_mismatch")


def test_an_unasked_write_is_charged_to_the_tool_that_ran(project):
    writes = [("cancel", {"order": order}, {}) for order in "AB"]
    project.config["tools"] = {"cancel": {"effect": "write"}}
    calls = [{"name": "plan"}, {"name": "cancel", "arguments": {"order": "A"}}]

    result = run(project, turn("Done.", ("plan", {}, {}), *writes), expects={"tools": {"calls": calls}})

    by_tool = result.report["figures"]["byTool"]
    assert {tool: each["sideEffects"] for tool, each in by_tool.items()} == {"cancel": 1, "plan": 0}
    assert result.case["firstWrongStep"]["number"] == 5


@pytest.mark.parametrize(("hits", "confidence"), [(["P1"], "high"), (["P1", "P2"], "low")])
def test_the_id_of_a_searchs_only_hit_is_a_right_argument(project, hits, confidence):
    search = ("search", ASKED, [{"planId": hit} for hit in hits])
    messages = turn("8.", search, ("plan", {"planId": "P1"}, {"batchCount": 8}))
    expects = {"tools": {"calls": [{"name": "search", "arguments": ASKED}]}}

    result = run(project, messages, expects=expects, golden=GOLDEN)

    assert blamed(result) == ("tool", confidence, "golden_mismatch")


def test_a_missing_file_points_at_the_agent_only_if_it_asked_for_that_file():
    error = "FileNotFoundError: [Errno 2] No such file or directory: '/srv/my_notes.txt'"
    assert kind_of_error(error, {"path": "my_notes.txt"}) == "refused"
    assert kind_of_error(error, {"order": "A1"}) == "unclear"


@pytest.mark.parametrize(
    ("returned", "said", "confidence"),
    [
        pytest.param(1384.5, "1,384.50", "low", id="repeats-other-data"),
        pytest.param(1284.5, "1,384.50", "high", id="misquotes"),
        pytest.param(1384.5, "99", "high", id="makes-it-up"),
        pytest.param(1384.5, "unknown", "high", id="no-number"),
    ],
)
def test_a_number_that_no_tool_returned_may_not_be_the_agents_fault(
    project, agent, returned, said, confidence
):
    agent["Card 4821?"] = reply(f"Card 4821 has {said}.", call("get_balance", {}, {"balance": returned}))
    case = project.run({"query": "Card 4821?", "expects": {"answer": {"contains": "1284.5"}}}).case
    assert (case["blame"], case["blameConfidence"]) == ("agent", confidence)
