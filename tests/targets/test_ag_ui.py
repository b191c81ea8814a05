"""What an AG-UI server is sent on later turns, and how its runs are read. The server is a stand-in."""

import pytest

from tests.targets.test_answers import run_of
from tui_eval.targets.ag_ui import Options
from tui_eval.traces import read_trace

OPTIONS = Options(type="ag_ui", url="http://127.0.0.1/agui")


def text(message_id, delta, **more):
    return {"type": "TEXT_MESSAGE_CHUNK", "messageId": message_id, "delta": delta, **more}


def request(call_id, **more):
    return {"type": "TOOL_CALL_CHUNK", "toolCallId": call_id, "toolCallName": "stock", "delta": "{}", **more}


def result(call_id):
    return {"type": "TOOL_CALL_RESULT", "messageId": f"r-{call_id}", "toolCallId": call_id, "content": "310"}


def sent_after(*runs):
    """The template names of each request, of which there is one more than there are runs."""
    turns = []
    sent = [OPTIONS.history(turns, "Lime?", None)]
    for events in runs:
        turns += read_trace("ag_ui", run_of(*events)).turns
        kept = OPTIONS.remember(sent[-1], {"events": run_of(*events)})
        sent.append(OPTIONS.history(turns, "And now?", kept))
    return sent


def ids(names):
    return [message["id"] for message in names["transcript"]]


def test_every_earlier_message_is_resent_under_its_own_id():
    run = [request("c1", parentMessageId="a1"), result("c1"), text("a2", "310"), text("a2", " t.")]
    first, second, third = sent_after(run, [text("a3", "Yes.")])
    assert ids(third)[:-1] == [*ids(first), "a1", "r-c1", "a2", ids(second)[-1], "a3"]
    assert third["transcript"][1]["toolCalls"][0]["function"] == {"name": "stock", "arguments": "{}"}
    assert third["transcript"][3]["content"] == "310 t."


def test_a_snapshot_replaces_the_streamed_messages():
    stored = [
        {"id": "u", "role": "user", "content": "Lime?"},
        {"id": "stored", "role": "assistant", "content": "310 t."},
    ]
    _, second = sent_after([text("streamed", "310 t."), {"type": "MESSAGES_SNAPSHOT", "messages": stored}])
    assert second["transcript"][:-1] == stored


def test_each_result_follows_its_request():
    _, second = sent_after([request("c1"), request("c2"), result("c1"), result("c2")])
    assert ids(second)[1:-1] == ["c1", "r-c1", "c2", "r-c2"]


def test_a_frontend_call_is_answered_once():
    *_, third = sent_after([request("c1")], [text("a", "Done.")])
    roles = [message["role"] for message in third["transcript"]]
    assert roles == ["user", "assistant", "tool", "user", "assistant", "user"]


def test_deltas_change_the_state_and_a_silent_run_keeps_it():
    def delta(op, path):
        return {"type": "STATE_DELTA", "delta": [{"op": op, "path": path, "value": "lime"}]}

    snapshot = {"type": "STATE_SNAPSHOT", "snapshot": {"cart": []}}
    sent = sent_after([snapshot], [delta("replace", "/no/such"), delta("add", "/cart/-")], [text("a", "Hi.")])
    assert [names["state"] for names in sent] == [{}, {"cart": []}, {"cart": ["lime"]}, {"cart": ["lime"]}]


@pytest.mark.parametrize(("before", "answer"), [([text("m", "310 t.")], "310 t."), ([], "Saved.")])
def test_a_sub_agent_answers_only_when_the_main_agent_does_not(before, answer):
    notes = [request("c1", subagentRunId="s"), result("c1"), text("n", "Saved.", subagentRunId="s")]
    assert read_trace("ag_ui", run_of(*before, *notes)).answer_text == answer


def test_the_usage_of_every_model_counts():
    events = run_of(text("m", "Hi."))
    usage = [{"inputTokens": 900, "outputTokens": 20}, {"inputTokens": 5, "outputTokens": 1}]
    assert read_trace("ag_ui", [*events[:-1], events[-1] | {"usage": usage}]).usage.total_tokens == 926
