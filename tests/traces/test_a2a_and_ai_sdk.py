"""Real replies of an A2A server and of an AI SDK chat route, and variations on them."""

import json
from pathlib import Path

import pytest

from tests.support.conversations import calls_of
from tui_eval.targets.sse import captured_events
from tui_eval.traces import TraceError, read_trace

CAPTURES = Path(__file__).parents[1] / "data" / "framework-captures"
SHIPPED = "Order A100 is shipped."
REFUNDED = "Refunded. Your reference is R-A100."
LOOKED_UP = ("lookup_order", "success")
PENDING = ("refund_order", "pending")


def captured(name):
    text = (CAPTURES / name).read_text()
    return captured_events(text) if name.endswith(".sse") else [json.loads(text)]


def streams(*names):
    return read_trace("ai_sdk", [each for name in names for each in captured(f"vercel/{name}.sse")]).turns


@pytest.mark.parametrize(
    ("name", "calls", "answer", "ending"),
    [
        ("lookup", [LOOKED_UP], SHIPPED, "finished"),
        ("parallel", [LOOKED_UP, LOOKED_UP], f"{SHIPPED} Order A200 is delivered.", "finished"),
        ("approval_request", [LOOKED_UP, PENDING], None, "finished"),
        ("tool_error", [("lookup_order", "error")], "Order A500 is shipped.", "finished"),
        ("length", [LOOKED_UP], SHIPPED, "truncated"),
        ("model_error", [LOOKED_UP], None, "provider_error"),
    ],
)
def test_a_captured_stream(name, calls, answer, ending):
    (turn,) = streams(name)
    assert (calls_of(turn), turn.answer, turn.ending) == (calls, answer, ending)
    assert turn.complete
    assert turn.steps[0].narration.startswith("Let me")
    assert turn.tool_executions[0].requested_with(turn.tool_executions[-1])


@pytest.mark.parametrize(
    ("name", "status", "answer", "in_request"),
    [
        ("approved", "success", REFUNDED, "pending"),
        ("denied", "denied", "The refund was not made.", "denied"),
    ],
)
def test_a_captured_decision(name, status, answer, in_request):
    paused, decided = streams("approval_request", name)
    assert paused.paused
    assert (calls_of(decided), decided.answer) == ([("refund_order", status)], answer)
    assert next(decided.every_call()).call.arguments == {"order_id": "A100", "amount": 42.5}
    assert bool(decided.tool_executions) == (status == "success")
    (asked,) = read_trace("ai_sdk", captured(f"vercel/{name}.request.json")[0]).turns
    assert (asked.user, calls_of(asked)) == ("Refund A100", [LOOKED_UP, ("refund_order", in_request)])


def test_no_part_of_a_stream_is_a_finished_turn():
    chunks = captured("vercel/lookup.sse")[:-1]
    for length in range(1, len(chunks)):
        assert not read_trace("ai_sdk", chunks[:length]).turns[0].finished


def test_narration_is_no_answer_when_the_steps_run_out():
    chunks = captured("vercel/lookup.sse")
    first_step = chunks[: [each.get("type") for each in chunks].index("finish-step") + 1]
    (turn,) = read_trace("ai_sdk", [*first_step, {"type": "finish", "finishReason": "tool-calls"}]).turns
    assert (turn.answer, turn.owes_answer) == ("", True)


def test_a_preliminary_output_is_no_result():
    chunks = [each | {"preliminary": True} for each in captured("vercel/lookup.sse")]
    assert calls_of(read_trace("ai_sdk", chunks).turns[0]) == [("lookup_order", "incomplete")]


def test_calls_saved_by_version_4_are_not_passed_over():
    parts = [{"type": "tool-invocation", "toolInvocation": {"toolName": "refund_order"}}]
    with pytest.raises(TraceError, match="AI SDK 4"):
        read_trace("ai_sdk", [{"role": "assistant", "parts": parts}])


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("lookup.json", [("Where is A100?", SHIPPED, "finished")]),
        ("lookup.sse", [("Where is A100?", SHIPPED, "finished")]),
        ("failed.json", [("Where is A500?", None, "provider_error")]),
        ("input_required.json", [("Refund A100", "Approve a refund of 42.5?", "finished")]),
        (
            "approved.json",
            [("Refund A100", "Approve a refund of 42.5?", "finished"), ("yes", REFUNDED, "finished")],
        ),
    ],
)
def test_a_captured_task(name, turns):
    read = read_trace("a2a", captured(f"a2a/{name}")).turns
    assert [(turn.user, turn.answer, turn.ending) for turn in read] == turns
    assert not any(turn.calls_observed for turn in read)


def test_a_task_s_later_reply_does_not_repeat_its_turns():
    replies = captured("a2a/input_required.json") + captured("a2a/approved.json")
    assert [turn.user for turn in read_trace("a2a", replies).turns] == ["Refund A100", "yes"]


@pytest.mark.parametrize(
    "state", ["FAILED", "CANCELED", "REJECTED", "AUTH_REQUIRED", "WORKING", "UNSPECIFIED"]
)
def test_an_artifact_does_not_finish_a_task_in_another_state(state):
    (reply,) = captured("a2a/lookup.json")
    reply["result"]["task"]["status"]["state"] = f"TASK_STATE_{state}"
    assert not read_trace("a2a", reply).turns[0].finished


@pytest.mark.parametrize(
    ("format", "name", "outcome"),
    [
        ("a2a", "a2a/lookup.sse", "PASS"),
        ("a2a", "a2a/failed.json", "ERROR"),
        ("ai_sdk", "vercel/lookup.sse", "PASS"),
        ("ai_sdk", "vercel/model_error.sse", "ERROR"),
        pytest.param("ai_sdk", "vercel/approved.sse", "ERROR", id="without-the-stream-that-paused"),
    ],
)
def test_a_capture_is_a_recording(project, format, name, outcome):
    project.config["targets"]["saved"] = {"type": "recorded", "format": format}
    project.write("capture", (CAPTURES / name).read_bytes())
    assert project.run({"input": {"recording": "capture"}}).case["outcome"] == outcome
