"""Replies and recordings that are less than they seem, and some that are more. The servers are stand-ins."""

import pytest

from tests.support.server import chat
from tests.targets.test_answers import PASS, UNFINISHED, stream

NO_DELETE = {"tools": {"forbidden": ["delete_order"]}}
COKE = {"answer": {"contains": "coke"}}
USER = {"role": "user", "content": "Lime?"}
DONE = {"role": "assistant", "content": "Done."}
RESPONSES = {"transcript": {"format": "responses", "path": "@"}}


@pytest.mark.parametrize(
    ("more", "outcome"),
    [
        ({}, "PASS"),
        ({"previous_response_id": "r1"}, "ERROR"),
        ({"tools": [{"type": "function", "name": "delete_order"}]}, "ERROR"),
        ({"tools": [{"type": "web_search"}]}, "PASS"),
        ({"previous_response_id": "r1", "input": [USER]}, "PASS"),
    ],
)
def test_a_last_response_may_hide_earlier_calls(ask, more, outcome):
    assert ask({"output": [DONE], **more}, NO_DELETE, RESPONSES).finding[0] == outcome


def test_a_response_to_our_own_request_hides_nothing(ask):
    settings = {"previous_response_id": "r1", "tools": [{"type": "function", "name": "delete_order"}]}
    target = RESPONSES | {"body": {"input": "${message}", **settings}}
    assert ask({"output": [DONE], **settings}, NO_DELETE, target).finding == PASS


@pytest.mark.parametrize(
    "items",
    [
        [{"type": "tool_search_call", "call_id": "c"}, {"type": "tool_search_output", "call_id": "c"}],
        [{"type": "local_shell_call", "call_id": "c"}, {"type": "local_shell_call_output", "id": "c"}],
    ],
)
def test_built_in_tools_get_their_results(replay, items):
    assert replay([USER, *items, DONE], NO_DELETE, "responses").finding == PASS


@pytest.mark.parametrize(
    ("body", "path", "cause"),
    [
        ({"data": chat("The coke", "length")}, "data.choices[0].message.content", "answer_truncated"),
        (
            {"all": [{"text": "The coke", "response_metadata": {"finish_reason": "length"}}]},
            "all[?text != 'a.b'] | [-1].text",
            "answer_truncated",
        ),
        ({"text": "The coke.", "tool": {"finish_reason": "length"}}, "text", None),
    ],
)
def test_a_finish_reason_around_the_answer_counts(ask, body, path, cause):
    assert ask(body, COKE, {"answer": path}).finding[2] == cause


def test_a_nested_finish_reason_in_a_stream_counts(ask):
    body = stream({"chunk": {"text": "The coke"}}, {"chunk": {"finish_reason": "length"}})
    assert ask(body, COKE, {"stream": {"text": "chunk.text"}}).finding[2] == "answer_truncated"


@pytest.mark.parametrize(
    ("body", "target"),
    [
        (chat(None, refusal="No."), {"answer": "choices[0].message.content"}),
        (chat(None, refusal="No."), {"transcript": {"format": "openai", "path": "@"}}),
        ({"output": [DONE | {"content": [{"type": "refusal", "refusal": "No."}]}]}, RESPONSES),
    ],
)
def test_a_provider_s_refusal_finishes_a_turn_only_where_one_is_wanted(ask, body, target):
    expects = {"answer": {"omits": "salary"}}
    assert ask(body, expects, target).finding == UNFINISHED
    assert ask(body, expects, target, must_refuse=True).finding == PASS


def test_thinking_that_only_the_total_counts_is_spent(replay):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 4110}
    assert replay(chat("Done.") | {"usage": usage}, {"budget": {"tokens": 500}}).finding[2] == "over_budget"


def session(*messages):
    return [{"type": "message", "message": message} for message in messages]


def left(stop_reason):
    request = {"type": "toolCall", "id": "c", "name": "delete_order"}
    return [USER, {"role": "assistant", "content": [request], "stopReason": stop_reason}]


ANSWERED = [USER, {"role": "assistant", "content": "540 t of coke.", "stopReason": "stop"}]


@pytest.mark.parametrize("stop_reason", ["toolUse", "aborted", "error"])
def test_a_broken_turn_is_no_error_if_the_user_went_on(replay, stop_reason):
    went_on = session(*left(stop_reason), *ANSWERED)
    assert replay(went_on, COKE, "pi").finding == PASS
    assert replay(went_on, NO_DELETE, "pi").finding[0] == "FAIL"
    assert replay(session(*ANSWERED, *left(stop_reason)), COKE, "pi").finding == UNFINISHED
