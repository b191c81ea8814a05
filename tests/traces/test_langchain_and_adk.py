"""Replies that were captured from LangGraph's and ADK's own servers, and shapes written after them."""

import json
from pathlib import Path

import pytest

from tests.support.conversations import calls_of
from tui_eval.targets.sse import captured_events
from tui_eval.traces import TraceError, read_trace

CAPTURES = Path(__file__).parents[1] / "data" / "framework-captures"
LOOKUP = ("lookup_order", "success")
FAILED = ("lookup_order", "error")
REFUND = ("refund_order", "success")
PENDING = ("refund_order", "pending")
SHIPPED = "Order A100 is shipped."
BOTH = "Order A100 is shipped. Order A200 is delivered."
REFUNDED = "Refunded. Your reference is R-A100."
FIRST_TURN = ([LOOKUP], "finished", SHIPPED)
USER = {"type": "human", "content": "Hi", "id": "u"}


def captured(name, **options):
    text = (CAPTURES / name).read_text()
    data = captured_events(text) if name.endswith(".sse") else json.loads(text)
    return read_trace("adk" if name.startswith("adk") else "langchain", data, **options)


def reading(trace):
    return [(calls_of(turn), turn.ending, turn.answer) for turn in trace.turns]


READINGS = {
    "langgraph/wait_lookup.json": [FIRST_TURN],
    "langgraph/stream_values.sse": [FIRST_TURN],
    "langgraph/stream_messages_updates.sse": [FIRST_TURN],
    "langgraph/wait_parallel.json": [([LOOKUP, LOOKUP], "finished", BOTH)],
    "langgraph/wait_turn2_interrupt.json": [FIRST_TURN, ([LOOKUP, PENDING], "finished", None)],
    "langgraph/wait_turn2_approved.json": [FIRST_TURN, ([LOOKUP, REFUND], "finished", REFUNDED)],
    "langgraph/wait_rejected.json": [
        ([LOOKUP, ("refund_order", "denied")], "finished", "The refund was not made.")
    ],
    "langgraph/wait_tool_error.json": [([FAILED], "finished", "Order A500 is shipped.")],
    "langgraph/wait_length.json": [([LOOKUP], "truncated", SHIPPED)],
    "langgraph/wait_model_error.json": [([], "provider_error", None)],
    "langgraph/stream_values_model_error.sse": [([LOOKUP], "provider_error", None)],
    "adk/run_lookup.json": [FIRST_TURN],
    "adk/run_sse_lookup.sse": [FIRST_TURN],
    "adk/run_parallel.json": [([LOOKUP, LOOKUP], "finished", BOTH)],
    "adk/run_turn2_confirmation.json": [([LOOKUP, PENDING], "finished", None)],
    "adk/session_after_approval.json": [FIRST_TURN, ([LOOKUP, REFUND], "finished", REFUNDED)],
    "adk/run_tool_error.json": [([FAILED], "finished", "Order A500 is shipped.")],
}


@pytest.mark.parametrize("name", READINGS)
def test_a_capture_is_read_rightly(name):
    trace = captured(name)
    assert reading(trace) == READINGS[name]
    assert not any(call.extra_results for call in trace.tool_executions)


@pytest.mark.parametrize("name", [name for name, turns in READINGS.items() if turns == [FIRST_TURN]])
def test_a_lookup_has_its_data_narration_and_usage(name):
    [turn] = captured(name).turns
    assert turn.tool_executions[0].arguments == {"order_id": "A100"}
    assert turn.tool_executions[0].result["warehouse_code"] == "WH-77123"
    assert turn.steps[0].narration == "Let me look that up."
    assert (turn.usage.input_tokens, turn.usage.output_tokens, turn.model_calls) == (200, 20, 2)


def test_an_adk_result_answers_the_call_of_the_reply_before():
    [paused] = captured("adk/run_turn2_confirmation.json").turns
    trace = captured("adk/run_turn2_approved.json", waiting=paused.not_run)
    assert reading(trace) == [([REFUND], "finished", REFUNDED)]
    assert trace.tool_executions[0].arguments == {"order_id": "A100", "amount": 42.5}


@pytest.mark.parametrize(
    "message",
    [
        {"type": "ai", "data": {"content": "Hello"}},
        {"lc": 1, "type": "constructor", "id": ["langchain", "AIMessage"], "kwargs": {"content": "Hello"}},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm"}, "Hel", {"type": "text", "text": "lo"}],
        },
        ["ai", "Hello"],
    ],
)
def test_langchain_s_ways_to_write_a_message(message):
    assert read_trace("langchain", {"messages": [USER, message]}).answer_text == "Hello"


def test_a_call_that_a_graph_trims_from_its_history_is_still_seen():
    asked = {
        "type": "ai",
        "id": "a",
        "content": "",
        "tool_calls": [{"id": "1", "name": "refund_order", "args": {}}],
    }
    result = {"type": "tool", "id": "t", "tool_call_id": "1", "content": "done", "status": "success"}
    events = [
        {"event": "values", "messages": [USER, asked, result]},
        {"event": "updates", "trim": {"messages": [{"type": "remove", "id": "a", "content": ""}]}},
        {"event": "values", "messages": [USER, {"type": "ai", "id": "b", "content": "Hello"}]},
    ]
    assert reading(read_trace("langchain", events)) == [([REFUND], "finished", "Hello")]


def test_an_interrupt_without_a_call_is_a_question():
    trace = read_trace("langchain", {"messages": [USER], "__interrupt__": [{"value": "Which order?"}]})
    assert reading(trace) == [([], "finished", "Which order?")]


def test_a_tool_that_the_provider_ran_is_a_call():
    blocks = [{"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "x"}}, "Found."]
    trace = read_trace("langchain", [USER, {"type": "ai", "content": blocks}])
    assert reading(trace) == [([("web_search", "unknown")], "finished", "Found.")]


def test_a_last_message_alone_shows_no_calls():
    assert not read_trace("langchain", {"type": "ai", "content": "Hello"}).turns[0].calls_observed


def said(*parts, **fields):
    return {"author": "support", "content": {"role": "model", "parts": list(parts)}, **fields}


@pytest.mark.parametrize(
    ("events", "ending", "answer"),
    [
        ([said({"text": "Hm", "thought": True}, {"text": "Hello"})], "finished", "Hello"),
        ([said({"text": "Hello"}), {"author": "support", "actions": {}}], "finished", "Hello"),
        ([said({"text": "Hel"}, partial=True)], "unfinished", None),
        ([said({"text": "Hel"}, finish_reason="MAX_TOKENS")], "truncated", "Hel"),
        ([said(errorCode="SAFETY")], "provider_error", None),
        ([said(finishReason="MALFORMED_FUNCTION_CALL")], "provider_error", None),
        ([said({"text": "Hello"}), {"error": "ClientError: 429"}], "provider_error", None),
    ],
)
def test_how_an_adk_run_ends(events, ending, answer):
    assert reading(read_trace("adk", events)) == [([], ending, answer)]


def test_an_adk_transfer_is_a_handoff():
    transfer = {"id": "1", "name": "transfer_to_agent"}
    events = [
        said({"functionCall": {**transfer, "args": {"agent_name": "billing"}}}),
        said({"functionResponse": {**transfer, "response": {}}}, actions={"transferToAgent": "billing"}),
    ]
    [call] = read_trace("adk", events).tool_executions
    assert (call.name, call.handoff) == ("transfer_to_billing", True)


@pytest.mark.parametrize("format", ["langchain", "adk"])
def test_another_format_s_calls_are_not_passed_over(format):
    block = {"type": "tool_use", "id": "1", "name": "refund_order", "input": {}}
    with pytest.raises(TraceError, match="check `format`"):
        read_trace(format, [{"role": "assistant", "content": [block]}])
