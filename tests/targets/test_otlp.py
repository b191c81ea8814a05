"""Spans that are received or polled. The agent is a stand-in; the SDK and its exporter are the real ones."""

import gzip
import json
import re
import socket
import threading
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.server import Raw
from tui_eval.http import MAX_REPLY_BYTES
from tui_eval.model.trace import Trace, Turn
from tui_eval.targets.otlp_bodies import ReceivedSpan
from tui_eval.targets.otlp_receiver import Inbox
from tui_eval.targets.span_wait import Sighting, SpanWait
from tui_eval.targets.trace_context import TraceContext
from tui_eval.traces import read_trace
from tui_eval.traces.completeness import answers_agree

NO_REFUND = {"query": "Where is A100?", "expects": {"tools": {"forbidden": "refund"}}}
ANSWER = "It has shipped."
ROOT = "a" * 16
INCOMPLETE = ("ERROR", "evidence_incomplete")
PASSED = ("PASS", None)


def chat(answer=ANSWER):
    messages = [{"role": "assistant", "parts": [{"type": "text", "content": answer}]}]
    return {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(messages)}


def tool(name):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}


def spans_for(request):
    """The spans that a turn may have, by name."""
    _, trace_id, ours, _ = request.headers["traceparent"].split("-")

    def span(id, parent, start, end, attributes):
        return {
            "traceId": trace_id,
            "spanId": id,
            "parentSpanId": parent,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(end),
            "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()],
        }

    return {
        "root": span(ROOT, ours, 1, 9, {}),
        "running root": span(ROOT, ours, 1, 0, {}),
        "lookup": span("b" * 16, ROOT, 2, 3, tool("lookup")),
        "refund": span("c" * 16, ROOT, 4, 20, tool("refund")),
        "answer": span("d" * 16, ROOT, 6, 7, chat()),
        "other answer": span("d" * 16, ROOT, 6, 7, chat("Let me see.")),
        "first reply": span("9" * 16, ROOT, 1, 2, chat("")),
        "orphan": span("e" * 16, "f" * 16, 2, 3, {}),
        "foreign refund": span("c" * 16, ROOT, 4, 5, tool("refund")) | {"traceId": "1" * 32},
    }


def export(request, *names):
    spans = spans_for(request)
    return {"resourceSpans": [{"scopeSpans": [{"spans": [spans[name] for name in names]}]}]}


def outcome(result):
    return result.finding[0], result.finding[2]


@pytest.fixture
def transcript(project, server):
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    transcript = {"format": "otel", "listen": listen, "wait": 0.3}
    project.config["targets"]["agent"] = {
        "type": "http",
        "url": f"{server.url}/chat",
        "body": {"message": "${message}", "session": "${session}", "trace": "${trace_id}"},
        "answer": "answer",
        "transcript": transcript,
    }
    server.routes["/chat"] = {"answer": ANSWER}
    return transcript


@pytest.fixture
def post(transcript):
    with httpx.Client(base_url=f"http://{transcript['listen']}", verify=False, trust_env=False) as client:
        yield lambda **request: client.post("/v1/traces", **request).status_code


@pytest.fixture
def on_turn(server):
    """Has the agent do something before it answers."""

    def install(act):
        def answer(request):
            act(request)
            return {"answer": ANSWER}

        server.routes["/chat"] = answer

    return install


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip, Compression.Deflate])
def test_the_sdk_s_exporter_is_received_turn_by_turn(project, transcript, on_turn, compression):
    transcript["token"] = "a-long-token"
    exporter = OTLPSpanExporter(
        f"http://{transcript['listen']}/v1/traces",
        headers={"Authorization": "Bearer a-long-token"},
        compression=compression,
    )
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("agent")

    def act(request):
        with tracer.start_as_current_span("request", extract(request.headers)):
            tracer.start_span("tool", attributes=tool(request.body["message"])).end()
            tracer.start_span("chat", attributes=chat()).end()
        provider.force_flush()

    on_turn(act)
    turns = [{"user": name, "expects": {"tools": [name]}} for name in ("lookup", "search")]
    result = project.run({"input": {"turns": turns}})
    provider.shutdown()
    assert outcome(result) == PASSED
    assert [call["name"] for call in result.case["trace"]["toolExecutions"]] == ["lookup", "search"]
    assert b"a-long-token" not in project.stored_bytes()


@pytest.mark.parametrize("way", ["received", "polled"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["answer", "root", "lookup", "lookup"], PASSED),
        (["lookup", "answer"], INCOMPLETE),
        (["running root", "answer"], INCOMPLETE),
        (["root", "answer", "orphan"], INCOMPLETE),
        (["root", "lookup"], PASSED),
        (["root", "first reply", "lookup"], INCOMPLETE),
        (["root", "other answer"], INCOMPLETE),
        (["root"], ("ERROR", "evidence_unavailable")),
        (["refund"], ("FAIL", "forbidden_tool")),
    ],
    ids=str,
)
def test_only_a_complete_trace_passes(project, server, transcript, post, on_turn, way, names, expected):
    if way == "received":
        on_turn(lambda request: [post(json=export(request, name)) for name in names])
    else:
        del transcript["listen"]
        transcript["request"] = {"url": f"{server.url}/traces/${{trace_id}}"}
        server.routes["/traces"] = lambda _: export(server.to("/chat")[-1], *names)
    assert outcome(project.run(NO_REFUND)) == expected
    if expected[1] != "evidence_unavailable":
        assert outcome(project.verdict("recheck", "latest")) == expected


@pytest.mark.parametrize(
    ("parent_flags", "root_end", "gap"),
    [(0x300, 9, None), (0, 9, None), (0x100, 9, "missing_spans"), (0x300, 0, "missing_spans")],
    ids=["remote parent", "unknown parent", "local parent", "running root"],
)
def test_a_recording_that_ends_on_a_call_needs_its_root(parent_flags, root_end, gap):
    request = SimpleNamespace(headers={"traceparent": TraceContext().traceparent})
    recording = export(request, "root", "first reply", "lookup")
    root = recording["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    root |= {"flags": parent_flags, "endTimeUnixNano": str(root_end)}
    assert read_trace("otel", recording).turns[0].gap == gap


def test_a_store_is_asked_for_each_turn_s_own_trace(project, server, transcript):
    del transcript["listen"]
    transcript["request"] = {"url": f"{server.url}/traces/${{trace_id}}"}

    def store(request):
        turn = server.to("/chat")[-1]
        return export(turn, "root", "answer") if request.path.endswith(turn.body["trace"]) else Raw("", 404)

    server.routes["/traces"] = store
    assert outcome(project.run({"input": {"turns": ["one", "two"]}})) == PASSED


def test_a_call_that_outlives_its_root_is_waited_for(project, transcript, post, on_turn):
    transcript["wait"] = 3

    def act(request):
        post(json=export(request, "root", "answer"))
        threading.Timer(0.2, post, kwargs={"json": export(request, "refund")}).start()

    on_turn(act)
    assert outcome(project.run(NO_REFUND)) == ("FAIL", "forbidden_tool")


@pytest.mark.parametrize(
    ("arrivals", "over_at", "gap"), [([0], 6, None), ([14], 20, None), ([14, 18], 18, "missing_spans")]
)
def test_a_complete_trace_is_watched_until_it_is_quiet(monkeypatch, arrivals, over_at, gap):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("tui_eval.targets.span_wait.time", clock)
    spans = SpanWait(15, None, ())
    for second in range(30):
        clock.monotonic = lambda second=second: second
        if second in arrivals:
            spans.see(Sighting(Trace(turns=(Turn(user=""),)), second, whole=True), late=second > 15)
        if spans.is_over(late=second >= 15):
            break
    assert (second, spans.result().turns[0].gap) == (over_at, gap)


def test_a_framework_s_answer_is_taken_from_its_reply_if_the_spans_have_none(
    project, server, transcript, post
):
    def run(request):
        post(json=export(request, "root", "lookup"))
        return [{"author": "support", "content": {"parts": [{"text": ANSWER}]}}]

    server.routes = {"/apps/": {"id": "s1"}, "/run": run}
    target = {"type": "adk", "url": server.url, "app": "support", "stream": None, "transcript": transcript}
    project.config["targets"]["agent"] = target
    expects = {"tools": ["lookup"], "answer": {"contains": "shipped"}}
    assert outcome(project.run({"query": "Where is A100?", "expects": expects})) == PASSED


def test_each_turn_has_a_trace_id_that_is_sent_and_reported(project, server, transcript):
    del project.config["targets"]["agent"]["transcript"]
    result = project.run({"input": {"turns": ["one", "two"]}})
    sent = [request.body["trace"] for request in server.seen]
    assert len(set(sent)) == 2
    for request, trace_id in zip(server.seen, sent, strict=True):
        assert re.fullmatch(f"00-{trace_id}-[0-9a-f]{{16}}-01", request.headers["traceparent"])
    assert [turn["traceId"] for turn in result.case["trace"]["turns"]] == sent
    assert sent[0] in project.cli("report", "latest", "--format", "html").out


def test_bad_and_foreign_exports_do_not_touch_a_turn(project, post, on_turn):
    statuses = []

    def act(request):
        statuses.append(post(json=export(request, "foreign refund", "root", "answer")))
        statuses.append(post(json=[1]))
        statuses.append(post(content=b"\xff", headers={"Content-Type": "application/x-protobuf"}))
        statuses.append(post(content=b"text"))

    on_turn(act)
    assert outcome(project.run(NO_REFUND)) == PASSED
    assert statuses == [200, 400, 400, 415]


def test_an_export_that_is_too_large_may_have_held_the_turn_s_spans(project, post, on_turn):
    statuses = []

    def act(request):
        post(json=export(request, "root", "answer"))
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        statuses.append(post(content=gzip.compress(bytes(MAX_REPLY_BYTES + 1), 1), headers=headers))

    on_turn(act)
    assert outcome(project.run(NO_REFUND)) == INCOMPLETE
    assert statuses == [413]


def test_a_trace_is_kept_only_up_to_the_size_limit():
    inbox = Inbox()
    for id in "aab":
        assert not inbox.lost_spans
        inbox.add(ReceivedSpan("trace", id, {}, MAX_REPLY_BYTES))
    assert (inbox.lost_spans, inbox.size) == (True, MAX_REPLY_BYTES)


@pytest.mark.parametrize(
    ("names", "token", "code", "said"),
    [
        (["root", "answer"], None, 0, "2 spans arrived"),
        (["answer"], None, 3, "some spans are missing"),
        (["root"], None, 3, "1 span arrived, but none of a model or a tool"),
        (["foreign refund"], None, 3, "only 1 span of other traces"),
        (["root", "answer"], "a-long-token", 3, "a request was refused because it lacks"),
        ([], None, 3, "point the agent's OTLP/HTTP exporter at /v1/traces"),
    ],
)
def test_check_says_what_arrived(project, transcript, post, on_turn, names, token, code, said):
    transcript["token"] = token
    on_turn(lambda request: post(json=export(request, *names)))
    project.cases(NO_REFUND)
    result = project.cli("check", "--connect")
    assert said in " ".join(result.out.split())
    assert result.code == code


def test_a_port_that_is_taken_stops_the_run_before_any_turn(project, server, transcript):
    transcript["listen"] = server.url.removeprefix("http://")
    result = project.run(NO_REFUND)
    assert f"cannot receive spans on {transcript['listen']}" in result.err
    assert (result.report, server.seen) == (None, [])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"listen": "0.0.0.0:4318"}, "needs a `token`"),
        ({"listen": "localhost"}, "HOST:PORT"),
        ({"format": "openai"}, "format: otel"),
        ({"request": {"url": "http://127.0.0.1/traces"}}, "one of them"),
    ],
)
def test_a_wrong_listen_is_refused(project, transcript, change, said):
    transcript |= change
    project.cases(NO_REFUND)
    result = project.cli("check")
    assert said in result.err
    assert result.code


@pytest.mark.parametrize(
    ("captured", "replied", "agree"),
    [
        ("It has **shipped**.", "It has shipped.\n\nSupport team", True),
        ('{"reply": "Sent\\n\\u53d1\\u8d27", "sure": true}', "Sent\n发货", True),
        ("It has shi", "It has shipped.", True),
        (None, "It has shipped.", True),
        ("Let me look.", "I have refunded it.", False),
    ],
)
def test_answers_agree_through_a_server_s_formatting(captured, replied, agree):
    assert answers_agree(captured, replied) is agree
