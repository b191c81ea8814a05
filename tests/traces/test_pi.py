import json
from pathlib import Path

import pytest

from tests.support.gateway import message, said, used
from tui_eval.files import json_document, read_text
from tui_eval.traces import TraceError, read_trace

FOLDER = Path(__file__).parent.parent / "data" / "pi-transcripts"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


def load(name):
    return read_trace("pi", json_document(read_text(FOLDER / name, name), name))


def test_every_transcript_has_an_expectation():
    assert len(EXPECTED) == len(list(FOLDER.glob("*/*.jsonl"))) == 27


@pytest.mark.parametrize("name", EXPECTED)
def test_reads_what_pi_wrote(name):
    expected, trace = EXPECTED[name], load(name)
    assert [(turn.user, turn.answer) for turn in trace.turns] == [
        (turn["user"], turn["answer_text"]) for turn in expected["turns"]
    ]
    for turn, wanted in zip(trace.turns, expected["turns"], strict=True):
        assert [
            (c.call_id, c.name, c.arguments, c.status) for c in turn.wrappers or turn.tool_executions
        ] == [
            (
                call["call_id"],
                call["name"],
                call["arguments"],
                "incomplete" if call["result_missing"] else "error" if call["is_error"] else "success",
            )
            for call in wanted["tool_calls"]
        ]
    assert trace.turns[-1].ending == (
        expected["runtime_error_kind"] or ("truncated" if expected["truncated"] else "finished")
    )
    assert not {call.call_id for call in trace.tool_executions} & set(
        expected["call_ids_that_must_not_count"]
    )
    context = trace.caller_context
    assert {"tenantId": context.tenant_id, "userId": context.user_id} == expected["caller_context"]


def test_nested_calls_count_in_place_of_their_wrapper():
    calls = load("pi-1.11.0/21_mcp_codemode.jsonl").tool_executions
    assert [(call.name, call.status, call.result_observed) for call in calls] == [
        ("mcp__erp__production_plan_search", "success", False),
        ("mcp__erp__production_plan_detail", "success", False),
    ]


def test_an_abandoned_call_is_kept_apart_and_a_retried_one_is_dropped():
    assert [call.name for call in load("pi-1.11.0/07_branch.jsonl").turns[1].abandoned] == [
        "prepare_purchase_order"
    ]
    assert not load("pi-1.11.0/14_retry_ghost_call.jsonl").turns[0].abandoned


def test_usage_counts_cached_tokens_as_input():
    usage = load("pi-1.11.0/01_two_hop.jsonl").usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1500, 300, 120)
    assert usage.cost == pytest.approx(0.00171)


def test_a_parent_that_the_mirror_omitted_means_the_entry_before():
    entries = [message("user", "q"), *used("search"), said("a")]
    entries = [{**entry, "id": f"e{n}", "parentId": "sync-marker"} for n, entry in enumerate(entries)]
    assert [call.status for call in read_trace("pi", entries).tool_executions] == ["success"]


def test_one_id_for_two_calls_gives_two_executions():
    entries = [
        message("user", "q"),
        *used("a", result="1", call_id="x"),
        *used("b", result="2", call_id="x"),
        said("a"),
    ]
    assert [(call.name, call.result) for call in read_trace("pi", entries).tool_executions] == [
        ("a", 1),
        ("b", 2),
    ]


def test_an_earlier_answer_is_never_this_turns():
    trace = read_trace("pi", [message("user", "1"), said("first"), message("user", "2")])
    assert (trace.answer_text, trace.turns[-1].ending) == (None, "unfinished")


@pytest.mark.parametrize("data", ["text", [1], [{"role": "user"}], [{"type": "message", "message": []}]])
def test_other_data_is_refused(data):
    with pytest.raises(TraceError):
        read_trace("pi", data)
