"""What each reader keeps of a turn's steps. Captures are from real frameworks over a scripted model."""

import json
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from hypothesis import given

from tests.traces import writers
from tests.traces.test_formats import span
from tests.traces.test_properties import conversations
from tui_eval.model.trace import ModelReply, ToolExecution, Trace, Turn
from tui_eval.targets.sse import captured_events
from tui_eval.traces import Format, read_trace

DATA = Path(__file__).parents[1] / "data"
USER = {"role": "user", "content": "Refund A100."}


def captured(format, name):
    text = (DATA / name).read_text(encoding="utf-8")
    if name.endswith(".sse"):
        return read_trace(format, captured_events(text))
    if name.endswith(".jsonl"):
        return read_trace(format, [json.loads(line) for line in text.split("\n") if line])
    return read_trace(format, json.loads(text))


def outline(turn):
    return ["reply" if isinstance(step, ModelReply) else step.call.name for step in turn.timeline()]


def replies(turn):
    return [step for step in turn.steps if isinstance(step, ModelReply)]


@pytest.mark.parametrize("format", [each for each in get_args(Format) if each not in ("ag_ui", "a2a")])
@given(exchanges=conversations())
def test_every_format_shows_which_calls_were_requested_together(format, exchanges):
    trace = read_trace(format, list(getattr(writers, format)(exchanges)))
    groups = [calls for each in exchanges for calls in each.replies]
    group_of = [index for index, calls in enumerate(groups) for _ in calls]
    for first, first_group in zip(trace.tool_executions, group_of, strict=True):
        for second, second_group in zip(trace.tool_executions, group_of, strict=True):
            assert first.requested_with(second) is (first_group == second_group)
            assert first.answered_before(second) is (first_group < second_group)
    for turn, each in zip(trace.turns, exchanges, strict=True):
        assert [len(reply.calls) for reply in replies(turn)] == [*map(len, each.replies), 0]
        assert [reply.gave_answer for reply in replies(turn)] == [False] * len(each.replies) + [True]
        assert turn.complete
    assert msgspec.json.decode(msgspec.json.encode(trace), type=Trace).turns[0].steps == trace.turns[0].steps


def test_a_turn_stored_without_steps_gives_its_calls():
    call = ToolExecution(call_id="1", name="stock", status="success")
    turn = Turn(user="q", tool_executions=(call,), abandoned=(call,))
    assert turn.timeline() == [(call, "counted"), (call, "abandoned")]
    assert call.requested_with(call) is None
    assert call.answered_before(call) is None


def test_pi_shows_thinking_tokens_and_times():
    (turn,) = captured("pi", "pi-transcripts/pi-1.11.0/06_thinking.jsonl").turns
    first, last = replies(turn)
    assert outline(turn) == ["reply", "production_plan_search", "reply"]
    assert first.thinking == "I need the plan first."
    assert (first.start, first.end) == (1798908990.916, 1798908991.603)
    assert first.usage + last.usage == turn.usage
    assert (last.gave_answer, last.narration) == (True, None)
    assert turn.tool_executions[0].end == 1798908991.612


@pytest.mark.parametrize("path", sorted(DATA.glob("pi-transcripts/*/*.jsonl")), ids=lambda path: path.stem)
def test_each_call_of_a_pi_session_is_one_step(path):
    for turn in captured("pi", str(path)).turns:
        steps = [step for step in turn.timeline() if not isinstance(step, ModelReply)]
        assert steps == sorted(turn.every_call(), key=lambda each: each.call.number)
        assert len(replies(turn)) == (turn.model_calls or 0)


def test_ag_ui_shows_replies_and_times():
    (turn,) = captured("ag_ui", "protocol-captures/agui_ok.sse").turns
    first, second = turn.tool_executions
    assert outline(turn) == ["reply", first.name, "reply", second.name, "reply"]
    assert first.answered_before(second) is True
    assert (first.start, first.end) == (1798909169.019, 1798909169.048)
    assert replies(turn)[-1].gave_answer


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("otel", "otel/genai_handoff_refund.json"),
        ("otel", "otel/openinference_handoff_refund.json"),
        ("responses", "openai_agents/turn2_approved.json"),
    ],
)
def test_a_handoff_is_one_marked_call(format, name):
    turn = captured(format, f"framework-captures/{name}").turns[-1]
    calls = [call for call in turn.tool_executions if call.name != "lookup_order"]
    assert [(call.name, call.handoff) for call in calls] == [
        ("transfer_to_billing", True),
        ("refund_order", False),
    ]
    assert calls[1].agent == "billing"
    assert turn.complete


@pytest.mark.parametrize(
    ("arguments", "result", "handoff"),
    [
        ({"amount": 5}, '{"balance": 20}', False),
        ({"amount": 5}, "Successfully transferred to savings", False),
        ({}, "Done", False),
        ({}, "Successfully transferred to savings", True),
        ({}, '{"assistant": "Savings"}', True),
    ],
)
def test_a_name_alone_is_no_handoff(arguments, result, handoff):
    asked = {"id": "1", "function": {"name": "transfer_to_savings", "arguments": json.dumps(arguments)}}
    messages = [
        USER,
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]
    assert read_trace("openai", messages).tool_executions[0].handoff is handoff


def test_a_rejected_call_did_not_run():
    (turn,) = captured("responses", "framework-captures/openai_agents/rejected.json").turns
    assert [call.name for call in turn.tool_executions] == ["transfer_to_billing", "lookup_order"]
    assert [(call.name, call.status) for call in turn.not_run] == [("refund_order", "denied")]
    assert [reply.narration for reply in replies(turn)] == [None, "Let me check the order first.", None, None]
    assert not turn.paused


def test_a_trace_that_lost_spans_is_not_complete():
    (turn,) = captured("otel", "framework-captures/otel/genai_handoff_refund_PARTIAL.json").turns
    assert (turn.gap, turn.complete) == ("missing_spans", False)


def test_a_sub_agent_s_reply_is_a_step_and_a_slow_call_precedes_nothing():
    def asks(name):
        return {"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": name}

    spans = [
        span(1, "LLM", **asks("research")),
        span(2, "TOOL", **{"tool.name": "research"}) | {"endTimeUnixNano": "9"},
        span(3, "AGENT", **{"agent.name": "scholar"}) | {"parentSpanId": "s2"},
        span(4, "LLM", **asks("search")) | {"parentSpanId": "s3"},
        span(5, "TOOL", **{"tool.name": "search"}) | {"parentSpanId": "s3"},
        span(10, "LLM", **{"llm.output_messages.0.message.content": "Found."}),
    ]
    (turn,) = read_trace("otel", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).turns
    research, search = turn.tool_executions
    assert outline(turn) == ["reply", "research", "reply", "search", "reply"]
    assert [reply.agent for reply in replies(turn)] == [None, "scholar", None]
    assert (search.agent, research.answered_before(search), turn.answer) == ("scholar", False, "Found.")


REQUEST = {"type": "mcp_approval_request", "id": "r1", "name": "refund", "arguments": '{"id": "A100"}'}
RAN = {
    "type": "mcp_call",
    "id": "c1",
    "name": "refund",
    "arguments": "{}",
    "output": "ok",
    "approval_request_id": "r1",
}
SAID = {"role": "assistant", "content": "Done."}


def decided(approve):
    return {"type": "mcp_approval_response", "approval_request_id": "r1", "approve": approve}


@pytest.mark.parametrize(
    ("then", "ran", "not_run", "finished"),
    [
        pytest.param([], [], ["pending"], True, id="pending"),
        pytest.param([decided(False), SAID], [], ["denied"], True, id="denied"),
        pytest.param([decided(True), RAN, SAID], ["success"], [], True, id="approved"),
        pytest.param([RAN, SAID], ["success"], [], True, id="decision-not-shown"),
        pytest.param([decided(True)], ["incomplete"], [], False, id="cut-off"),
        pytest.param([USER, decided(True), RAN, SAID], ["success"], [], True, id="next-turn"),
    ],
)
def test_a_responses_approval(then, ran, not_run, finished):
    turn = read_trace("responses", [USER, REQUEST, *then]).turns[-1]
    assert [call.status for call in turn.tool_executions] == ran
    assert [call.status for call in turn.not_run] == not_run
    assert turn.finished is turn.complete is finished


def starts(call_id, **more):
    return {"type": "TOOL_CALL_START", "toolCallId": call_id, "toolCallName": "refund", **more}


def returns(call_id):
    return {"type": "TOOL_CALL_RESULT", "toolCallId": call_id, "content": "ok"}


STARTED = {"type": "RUN_STARTED"}
FINISHED = {"type": "RUN_FINISHED"}
PAUSED = FINISHED | {"outcome": {"type": "interrupt", "interrupts": [{"id": "i", "toolCallId": "1"}]}}


def test_an_ag_ui_interrupt_finishes_a_turn_and_the_call_runs_in_the_next():
    paused, resumed = read_trace(
        "ag_ui", [STARTED, starts("1"), PAUSED, STARTED, returns("1"), FINISHED]
    ).turns
    assert (paused.paused, paused.finished, paused.error, paused.tool_executions) == (True, True, None, ())
    assert [(call.name, call.result) for call in resumed.tool_executions] == [("refund", "ok")]
    assert not resumed.orphan_results


def test_an_interrupt_excuses_only_the_calls_that_it_names():
    (turn,) = read_trace("ag_ui", [STARTED, starts("1"), starts("2"), PAUSED]).turns
    assert not turn.finished


@pytest.mark.parametrize(
    ("events", "together"),
    [
        ([starts("1", parentMessageId="m"), starts("2", parentMessageId="m"), returns("1")], True),
        ([starts("1", parentMessageId="m"), returns("1"), starts("2", parentMessageId="n")], False),
        ([starts("1", parentMessageId="m"), returns("1"), starts("2", parentMessageId="m")], None),
        ([starts("1"), starts("2"), returns("1")], None),
    ],
)
def test_ag_ui_groups_calls_only_where_the_events_show_it(events, together):
    first, second = read_trace("ag_ui", [STARTED, *events, returns("2"), FINISHED]).tool_executions
    assert first.requested_with(second) is together


THINKING = {
    "openai": [USER, {"role": "assistant", "reasoning_content": "Hm.", "content": "Done."}],
    "responses": [USER, {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}, SAID],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Done."}],
        },
    ],
    "ag_ui": [
        STARTED,
        {"type": "REASONING_MESSAGE_CONTENT", "messageId": "r", "delta": "Hm."},
        {"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": "Done."},
        FINISHED,
    ],
}


@pytest.mark.parametrize("format", THINKING)
def test_thinking_is_part_of_the_reply_and_not_of_the_answer(format):
    (turn,) = read_trace(format, THINKING[format]).turns
    assert turn.answer == "Done."
    assert turn.steps == (ModelReply(number=0, thinking="Hm.", gave_answer=True),)
