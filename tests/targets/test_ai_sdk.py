"""What a chat route is sent, and its live steps. The server is a stand-in that replays real streams."""

import json

import pytest

from tests.support.conversations import APPROVE, calls_of, converse
from tests.support.server import Raw, in_turn
from tests.traces.test_a2a_and_ai_sdk import CAPTURES, captured, streams
from tui_eval.model.trace import TurnCall
from tui_eval.targets.ai_sdk import Chunks

EVENT_STREAM = {"Content-Type": "text/event-stream"}


def replay(name):
    return Raw((CAPTURES / "vercel" / f"{name}.sse").read_bytes(), headers=EVENT_STREAM)


def stream_of(*chunks):
    return Raw(
        "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n", 200, EVENT_STREAM
    )


@pytest.fixture
def settings(server):
    return {"type": "ai_sdk", "url": f"{server.url}/chat"}


def test_an_approval_is_sent_as_the_real_client_sent_it(server, settings):
    server.routes["/chat"] = in_turn(replay("approval_request"), replay("approved"))
    trace = converse(settings, "Refund A100", APPROVE)
    assert calls_of(trace.turns[1]) == [("refund_order", "success")]
    (real,) = captured("vercel/approved.request.json")
    assert server.seen[1].body["messages"][-1]["parts"][-1] == real["messages"][-1]["parts"][-1]


def test_a_route_that_writes_only_text_has_answered(server, settings):
    pieces = [{"type": "text-delta", "id": "0", "delta": piece} for piece in ("Hi", " there.")]
    server.routes["/chat"] = stream_of(*pieces)
    (turn,) = converse(settings, "Hello").turns
    assert (turn.answer, turn.ending) == ("Hi there.", "finished")


def test_an_empty_stream_is_no_finished_turn(server, settings):
    server.routes["/chat"] = stream_of({"type": "start"})
    assert not converse(settings, "Hello").turns[0].finished


def test_a_browser_s_tool_is_given_an_empty_result(server, settings):
    call = {"type": "tool-input-available", "toolCallId": "c", "toolName": "locate", "input": {}}
    ending = [{"type": "finish-step"}, {"type": "finish", "finishReason": "tool-calls"}]
    server.routes["/chat"] = in_turn(stream_of({"type": "start-step"}, call, *ending), replay("lookup"))
    assert converse(settings, "Where am I?", "And A100?").turns[0].tool_executions[0].frontend
    assert server.seen[1].body["messages"][1]["parts"][-1]["state"] == "output-available"


def test_live_steps_take_the_places_of_the_finished_ones():
    reader = Chunks(None, ())
    shown = {}
    statuses = []
    for chunk in captured("vercel/parallel.sse"):
        shown.update(reader.read([chunk]))
        statuses += [shown[1].call.status] if 1 in shown else []
    assert (statuses[0], statuses[-1]) == ("incomplete", "success")
    assert [isinstance(step, TurnCall) for step in shown.values()] == [False, True, True, False]
    assert shown[3].narration == streams("parallel")[0].answer
