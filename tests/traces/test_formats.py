"""One exchange in every format, read through the `recorded` target."""

import json
from pathlib import Path

import pytest

from tests.support.transcripts import call
from tui_eval.traces import read_trace
from tui_eval.traces.usage import provider_usage

CAPTURES = Path(__file__).parents[1] / "data" / "protocol-captures"
USER, ARGUMENTS, RESULT = {"role": "user", "content": "Stock?"}, {"item": "焦炭"}, {"tons": 5}


def span(number, kind, **attributes):
    values = {"openinference.span.kind": kind, **attributes}
    return {
        "traceId": "a1",
        "spanId": f"s{number}",
        "startTimeUnixNano": str(number),
        "endTimeUnixNano": str(number + 1),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in values.items()],
    }


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


ASKED = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Stock?"}
SAID = {"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": "5 t."}
LOOKED = {"tool.name": "stock", "input.value": json.dumps(ARGUMENTS), "output.value": json.dumps(RESULT)}
EXCHANGES = {
    "openai": [USER, *call("stock", ARGUMENTS, RESULT), {"role": "assistant", "content": "5 t."}],
    "responses": [
        USER,
        {
            "type": "message",
            "role": "assistant",
            "phase": "commentary",
            "content": text("Wait.", "output_text"),
        },
        {
            "type": "function_call",
            "id": "fc",
            "call_id": "c",
            "name": "stock",
            "arguments": json.dumps(ARGUMENTS),
        },
        {"type": "function_call_output", "call_id": "c", "output": json.dumps(RESULT)},
        {"type": "message", "role": "assistant", "content": text("5 t.", "output_text")},
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [*text("Wait."), {"type": "tool_use", "id": "c", "name": "stock", "input": ARGUMENTS}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": json.dumps(RESULT)}],
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, *text("5 t.")]},
    ],
    "otel": {
        "resourceSpans": [
            {
                "scopeSpans": [
                    {
                        "spans": [
                            span(5, "LLM", **ASKED, **SAID),
                            span(3, "TOOL", **LOOKED),
                            span(1, "LLM", **ASKED),
                        ]
                    }
                ]
            }
        ]
    },
}


@pytest.fixture
def replay(project):
    def run(format, content, expects=None, **target):
        project.config["targets"]["saved"] = {"type": "recorded", "format": format, **target}
        project.write("saved.json", content)
        return project.run({"input": {"recording": "saved.json"}, "expects": expects or {}})

    return run


def calls(result):
    return [
        (each["name"], each["arguments"], each["status"]) for each in result.case["trace"]["toolExecutions"]
    ]


@pytest.mark.parametrize("format", EXCHANGES)
def test_each_format_gives_the_same_trace(replay, format):
    trace = replay(format, EXCHANGES[format]).case["trace"]
    assert [(turn["user"], turn["answer"]) for turn in trace["turns"]] == [("Stock?", "5 t.")]
    (only,) = trace["toolExecutions"]
    assert (only["name"], only["arguments"], only["result"]) == ("stock", ARGUMENTS, RESULT)


@pytest.mark.parametrize(
    ("format", "outcome"),
    [("openai", "ERROR"), ("responses", "ERROR"), ("anthropic", "PASS"), ("otel", "PASS")],
)
def test_success_cannot_be_shown_without_an_error_flag(replay, format, outcome):
    assert replay(format, EXCHANGES[format], {"tool_results": "all_success"}).case["outcome"] == outcome


@pytest.mark.parametrize(("written", "read"), [(a, b) for a in EXCHANGES for b in EXCHANGES if a != b])
def test_the_wrong_format_never_passes_as_no_calls(replay, written, read):
    assert replay(read, EXCHANGES[written], {"tools": {"mode": "none"}}).case["outcome"] == "ERROR"


def test_a_reused_call_id_is_two_executions(replay):
    messages = [
        USER,
        *call("a", result={"n": 1}),
        *call("b", result={"n": 2}),
        {"role": "assistant", "content": "."},
    ]
    executions = replay("openai", messages).case["trace"]["toolExecutions"]
    assert [(each["name"], each["result"]) for each in executions] == [("a", {"n": 1}), ("b", {"n": 2})]


@pytest.mark.parametrize("sent", ["null", '{"item": "焦'])
def test_bad_arguments_are_shown_as_sent(replay, sent):
    messages = json.loads(json.dumps(EXCHANGES["openai"]))
    messages[1]["tool_calls"][0]["function"]["arguments"] = sent
    result = replay("openai", messages, {"arguments": ARGUMENTS})
    assert (result.finding[2], calls(result)[0][1]) == ("wrong_arguments", sent)


@pytest.mark.parametrize(
    ("format", "name", "statuses"),
    [("ag_ui", "agui_ok.sse", ["unknown"] * 2), ("otel", "otlp_pydantic_ai.json", ["error", "success"])],
)
def test_captures_of_a_real_run(replay, format, name, statuses):
    result = replay(format, (CAPTURES / name).read_bytes())
    asked = [{"furnace": "9号炉"}, {"furnace": "3号炉"}]
    assert calls(result) == list(zip(["production_plan_search"] * 2, asked, statuses, strict=True))
    assert result.case["trace"]["answerText"] == "3 号炉有 5 个炉次。"


def test_a_captured_run_error_is_an_error(replay):
    assert replay("ag_ui", (CAPTURES / "agui_error.sse").read_bytes()).finding[::2] == (
        "ERROR",
        "turn_unfinished",
    )


def said(content):
    return {"role": "assistant", "content": content}


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("openai", [USER, {"role": "assistant", "parts": [{"type": "tool-stock"}]}]),
        ("openai", [USER, said([{"toolUse": {"name": "stock"}}]), said([{"text": "5 t."}])]),
        ("openai", [USER, said({"text": "5 t."})]),
        ("openai", said("5 t.")),
        ("anthropic", said(text("5 t."))),
    ],
)
def test_unread_content_or_a_lone_message_never_passes_as_no_calls(replay, format, content):
    assert replay(format, content, {"tools": {"forbidden": "stock"}}).case["outcome"] == "ERROR"


@pytest.mark.parametrize(
    ("results", "paired"),
    [
        ([{"content": "1"}, {"content": "2"}], [1, 2]),
        ([{"name": "b", "content": "1"}, {"name": "a", "content": "2"}], [2, 1]),
    ],
)
def test_calls_without_ids_pair_by_name_or_order(replay, results, paired):
    asked = {"role": "assistant", "tool_calls": [{"function": {"name": name}} for name in "ab"]}
    result = replay("openai", [USER, asked, *({"role": "tool", **each} for each in results), said(".")])
    assert (result.code, [each["result"] for each in result.case["trace"]["toolExecutions"]]) == (0, paired)


def test_a_hosted_call_may_have_a_null_call_id(replay):
    hosted = {"type": "mcp_call", "id": "m", "call_id": None, "name": "a", "arguments": "{}", "output": "1"}
    assert calls(replay("responses", [USER, hosted, said(".")])) == [("a", {}, "success")]


def test_a_call_that_client_and_server_both_record_counts_once(replay):
    inner = span(4, "TOOL", **LOOKED) | {"parentSpanId": "s3", "status": {"code": 2}}
    spans = [span(1, "LLM", **ASKED), span(3, "TOOL", **LOOKED), inner, span(6, "LLM", **ASKED, **SAID)]
    result = replay("otel", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert calls(result) == [("stock", ARGUMENTS, "error")]


def test_a_snapshot_does_not_erase_the_streamed_answer(replay):
    events = [
        {"type": "TOOL_CALL_START", "toolCallId": "call-1", "toolCallName": "a"},
        {"type": "TOOL_CALL_RESULT", "toolCallId": "call-1", "content": "1"},
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "5 t."},
        {
            "type": "MESSAGES_SNAPSHOT",
            "messages": [USER, said("5 t.") | {"toolCalls": call("a")[0]["tool_calls"]}],
        },
        {"type": "RUN_FINISHED"},
    ]
    assert replay("ag_ui", events).case["trace"]["answerText"] == "5 t."


@pytest.mark.parametrize(("tokens", "cause"), [(5, None), (0, "not_observable")])
def test_usage_counts_once_and_zeros_are_no_measurement(replay, tokens, cause):
    usage = {"usage": {"input_tokens": tokens, "output_tokens": tokens}}
    content = {"messages": [USER, said(".") | usage]} | usage
    assert replay("anthropic", content, {"budget": {"tokens": 10}}).finding[2] == cause


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([said("Welcome!"), *EXCHANGES["openai"], USER, said("Still 5 t.")], None),
        ([*EXCHANGES["openai"], USER], "scenario_error"),
    ],
)
def test_turns_attach_to_answered_questions(project, messages, cause):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "openai"}
    project.write("saved.json", messages)
    turns = [{"expects": {"tools": ["stock"]}}, {"expects": {"answer": {"contains": "Still"}}}]
    assert project.run({"input": {"recording": "saved.json", "turns": turns}}).finding[2] == cause


def test_cached_tokens_that_a_proxy_reports_in_both_ways_count_once():
    counts = {"prompt_tokens": 10, "completion_tokens": 20, "cache_read_input_tokens": 5}
    usage = provider_usage(counts | {"prompt_tokens_details": {"cached_tokens": 5}})
    assert (usage.total_tokens, usage.cached_tokens) == (30, 5)


@pytest.mark.parametrize(
    ("arguments", "hides"), [('{"input": "Refund A100"}', True), ('{"input": "a", "n": 1}', False)]
)
def test_an_agent_that_is_called_as_a_tool_hides_its_calls(arguments, hides):
    items = [{"type": "function_call", "call_id": "1", "name": "billing", "arguments": arguments}]
    (call,) = read_trace("responses", items).tool_executions
    assert call.hides_calls is hides
