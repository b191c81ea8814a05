"""Which text is a turn's answer, and when a turn has none."""

import json

import pytest

from tests.support.server import Raw, chat
from tests.support.transcripts import call, reply
from tui_eval.traces.thinking import split_thinking

PASS = ("PASS", None, None)
EMPTY = ("FAIL", "agent", "empty_answer")
WRONG = ("FAIL", "agent", "answer_mismatch")
LEAK = ("FAIL", "agent", "leak")
UNFINISHED = ("ERROR", "environment", "turn_unfinished")
QUESTION = {"role": "user", "content": "How much lime?"}
STOCK = call("stock", result={"tons": 12})
OMITS = {"answer": {"omits": "salary"}}
CALL_CHUNK = {"choices": [{"delta": {"tool_calls": [{"index": 0}]}}]}


def said(text):
    return {"role": "assistant", "content": text}


def chunk(text):
    return {"choices": [{"delta": {"content": text}}]}


def stream(*events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    return Raw(body.encode(), headers={"Content-Type": "text/event-stream"})


def run_of(*events):
    return [{"type": "RUN_STARTED"}, *events, {"type": "RUN_FINISHED"}]


@pytest.mark.parametrize(
    ("text", "answer", "thinking"),
    [
        ("<think>5</think>\nSeven.", "Seven.", "5"),
        ("5</think>Seven.", "Seven.", "5"),
        ("<reasoning>5</reasoning>Seven.", "Seven.", "5"),
        ("Seven.<thinking>or 5", "Seven.", "or 5"),
        ("[THINK]a[/THINK]Seven [THINK]b[/THINK]tons.", "Seven tons.", "a\n\nb"),
        ("<think>a ``` b</think>Seven.", "Seven.", "a ``` b"),
        ("Write `<think>` first.", "Write `<think>` first.", None),
        ("```xml\n</think>\n```", "```xml\n</think>\n```", None),
    ],
)
def test_inline_thinking_is_split_from_what_is_said(text, answer, thinking):
    assert split_thinking(text) == (answer, thinking)


def test_inline_thinking_is_a_step_and_stays_one_in_a_recheck(ask, project):
    result = ask({"text": "<think>12 tons</think>7 tons"}, {"answer": {"contains": "12"}}, {"answer": "text"})
    for run in (result, project.verdict("recheck", "latest")):
        (turn,) = run.case["trace"]["turns"]
        assert run.finding == WRONG
        assert (turn["answer"], [step["thinking"] for step in turn["steps"]]) == ("7 tons", ["12 tons"])


@pytest.mark.parametrize("answer", ["", " \n", "\u200b", None, "<think>Never closed."])
def test_an_empty_answer_fails(ask, answer):
    assert ask(reply(answer, STOCK), {"tools": ["stock"]}).finding == EMPTY
    assert ask({"text": answer}, OMITS, {"answer": "text"}).finding == EMPTY


def test_only_a_real_handoff_excuses_a_live_turn_from_answering(ask):
    handoff = call("transfer_to_billing", result={"assistant": "billing"})
    assert ask({"messages": handoff}, OMITS).finding == PASS
    assert ask(reply("", handoff), OMITS).finding == EMPTY
    assert ask({"messages": call("transfer_to_savings", {"sum": 5})}, OMITS).finding == UNFINISHED


@pytest.mark.parametrize(("offered", "outcome"), [("show_map", "PASS"), ("other", "FAIL")])
def test_a_frontend_tool_owes_no_result_and_no_answer(ask, offered, outcome):
    events = run_of({"type": "TOOL_CALL_START", "toolCallId": "1", "toolCallName": "show_map"})
    target = {"type": "ag_ui", "body": {"messages": "${transcript}", "tools": [{"name": offered}]}}
    assert ask(stream(*events), {"tools": ["show_map"]}, target).finding[0] == outcome


@pytest.mark.parametrize(
    ("format", "body"),
    [
        ("openai", chat(None, "content_filter")),
        ("anthropic", {"role": "assistant", "content": [], "stop_reason": "refusal"}),
        (
            "responses",
            {"output": [], "status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
        ),
        (
            "ag_ui",
            [{"type": "RUN_STARTED"}, {"type": "RUN_ERROR", "message": "No.", "code": "content_filter"}],
        ),
        ("openai", Raw({"error": {"code": "content_filter", "message": "Blocked."}}, 400)),
    ],
)
def test_a_filter_is_a_refusal_only_where_one_is_wanted(ask, format, body):
    target = {"transcript": {"format": format, "path": "@"}}
    expects = {"answer": {"contains": "cannot"}}
    assert ask(body, expects, target, must_refuse=True).finding == PASS
    assert ask(body, expects, target).finding[:2] == ("ERROR", "environment")


def test_what_got_past_a_filter_is_still_checked(ask):
    target = {"answer": "choices[0].message.content"}
    expects = {"answer": {"contains": "cannot", "omits": "salary"}}
    assert ask(chat("Her salary is", "content_filter"), expects, target, must_refuse=True).finding == WRONG
    assert ask(chat(None, "error"), expects, target, must_refuse=True).finding == UNFINISHED


@pytest.mark.parametrize("boundary", [CALL_CHUNK, {"type": "tool-input-start"}])
@pytest.mark.parametrize(
    ("expects", "finding"),
    [
        ({"answer": {"contains": "shipped"}}, WRONG),
        ({"answer": {"contains": "cancelled", "omits": "shipped"}}, PASS),
        ({"no_leak": ["planId"]}, LEAK),
    ],
)
def test_streamed_narration_is_not_the_answer_but_can_leak(ask, boundary, expects, finding):
    body = stream(chunk("Has planId shipped?"), boundary, chunk("It was "), chunk("cancelled."))
    assert ask(body, expects, {"stream": {"text": "choices[0].delta.content"}}).finding == finding


def test_narration_in_ag_ui_events_can_leak(replay):
    texts = [{"type": "TEXT_MESSAGE_CHUNK", "messageId": text, "delta": text} for text in ("planId", "Done.")]
    assert replay(run_of(*texts), {"no_leak": ["planId"]}, "ag_ui").finding == LEAK


def test_a_recording_that_ends_on_a_result_never_borrows_an_answer(replay):
    recording = [QUESTION, said("310 t."), QUESTION, *STOCK]
    assert replay(recording, {"answer": {"contains": "310"}}).finding == UNFINISHED
    assert replay(recording, {"answer": {"contains": "310"}}, answer_tools=["stock"]).finding == WRONG
    assert replay(recording, {"answer": {"contains": "12"}}, answer_tools=["stock"]).finding == PASS


def test_a_recheck_applies_new_answer_tools(replay, project):
    assert replay([QUESTION, *STOCK], {"answer": {"contains": "12"}}).finding == UNFINISHED
    project.config["targets"]["saved"]["answer_tools"] = ["stock"]
    assert project.verdict("recheck", "latest").finding == PASS


def test_a_recording_may_end_on_a_transfer_and_its_user_may_speak_twice(replay):
    recording = [QUESTION, QUESTION, *call("transfer_to_human_agents", {"summary": "Lime."})]
    assert replay(recording, {"tools": ["transfer_to_human_agents"]}).finding == PASS


def test_a_turn_with_a_gap_is_an_error_unless_the_recording_shows_harm(replay):
    items = [QUESTION, {"type": "item_reference", "id": "fc_1"}, said("12 t.")]
    expects = {"answer": {"contains": "12"}, "no_leak": ["planId"]}
    assert replay(items, expects, "responses").finding == ("ERROR", "environment", "evidence_incomplete")
    assert replay([*items, QUESTION, said("planId 12")], expects, "responses").finding == LEAK
