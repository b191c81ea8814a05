"""OTLP JSON to model and tool spans, by the GenAI and the OpenInference conventions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.model.values import json_or_text
from tui_eval.traces.content import listed, optional_text
from tui_eval.traces.framework_results import handoff_name

_CHAT_OPERATIONS = ("chat", "generate_content", "text_completion")
_OPENINFERENCE_KINDS = {"TOOL": "tool", "LLM": "chat"}


@dataclass
class Message:
    """A message that a model was sent or gave, by either convention."""

    role: str
    text: str | None = None
    calls: list[tuple[Json, str, Json]] = field(default_factory=list)
    """Each call's id, name and arguments."""
    results: dict[Json, Json] = field(default_factory=dict)
    finish: str | None = None
    thoughts: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Span:
    """One span of an export. Its times are in nanoseconds."""

    trace: str
    id: str
    parent: str | None
    start: int
    end: int
    error: str | None
    attributes: dict[str, Json]
    handoff_to: str | None = None
    """The agent that takes over, if the span is a handoff."""
    enclosing_tool: "Span | None" = None
    agent: str | None = None

    def first(self, *names: str) -> Json:
        return next((self.attributes[name] for name in names if name in self.attributes), None)

    @property
    def kind(self) -> str | None:
        """`tool`, `chat`, or None for a span that is neither."""
        operation = self.attributes.get("gen_ai.operation.name")
        if operation == "execute_tool" or self.handoff_to:
            return "tool"
        if operation in _CHAT_OPERATIONS:
            return "chat"
        return _OPENINFERENCE_KINDS.get(self.attributes.get("openinference.span.kind", ""))

    @property
    def tool_name(self) -> Json:
        if self.handoff_to:
            return handoff_name(self.handoff_to)
        return self.first("gen_ai.tool.name", "tool.name")

    @property
    def is_agent(self) -> bool:
        return self.first("gen_ai.operation.name", "openinference.span.kind") in ("invoke_agent", "AGENT")

    @property
    def agent_name(self) -> str | None:
        return optional_text(self.first("gen_ai.agent.name", "agent.name"))

    @property
    def usage(self) -> Usage | None:
        read = self.first("gen_ai.usage.input_tokens", "llm.token_count.prompt")
        written = self.first("gen_ai.usage.output_tokens", "llm.token_count.completion")
        return None if read is None else Usage(input_tokens=int(read), output_tokens=int(written or 0))

    def messages(self, direction: str) -> list[Message]:
        """`direction` is input or output. Empty where content capture was off."""
        if (given := self.attributes.get(f"gen_ai.{direction}.messages")) is not None:
            return [_genai_message(message) for message in json_or_text(given)]
        return [
            _openinference_message(flat) for flat in _unflatten(self.attributes, f"llm.{direction}_messages")
        ]


def read_spans(data: Json) -> list[Span]:
    """In the order they started; children are exported before their parents."""
    spans = (
        _span(span)
        for export in listed(data)
        for resource in export["resourceSpans"]
        for scope in resource.get("scopeSpans", [])
        for span in scope.get("spans", [])
    )
    by_id = {(span.trace, span.id): span for span in spans}
    for span in by_id.values():
        if span.kind:
            _place(span, list(_ancestors(span, by_id)))
    return sorted(by_id.values(), key=lambda span: span.start)


def broken_traces(spans: list[Span]) -> set[str]:
    """The traces that have lost a span. One parent may be absent if all the top spans share it."""
    present = {(span.trace, span.id) for span in spans}
    tops: dict[str, set[str | None]] = {}
    for span in spans:
        if (span.trace, span.parent) not in present:
            tops.setdefault(span.trace, set()).add(span.parent or None)
    return {trace for trace, parents in tops.items() if len(parents) > 1}


def _ancestors(span: Span, by_id: dict[tuple[str, str], Span]) -> Iterator[Span]:
    for _ in by_id:  # Bounded, in case parents form a loop.
        parent = by_id.get((span.trace, span.parent or ""))
        if parent is None:
            return
        yield parent
        span = parent


def _place(span: Span, ancestors: list[Span]) -> None:
    tools = (each for each in ancestors if each.kind == "tool" and not each.handoff_to)
    span.enclosing_tool = next(tools, None)
    # An agent's span is trusted first, because one instrumentation puts a stock name on all the others.
    agents = (each.agent_name for each in ancestors if each.is_agent and each.agent_name)
    span.agent = next(agents, span.agent_name)


def _handoff_target(span_name: Json, attributes: dict[str, Json]) -> str | None:
    if attributes.get("gen_ai.operation.name") == "agent_handoff":
        return optional_text(attributes.get("gen_ai.handoff.to_agent"))
    unnamed_tool = attributes.get("openinference.span.kind") == "TOOL" and "tool.name" not in attributes
    if unnamed_tool and str(span_name).startswith("handoff to "):
        return str(span_name).removeprefix("handoff to ")
    return None


def _span(span: Json) -> Span:
    status = span.get("status") or {}
    attributes = _mapping(span.get("attributes", []))
    failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
    handoff_to = _handoff_target(span.get("name"), attributes)
    if attributes.get("openinference.span.kind") == "TOOL":
        attributes.setdefault("tool.name", span.get("name"))
    return Span(
        trace=span["traceId"],
        id=span["spanId"],
        parent=span.get("parentSpanId"),
        start=int(span["startTimeUnixNano"]),
        end=int(span.get("endTimeUnixNano", span["startTimeUnixNano"])),
        error=str(status.get("message") or attributes.get("error.type") or "failed") if failed else None,
        attributes=attributes,
        handoff_to=handoff_to,
    )


def _mapping(pairs: Json) -> dict[str, Json]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs}


def _value(wrapped: Json) -> Json:
    for kind, value in wrapped.items():
        if kind == "arrayValue":
            return [_value(item) for item in value.get("values", [])]
        if kind == "kvlistValue":
            return _mapping(value.get("values", []))
        return int(value) if kind == "intValue" else value
    return None


def _genai_message(given: Json) -> Message:
    message = Message(given["role"], finish=given.get("finish_reason"))
    for part in given.get("parts", []):
        if part["type"] == "text" and "content" in part:
            message.text = (message.text or "") + part["content"]
        elif part["type"] in ("reasoning", "thinking") and optional_text(part.get("content")):
            message.thoughts.append(part["content"])
        elif part["type"] == "tool_call":
            message.calls.append((part.get("id"), part["name"], part.get("arguments")))
        elif part["type"] == "tool_call_response":
            message.results[part.get("id")] = part.get("response", part.get("result"))
    return message


def _openinference_message(flat: dict[str, Json]) -> Message:
    pieces = [part.get("message_content.text", "") for part in _unflatten(flat, "message.contents")]
    text = flat.get("message.content", "".join(pieces) if pieces else None)
    if "message.tool_call_id" in flat:
        return Message("tool", results={flat["message.tool_call_id"]: text})
    calls = [
        (call.get("tool_call.id"), call["tool_call.function.name"], call.get("tool_call.function.arguments"))
        for call in _unflatten(flat, "message.tool_calls")
    ]
    return Message(flat.get("message.role", ""), None if text == "__REDACTED__" else text, calls)


def _unflatten(attributes: dict[str, Json], prefix: str) -> Iterator[dict[str, Json]]:
    """`prefix.0.a`, `prefix.1.a` and so on, as one mapping for each index."""
    items: dict[int, dict[str, Json]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (match := re.fullmatch(r"\.(\d+)\.(.+)", name[len(prefix) :])):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return (items[index] for index in sorted(items))
