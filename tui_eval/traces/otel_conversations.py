"""Divides the spans of an export into conversations."""

from collections.abc import Hashable, Iterator, Sequence

from tui_eval.model.record import Json
from tui_eval.model.values import id_text
from tui_eval.traces.otel_exports import ExportedSpan, SpanList, exported_spans
from tui_eval.traces.otel_spans import Span, read_spans

_ID_ATTRIBUTES = (
    *("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id"),
    *("traceloop.association.properties.session_id", "langsmith.metadata.thread_id"),
)
_EXPORT_KEYS = frozenset({"resourceSpans", "batches", "spans"})


def is_export(data: Json) -> bool:
    if isinstance(data, dict):
        data = data.get("data", [data])
    if not (isinstance(data, list) and data and isinstance(data[0], dict)):
        return False
    export = data[0].get("trace", data[0].get("result", data[0]))
    return any(isinstance(each, dict) and each.keys() & _EXPORT_KEYS for each in (data[0], export))


def span_groups(data: Json) -> Iterator[tuple[str, SpanList]]:
    """Each conversation's id and spans. One without an id is known by its first trace."""
    traces: dict[str, SpanList] = {}
    for span in sorted(exported_spans(data), key=lambda span: span.start):
        traces.setdefault(span.trace, SpanList()).append(span)
    groups: dict[str, SpanList] = {}
    threads = _Threads()
    for trace, spans in traces.items():
        if name := _conversation_id(spans) or threads.first_trace(trace, read_spans(spans)):
            groups.setdefault(name, SpanList()).extend(spans)
    return iter(groups.items())


def begins_midway(spans: Json) -> bool:
    """Whether the first model call was sent earlier turns, whose own spans are not there."""
    first = next((span for span in read_spans(spans) if span.kind == "chat"), None)
    if first is None or len(first.questions) < 2:
        return False
    return any(message.role == "assistant" for message in first.inputs)


def _conversation_id(spans: Sequence[ExportedSpan]) -> str | None:
    """The earliest span is trusted, because a sub-agent may have a session of its own."""
    given = (span.attributes.get(name) for span in spans for name in _ID_ATTRIBUTES)
    return next((id_text(value) for value in given if value not in (None, "")), None)


class _Threads:
    """Joins traces that have no conversation id, where one plainly goes on from another."""

    def __init__(self) -> None:
        self._awaiting: dict[Hashable, list[str]] = {}
        """The conversations that could go on, by what their next trace would show."""

    def first_trace(self, trace: str, spans: Sequence[Span]) -> str | None:
        """The trace that began this one's conversation. It is None for other traffic, such as a health check."""
        if not any(span.kind or span.is_agent for span in spans):
            return None
        steps = [span for span in spans if span.kind and not span.enclosing_tool]
        if not steps:
            return trace
        waiting = next(filter(None, map(self._awaiting.get, _follows(steps[0]))), None)
        first = waiting.pop() if waiting else trace
        for sign in _leads_to(steps[-1]):
            self._awaiting.setdefault(sign, []).append(first)
        return first


def _follows(span: Span) -> Iterator[Hashable]:
    if span.kind == "tool":
        if not span.parent:
            yield "call", span.tool_name, span.first("gen_ai.tool.call.id", "tool.id")
            yield "tool", span.tool_name
        return
    if span.inputs and span.inputs[-1].results:
        yield from (("results", tuple(span.questions), str(call)) for call in span.inputs[-1].results)
        return
    answers = [message.text for message in span.inputs if message.role == "assistant" and message.text]
    if answers:
        yield "answer", tuple(span.questions[:-1]), answers[-1]


def _leads_to(span: Span) -> Iterator[Hashable]:
    """Without a root span, each step of a tool loop is a trace of its own."""
    if span.kind != "chat":
        return
    requests = [request for request in span.requests if not request.hosted]
    for request in requests:
        yield "call", request.name, request.id
        yield "tool", request.name
        yield "results", tuple(span.questions), str(request.id)
    if span.outputs and not requests:
        yield "answer", tuple(span.questions), span.outputs[0].text
