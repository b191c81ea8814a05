"""What real frameworks and instrumentations wrote, over a scripted model."""

import pytest

from tests.traces.test_steps import captured
from tui_eval.traces.result_shapes import with_result_read

SHIPPED = "Order A100 is shipped."
HANDOFF = ("transfer_to_billing", {})
LOOKUP = ("lookup_order", {"order_id": "A100"})
REFUND = ("refund_order", {"order_id": "A100", "amount": 42.5})
ORDER = {"order_id": "A100", "status": "shipped", "total": 42.5, "warehouse_code": "WH-77123"}
CONVENTIONS = pytest.mark.parametrize("convention", ["genai", "openinference"])


def calls(executions):
    return [(call.name, call.arguments or {}) for call in executions]


def spans(name):
    return captured("otel", f"framework-captures/otel/{name}.json").turns


def items(name):
    return captured("responses", f"framework-captures/openai_agents/{name}.json").turns


def instrumented(name):
    (turn,) = captured("otel", f"instrumentation-captures/{name}.json").turns
    assert turn.complete
    return turn


@CONVENTIONS
def test_spans_of_two_turns(convention):
    first, second = spans(f"{convention}_two_turns")
    assert (calls(first.tool_executions), first.answer) == ([LOOKUP], SHIPPED)
    assert with_result_read(first.tool_executions[0]).result == ORDER
    assert calls(second.tool_executions) == [("search_docs", {"query": "return policy"})]
    assert second.answer == "Returns are accepted for 30 days."


@CONVENTIONS
def test_spans_of_a_handoff(convention):
    (turn,) = spans(f"{convention}_handoff_refund")
    assert (calls(turn.tool_executions), turn.answer, turn.complete) == ([HANDOFF, REFUND], SHIPPED, True)


@pytest.mark.parametrize(
    ("read", "name"),
    [(spans, "genai_tool_error"), (spans, "openinference_tool_error"), (items, "tool_error")],
)
def test_a_failed_tool(read, name):
    (turn,) = read(name)
    assert [call.status for call in turn.tool_executions] == ["error"]
    assert turn.answer == "Order A500 is shipped."


def test_the_repr_of_a_request_is_no_answer():
    (turn,) = spans("genai_handoff_refund_PARTIAL")
    assert (turn.answer, turn.complete, calls(turn.tool_executions)) == (None, False, [HANDOFF])


def test_items_of_a_lookup():
    (turn,) = items("lookup")
    assert (calls(turn.tool_executions), turn.answer) == ([LOOKUP], SHIPPED)
    assert with_result_read(turn.tool_executions[0]).result == ORDER


@pytest.mark.parametrize(
    ("name", "count", "not_run", "answer"),
    [
        ("turn2_handoff_pending", 2, ["pending"], None),
        ("turn2_approved", 2, [], "Refunded. Your reference is R-A100."),
        ("rejected", 1, ["denied"], "The refund was not made."),
    ],
)
def test_items_of_an_approval(name, count, not_run, answer):
    turns = items(name)
    turn = turns[-1]
    assert calls((*turn.tool_executions, *turn.not_run)) == [HANDOFF, LOOKUP, REFUND]
    assert [call.status for call in turn.not_run] == not_run
    assert (len(turns), turn.answer, turn.finished) == (count, answer, True)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("openai-sdk-no-root-span", "There are 310 t."),
        ("langchain", "There are 310 t."),
        ("pydantic-ai-output-type", '{"tons":310}'),
    ],
)
def test_one_lookup_is_one_turn_and_one_call(name, answer):
    turn = instrumented(name)
    assert (calls(turn.tool_executions), turn.answer) == ([("stock", {"item": "lime"})], answer)


def test_redacted_content_is_not_shown():
    turn = instrumented("langchain-hidden")
    (call,) = turn.tool_executions
    assert (call.arguments_observed, call.result_observed, turn.answer) == (False, False, None)


@pytest.mark.parametrize(
    ("name", "tool", "result"),
    [
        ("openai-sdk-hosted-mcp", "delete_order", "deleted"),
        ("pydantic-ai-web-search", "web_search", {"status": "completed"}),
    ],
)
def test_a_tool_that_the_provider_ran_is_a_call(name, tool, result):
    turn = instrumented(name)
    assert [(call.name, call.result) for call in turn.tool_executions] == [(tool, result)]
    assert turn.answer == "Done."
