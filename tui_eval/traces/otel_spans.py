"""What each span of an export is, and where it stands among the others."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.model.values import json_or_text
from tui_eval.traces.content import optional_text
from tui_eval.traces.framework_results import handoff_name
from tui_eval.traces.otel_exports import ExportedSpan, exported_spans
from tui_eval.traces.otel_messages import Message, Request, read_messages
from tui_eval.traces.usage import with_total

_CHAT_OPERATIONS = ("chat", "generate_content", "text_completion")
_OPENINFERENCE_KINDS = {"TOOL": "tool", "LLM": "chat"}
_REDACTED = "__REDACTED__"
_ADK_ARGUMENTS = "gcp.vertex.agent.tool_call_args"
_ADK_RESULT = "gcp.vertex.agent.tool_response"
_ADK_SUMMARY_OF_CALLS = "(merged tools)"

_SpansById = dict[tuple[str, str], "Span"]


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
    kind: str | None
    """`tool`, `chat`, or None for a span that is neither or that repeats another."""
    has_local_parent: bool = False
    handoff_to: str | None = None
    """The agent that takes over, if the span is a handoff."""
    enclosing_tool: "Span | None" = None
    enclosing_agents: list["Span"] = field(default_factory=list)
    """The nearest comes first."""
    twin: "Span | None" = None
    """Another instrumentation's span of the same model call. It supplies what this one lacks."""

    def first(self, *names: str) -> Json:
        found = next((self.attributes[name] for name in names if name in self.attributes), None)
        return self.twin.first(*names) if found is None and self.twin else found

    @property
    def tool_name(self) -> Json:
        if self.handoff_to:
            return handoff_name(self.handoff_to)
        return self.first("gen_ai.tool.name", "tool.name")

    @property
    def tool_arguments(self) -> Json:
        return self.first("gen_ai.tool.call.arguments", _ADK_ARGUMENTS, "input.value")

    @property
    def tool_result(self) -> Json:
        return self.first("gen_ai.tool.call.result", _ADK_RESULT, "output.value")

    @property
    def is_agent(self) -> bool:
        kind = self.attributes.get("gen_ai.operation.name", self.attributes.get("openinference.span.kind"))
        return kind in ("invoke_agent", "AGENT")

    @property
    def agent(self) -> str | None:
        # An agent's span is trusted first, because one instrumentation puts a stock name on all the others.
        names = (each.first("gen_ai.agent.name", "agent.name") for each in (*self.enclosing_agents, self))
        return next(filter(optional_text, names), None)

    @property
    def usage(self) -> Usage | None:
        read = self.first("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
        if read is None:
            return None
        written = self.first(
            "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"
        )
        # A twin's total may be that of several calls.
        total = self.attributes.get("llm.token_count.total", self.attributes.get("llm.usage.total_tokens"))
        return with_total(Usage(input_tokens=int(read), output_tokens=int(written or 0)), total)

    @cached_property
    def inputs(self) -> list[Message]:
        """The messages that the model was sent. Empty where content capture was off, as is `outputs`."""
        return read_messages(self.attributes, "input") or (self.twin.inputs if self.twin else [])

    @cached_property
    def outputs(self) -> list[Message]:
        return read_messages(self.attributes, "output") or (self.twin.outputs if self.twin else [])

    @property
    def requests(self) -> list[Request]:
        return [] if self.error else [call for message in self.outputs for call in message.calls]

    @property
    def questions(self) -> list[str]:
        return [question for message in self.inputs if (question := message.question)]

    @property
    def results_sent(self) -> dict[Json, Json]:
        return {key: value for message in self.inputs for key, value in message.results.items()}

    @property
    def finish_reasons(self) -> list[str]:
        # Jaeger writes a list as text.
        given = json_or_text(self.first("gen_ai.response.finish_reasons")) or []
        reasons = [given] if isinstance(given, str) else list(given)
        reasons.append(self.first("llm.finish_reason", "gen_ai.completion.0.finish_reason"))
        reasons += [message.finish for message in self.outputs]
        return list(filter(optional_text, reasons))

    @property
    def agent_question(self) -> str | None:
        """What an agent's own span says that it was asked."""
        return self.questions[-1] if self.questions else _plain_text(self.first("input.value"))

    @property
    def agent_answer(self) -> str | None:
        """What an agent's own span says that it answered."""
        if final := optional_text(self.first("final_result")):
            return final
        return self.outputs[-1].text if self.outputs else _plain_text(self.first("output.value"))


def _plain_text(value: Json) -> str | None:
    """Data in this place may be an agent's whole state, with results that the user never saw."""
    return None if isinstance(json_or_text(value), dict | list) else optional_text(value)


def read_spans(data: Json) -> list[Span]:
    """In the order they started; children are exported before their parents."""
    by_id = {(span.trace, span.id): span for span in map(_span, exported_spans(data))}
    spans = sorted(by_id.values(), key=lambda span: span.start)
    _adopt_sub_agents(spans, by_id)
    lineage = {span: list(_ancestors(span, by_id)) for span in spans if span.kind or span.is_agent}
    for span, ancestors in lineage.items():
        _place(span, ancestors)
    _merge_twins(lineage)
    return spans


def _ancestors(span: Span, by_id: _SpansById) -> Iterator[Span]:
    for _ in by_id:  # Bounded, in case parents form a loop.
        parent = by_id.get((span.trace, span.parent or ""))
        if parent is None:
            return
        yield parent
        span = parent


def _runs_tool(span: Span) -> bool:
    return span.kind == "tool" and not span.handoff_to


def _adopt_sub_agents(spans: list[Span], by_id: _SpansById) -> None:
    """An agent that runs within a tool's time is that tool's, even where its parent is the workflow."""
    running: dict[str, list[Span]] = {}
    for span in spans:
        tools = running.setdefault(span.trace, [])
        if _runs_tool(span):
            tools.append(span)
        elif span.is_agent:
            tools[:] = [tool for tool in tools if tool.end > span.start]
            around = (tool for tool in reversed(tools) if tool.end >= span.end)
            span.enclosing_tool = next((tool for tool in around if span not in _ancestors(tool, by_id)), None)


def _place(span: Span, ancestors: list[Span]) -> None:
    tools = (each for each in ancestors if _runs_tool(each))
    adopting = (each.enclosing_tool for each in (span, *ancestors) if each.is_agent and each.enclosing_tool)
    span.enclosing_tool = next(tools, None) or next(adopting, None)
    span.enclosing_agents = [each for each in ancestors if each.is_agent]


def _merge_twins(lineage: dict[Span, list[Span]]) -> None:
    """A framework and the client under it may each record a model call, one span inside the other."""
    inside: dict[Span, list[Span]] = {}
    chats = [span for span in lineage if span.kind == "chat"]
    for span in sorted(chats, key=lambda chat: len(lineage[chat]), reverse=True):
        calls = sorted(inside.get(span, []), key=lambda chat: chat.start)
        if len(calls) > 1:
            # It only sums up the calls within it.
            span.kind = None
            calls[-1].twin = calls[-1].twin or span
        else:
            calls = [_one_of(span, calls[0]) if calls else span]
        outer = next((each for each in lineage[span] if each.kind or each.is_agent), None)
        if outer and outer.kind == "chat":
            inside.setdefault(outer, []).extend(calls)


def _one_of(outer: Span, inner: Span) -> Span:
    """The client may see calls that the framework leaves out, such as those that the provider ran."""
    outer.twin = inner
    inner.kind = None
    if len(inner.requests) > len(outer.requests):
        outer.outputs = inner.outputs
    return outer


def _handoff_target(span_name: Json, attributes: dict[str, Json]) -> str | None:
    if attributes.get("gen_ai.operation.name") == "agent_handoff":
        return optional_text(attributes.get("gen_ai.handoff.to_agent"))
    unnamed_tool = attributes.get("openinference.span.kind") == "TOOL" and "tool.name" not in attributes
    if unnamed_tool and str(span_name).startswith("handoff to "):
        return str(span_name).removeprefix("handoff to ")
    return None


def _kind(attributes: dict[str, Json]) -> str | None:
    operation = attributes.get("gen_ai.operation.name")
    if attributes.get("gen_ai.tool.name") == _ADK_SUMMARY_OF_CALLS:
        return None
    if operation == "execute_tool":
        return "tool"
    if operation in _CHAT_OPERATIONS or attributes.get("llm.request.type") in ("chat", "completion"):
        return "chat"
    if "openinference.span.kind" in attributes:
        return _OPENINFERENCE_KINDS.get(attributes["openinference.span.kind"])
    is_model_call = "gcp.vertex.agent.llm_response" in attributes or "gen_ai.completion.0.role" in attributes
    return "chat" if is_model_call and operation is None else None


def _span(exported: ExportedSpan) -> Span:
    attributes = {name: value for name, value in exported.attributes.items() if value != _REDACTED}
    # With content capture off, ADK writes empty objects.
    if attributes.get(_ADK_RESULT) == "{}" and attributes.get(_ADK_ARGUMENTS) == "{}":
        del attributes[_ADK_RESULT], attributes[_ADK_ARGUMENTS]
    handoff_to = _handoff_target(exported.name, attributes)
    if attributes.get("openinference.span.kind") == "TOOL":
        attributes.setdefault("tool.name", exported.name)
    error = None
    if exported.failed or "error.type" in attributes:
        error = str(exported.status_message or attributes.get("error.type") or "failed")
    return Span(
        trace=exported.trace,
        id=exported.id,
        parent=exported.parent,
        has_local_parent=exported.has_local_parent,
        start=exported.start,
        end=exported.end,
        error=error,
        attributes=attributes,
        kind="tool" if handoff_to else _kind(attributes),
        handoff_to=handoff_to,
    )
