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


def adk_spans(name):
    return captured("otel", f"instrumentation-captures/adk/{name}.json").turns


@pytest.mark.parametrize("name", ["parallel", "parallel-schema-1"])
def test_adk_s_calls_are_each_read_once(name):
    (turn,) = adk_spans(name)
    assert (calls(turn.tool_executions), turn.complete) == ([LOOKUP, REFUND], True)
    assert (turn.answer, turn.model_calls, turn.usage.total_tokens) == ("Your reference is R-A100.", 2, 220)


@pytest.mark.parametrize(("name", "question"), [("transfer", "Where is A100?"), ("transfer-no-content", "")])
def test_adk_s_transfer_is_a_handoff_within_its_turn(name, question):
    first, second = adk_spans(name)
    made = [(call.name, call.handoff) for call in first.tool_executions]
    assert made == [("transfer_to_support", True), ("lookup_order", False)]
    assert (first.user, first.complete, second.complete) == (question, True, True)


def test_adk_s_spans_show_the_calls_inside_an_agent_tool():
    (turn,) = adk_spans("agent-tool")
    assert calls(turn.tool_executions) == [("support", {"request": "Refund A100"}), LOOKUP, REFUND]


def test_adk_s_spans_of_a_call_that_waited_and_was_rejected():
    turns = adk_spans("reject")
    assert [calls(turn.tool_executions) for turn in turns] == [[LOOKUP], []]
    assert [[call.status for call in turn.not_run] for turn in turns] == [["pending"], ["denied"]]
    assert all(turn.complete for turn in turns)


def test_adk_s_failed_model_call_ends_its_own_turn():
    (turn,) = adk_spans("outage-schema-1")
    assert (turn.ending, len(turn.tool_executions)) == ("provider_error", 1)
