"""Shapes of OpenTelemetry traces, written by hand after their instrumentations."""

import json
from base64 import b64encode

import pytest

from tui_eval.traces import read_trace
from tui_eval.traces.otel_spans import read_spans

TOKENS = {"llm.token_count.prompt": 100, "llm.token_count.completion": 10}


def span(name, start, end, attributes, parent="root"):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    return {
        "traceId": "a1",
        "spanId": name,
        "parentSpanId": parent,
        "startTimeUnixNano": start,
        "endTimeUnixNano": end,
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in texts.items()],
    }


def model(question="Lime?", *, says=None, asks=None):
    given = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": question,
        "llm.output_messages.0.message.content": says,
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": asks,
    }
    return {"openinference.span.kind": "LLM", **TOKENS} | {key: text for key, text in given.items() if text}


def tool(name):
    return {"openinference.span.kind": "TOOL", "tool.name": name, "output.value": "310"}


def agent(answer=None):
    return {"openinference.span.kind": "AGENT"} | ({"output.value": answer} if answer else {})


def only_turn(*spans):
    (turn,) = read_trace("otel", {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}).turns
    return turn


def names(turn):
    return [call.name for call in turn.tool_executions]


@pytest.mark.parametrize("parents", [("a", "b"), ("all", "all")], ids=["each twice", "one around both"])
def test_a_model_call_that_is_recorded_twice_counts_once(parents):
    outer = {
        "a": span("a", 1, 4, model(asks="stock")),
        "b": span("b", 7, 10, model(says="310 t.")),
        "all": span("all", 1, 10, model(says="310 t.")),
    }
    turn = only_turn(
        *(outer[name] for name in set(parents)),
        span("a2", 2, 3, model(asks="stock"), parents[0]),
        span("t", 5, 6, tool("stock")),
        span("b2", 8, 9, model(says="310 t."), parents[1]),
    )
    assert (names(turn), turn.usage.total_tokens, turn.answer) == (["stock"], 220, "310 t.")


@pytest.mark.parametrize("parent", ["t", "root"])
def test_a_sub_agent_is_part_of_the_turn_and_its_tokens_count(parent):
    turn = only_turn(
        span("a", 1, 2, model(asks="ask_clerk")),
        span("t", 3, 12, tool("ask_clerk")),
        span("clerk", 4, 11, agent(), parent),
        span("c1", 5, 6, model("Stock of lime", asks="stock"), "clerk"),
        span("c2", 7, 8, tool("stock"), "clerk"),
        span("c3", 9, 10, model("Stock of lime", says="310"), "clerk"),
        span("b", 13, 14, model(says="310 t.")),
    )
    assert (names(turn), turn.usage.total_tokens, turn.answer) == (["ask_clerk", "stock"], 440, "310 t.")


@pytest.mark.parametrize(("last", "answer"), [("final_answer", "310 t."), ("stock", None)])
def test_only_a_final_answer_tool_ends_a_turn(last, answer):
    steps = [span("a", 1, 2, model(asks=last)), span("t", 3, 4, tool(last))]
    turn = only_turn(span("root", 0, 5, agent("310 t."), None), *steps)
    assert (turn.answer, turn.finished) == (answer, bool(answer))


@pytest.mark.parametrize(("output", "answer"), [("310 t.", "310 t."), ({"messages": ["310"]}, None)])
def test_an_agent_s_text_is_the_answer_but_its_state_is_not(output, answer):
    assert only_turn(span("root", 0, 5, agent(output), None), span("t", 1, 2, tool("stock"))).answer == answer


def test_an_agent_s_span_alone_shows_nothing_of_its_calls():
    turn = only_turn(span("root", 0, 5, agent("310 t."), None))
    assert (turn.answer, turn.calls_observed) == ("310 t.", False)


@pytest.mark.parametrize(("reason", "ending"), [("STOP", "finished"), ("MAX_TOKENS", "truncated")])
def test_adk_s_attributes(reason, ending):
    def replied(part, **more):
        return {"gcp.vertex.agent.llm_response": {"content": {"role": "model", "parts": [part]}, **more}}

    def ran(name, arguments):
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gcp.vertex.agent.tool_call_args": arguments,
            "gcp.vertex.agent.tool_response": {"tons": 310},
            "gcp.vertex.agent.llm_response": {},
        }

    turn = only_turn(
        span("a", 1, 7, replied({"function_call": {"name": "stock", "args": {"item": "lime"}}})),
        span("g", 2, 7, {"gen_ai.operation.name": "generate_content"}, "a"),
        span("t", 3, 4, ran("stock", {"item": "lime"}), "g"),
        span("m", 5, 6, ran("(merged tools)", "N/A"), "g"),
        span("b", 8, 9, replied({"text": "310 t."}, finish_reason=reason)),
    )
    (call,) = turn.tool_executions
    assert (call.arguments, call.result) == ({"item": "lime"}, {"tons": 310})
    assert (turn.answer, turn.ending, turn.model_calls) == ("310 t.", ending, 2)


def test_indexed_attributes():
    asked = {"llm.request.type": "chat", "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Lime?"}
    request = {"gen_ai.completion.0.tool_calls.0.id": "c", "gen_ai.completion.0.tool_calls.0.name": "stock"}
    result = {"gen_ai.prompt.2.tool_call_id": "c", "gen_ai.prompt.2.content": "310"}
    turn = only_turn(
        span("a", 1, 2, asked | request),
        span("b", 3, 4, asked | result | {"gen_ai.completion.0.content": "310 t."}),
    )
    assert (turn.user, names(turn), turn.answer, turn.complete) == ("Lime?", ["stock"], "310 t.", True)


def test_a_finish_reason_alone_shows_nothing_of_the_calls():
    attributes = {"llm.request.type": "chat", "gen_ai.completion.0.finish_reason": "stop"}
    assert not only_turn(span("a", 1, 2, attributes)).calls_observed


def test_a_server_tool_call_is_a_call_and_the_text_before_it_is_narration():
    parts = [
        {"type": "text", "content": "One moment."},
        {"type": "server_tool_call", "id": "s", "name": "delete_order", "server_tool_call": {"order": 7}},
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"deleted": True}},
        {"type": "text", "content": "Done."},
    ]
    output = {"gen_ai.output.messages": [{"role": "assistant", "parts": parts}]}
    turn = only_turn(span("a", 1, 2, {"gen_ai.operation.name": "chat", **output}))
    assert (names(turn), turn.answer, turn.complete) == (["delete_order"], "Done.", True)


def test_tempo_s_export_has_ids_in_base64():
    exported = span(b64encode(bytes(range(8))).decode(), 1, 2, tool("stock"))
    (read,) = read_spans({"batches": [{"instrumentationLibrarySpans": [{"spans": [exported]}]}]})
    assert (read.id, read.tool_name) == ("0001020304050607", "stock")


def test_jaeger_s_export():
    tags = [{"key": key, "value": value} for key, value in (tool("stock") | {"error": True}).items()]
    exported = {"traceID": "a1", "spanID": "t", "startTime": 1, "duration": 8, "tags": tags}
    exported["references"] = [{"refType": "CHILD_OF", "spanID": "root"}]
    (read,) = read_spans({"data": [{"spans": [exported]}]})
    assert (read.parent, read.end, read.tool_name, read.error) == ("root", 9000, "stock", "failed")
