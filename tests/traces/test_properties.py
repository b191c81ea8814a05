import json
from contextlib import suppress
from typing import get_args

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traces import writers
from tests.traces.writers import Call, Exchange
from tui_eval.model.trace import Trace
from tui_eval.traces import Format, TraceError, read_trace

every_format = pytest.mark.parametrize("format", get_args(Format))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
KEYS = st.sampled_from(
    ["type", "role", "content", "message", "messages", "choices", "output", "resourceSpans"]
)
VALUES = st.recursive(
    SCALARS | st.sampled_from(["user", "assistant", "message", "RUN_ERROR"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text(max_size=3), SCALARS, max_size=2)
# So few ids that they repeat within a reply, within a turn and across turns.
CALLS = st.builds(Call, st.sampled_from(["0", "1"]), st.sampled_from(["stock", "计划"]), OBJECTS, OBJECTS)
WORDS = st.text(min_size=1, max_size=8)


def conversations(**unique):
    replies = st.lists(st.lists(CALLS, min_size=1, max_size=3, **unique), max_size=3)
    return st.lists(st.builds(Exchange, WORDS, replies, WORDS), min_size=1, max_size=3)


def assert_same(trace, exchanges):
    assert [(turn.user, turn.answer, turn.ending) for turn in trace.turns] == [
        (each.user, each.answer, "finished") for each in exchanges
    ]
    for turn, each in zip(trace.turns, exchanges, strict=True):
        read = [Call(c.call_id, c.name, c.arguments, c.result) for c in turn.tool_executions]
        assert read == [call for calls in each.replies for call in calls]
        assert not turn.orphan_results
        assert not any(c.status == "incomplete" or c.extra_results for c in turn.tool_executions)


def assert_storable_or_refused(format, data):
    with suppress(TraceError):
        trace = read_trace(format, data, "error")
        assert len(msgspec.json.decode(msgspec.json.encode(trace), type=Trace).turns) == len(trace.turns)


@every_format
@given(exchanges=conversations())
def test_a_conversation_reads_back_the_same(format, exchanges):
    if format == "a2a":  # It has no calls.
        exchanges = [Exchange(each.user, [], each.answer) for each in exchanges]
    assert_same(read_trace(format, list(getattr(writers, format)(exchanges))), exchanges)


@given(conversations(unique_by=lambda call: call.id))
def test_calls_known_only_from_a_span_s_messages_read_back_the_same(exchanges):
    assert_same(read_trace("otel", list(writers.otel(exchanges, tool_spans=False))), exchanges)


@every_format
@given(data=VALUES)
def test_any_json_gives_a_trace_or_a_trace_error(format, data):
    assert_storable_or_refused(format, data)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@every_format
def test_so_does_a_transcript_with_any_one_value_replaced(format):
    exchange = Exchange("q", [[Call("0", "stock", {}, {})]], "a")
    data = json.loads(json.dumps(list(getattr(writers, format)([exchange]))))
    for holder, key in slots(data):
        original = holder[key]
        for holder[key] in (
            None,
            True,
            -1,
            1.5,
            10**400,
            float("inf"),
            float("nan"),
            "",
            "x",
            [],
            [1],
            {"a": 1},
        ):
            assert_storable_or_refused(format, data)
        holder[key] = original


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic"])
def test_a_message_with_an_unknown_role_is_not_passed_over(format):
    with pytest.raises(TraceError, match='unknown role "Assistant"'):
        read_trace(format, [{"role": "user", "content": "q"}, {"role": "Assistant", "content": "a"}])
