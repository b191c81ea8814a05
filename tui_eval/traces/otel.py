"""OpenTelemetry exports. Content is opt-in there, so what was not captured is marked as such."""

from bisect import bisect_left
from collections import ChainMap, deque
from dataclasses import dataclass

from tui_eval.model.record import Json
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import STOP_REASONS, content_value
from tui_eval.traces.drafts import CallDraft, ReplyDraft
from tui_eval.traces.otel_spans import Span, broken_traces, read_spans


def read(data: Json, builder: TraceBuilder) -> None:
    spans = read_spans(data)
    broken = broken_traces(spans)
    for turn in _turns(spans):
        _TurnReader(turn, builder).read()
        if turn[0].trace in broken:
            builder.turn.gap = "missing_spans"


def _turns(spans: list[Span]) -> list[list[Span]]:
    """The model and tool spans of each turn. A new trace or a new question starts a turn."""
    turns: list[list[Span]] = []
    asked: object = None
    for span in spans:
        if span.kind is None:
            continue
        outer = span.enclosing_tool
        in_new_trace = not turns or turns[-1][0].trace != span.trace
        if span.kind == "chat" and outer:
            # A model that a tool calls is a sub-agent: it neither starts a turn nor gives the answer.
            if in_new_trace:
                continue
        elif span.kind == "chat":
            question = (span.trace, _questions(span))
            if question != asked and (asked is not None or in_new_trace):
                turns.append([])
            asked = question
        elif outer and outer.tool_name == span.tool_name:
            # The framework, a tool's client and its server may each record the one call.
            outer.error = outer.error or span.error
            continue
        elif in_new_trace:
            turns.append([])
            asked = None
        turns[-1].append(span)
    return turns


def _questions(chat: Span) -> list[str]:
    from_user = (message for message in chat.messages("input") if message.role == "user")
    return [message.text for message in from_user if message.text and not message.results]


@dataclass
class _Request:
    """A call as the model's output shows it."""

    id: Json
    name: str
    arguments: Json
    reply: ReplyDraft


class _TurnReader:
    """The reader of one turn's spans."""

    def __init__(self, spans: list[Span], builder: TraceBuilder) -> None:
        self._spans = spans
        self._builder = builder
        self._own_spans = [span for span in spans if span.kind == "tool" or not span.enclosing_tool]
        self._chats = [span for span in self._own_spans if span.kind == "chat"]
        # Ids are reused, so a result is looked for first in what the model was sent next.
        self._sent_next = deque(_results_sent_to(chat) for chat in self._chats)
        self._sent_anywhere = {key: value for each in self._sent_next for key, value in each.items()}
        self._requests: dict[Span | None, list[_Request]] = {}
        """The requests that no span has matched yet, by the tool whose sub-agent made them."""

    def read(self) -> None:
        builder = self._builder
        questions = _questions(self._chats[0]) if self._chats else []
        builder.user(questions[-1] if questions else "")
        steps: list[ReplyDraft | CallDraft] = []
        for span in self._spans:
            steps.append(self._tool(span) if span.kind == "tool" else self._chat(span))
        self._add_calls_without_spans()
        # A slow call may still be running when later steps begin.
        starts = [span.start for span in self._spans]
        for position, (span, step) in enumerate(zip(self._spans, steps, strict=True)):
            if isinstance(step, CallDraft):
                step.answered_after = steps[max(position, bisect_left(starts, span.end) - 1)]
        own = self._own_spans
        builder.turn.seconds = (max(span.end for span in own) - own[0].start) / 1e9
        # With neither tool spans nor content, nothing shows whether tools were used.
        has_tool_spans = len(self._chats) < len(own)
        builder.turn.calls_observed = has_tool_spans or all(
            chat.messages("output") or chat.error for chat in self._chats
        )
        _end(own[-1], bool(self._chats), builder)

    def _results(self) -> ChainMap[Json, Json]:
        return ChainMap(self._sent_next[0] if self._sent_next else {}, self._sent_anywhere)

    def _chat(self, span: Span) -> ReplyDraft:
        builder = self._builder
        outer = span.enclosing_tool
        if outer is None:
            self._add_calls_without_spans()
            self._sent_next.popleft()
            builder.turn.model_calls += 1
            if span.usage:
                builder.turn.spend(span.usage)
            builder.model = span.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
            builder.conversation_id = span.first("gen_ai.conversation.id", "session.id")
        output = span.messages("output")
        reply = builder.reply(span.agent)
        reply.texts += [message.text for message in output[:1] if message.text]
        reply.thoughts += [thought for message in output for thought in message.thoughts]
        reply.usage = span.usage
        reply.start = span.start / 1e9
        reply.end = span.end / 1e9
        calls = [] if span.error else [call for message in output for call in message.calls]
        self._requests[outer] = [_Request(*call, reply) for call in calls]
        return reply

    def _add_calls_without_spans(self) -> None:
        """These are known only from the messages."""
        results = self._results()
        for request in self._requests.pop(None, []):
            call = self._builder.call(
                request.id,
                request.name,
                request.arguments,
                observed=request.arguments is not None,
                requested_by=request.reply,
            )
            if request.id in results:
                result = results[request.id]
                self._builder.answer(call, result, None, observed=result is not None)

    def _take_request(self, span: Span, call_id: Json) -> _Request | None:
        for maker in (span.enclosing_tool, None):
            requests = self._requests.get(maker, [])
            for request in requests:
                same_id = not call_id or request.id in (None, call_id)
                if same_id and (request.name == span.tool_name or self._asked_for_handoff(request, span)):
                    requests.remove(request)
                    return request
        return None

    def _asked_for_handoff(self, request: _Request, span: Span) -> bool:
        """A handoff's tool may have a name of its own, and then only its result ties it to the span."""
        if not span.handoff_to:
            return False
        return bool(content_value(self._results().get(request.id)) == {"assistant": span.handoff_to})

    def _tool(self, span: Span) -> CallDraft:
        call_id = span.first("gen_ai.tool.call.id", "tool.id")
        arguments = None
        result = None
        # The input and output of a handoff's span are the two agents' names.
        if not span.handoff_to:
            arguments = span.first("gen_ai.tool.call.arguments", "input.value")
            result = span.first("gen_ai.tool.call.result", "output.value")
        request = self._take_request(span, call_id)
        if request:
            call_id = call_id or request.id
            arguments = request.arguments if arguments is None else arguments
        if result is None:
            result = self._results().get(call_id)
        call = self._builder.call(
            call_id or span.id,
            span.tool_name,
            arguments,
            observed=arguments is not None,
            requested_by=request.reply if request else None,
        )
        call.agent = span.agent or call.agent
        call.start = span.start / 1e9
        call.end = span.end / 1e9
        call.handoff = bool(span.handoff_to)
        # A handoff returns no data, so nothing is hidden when it has no result.
        observed = result is not None or call.handoff
        self._builder.answer(
            call, span.error if result is None else result, bool(span.error), observed=observed
        )
        return call


def _results_sent_to(chat: Span) -> dict[Json, Json]:
    return {key: value for message in chat.messages("input") for key, value in message.results.items()}


def _end(last: Span, has_chats: bool, builder: TraceBuilder) -> None:
    output = last.messages("output")
    reasons = [*(last.first("gen_ai.response.finish_reasons") or []), last.first("llm.finish_reason")]
    reasons += [message.finish for message in output]
    if last.kind == "chat" and last.error:
        builder.turn.end("provider_error", error=last.error)
    elif has_chats and (last.kind == "tool" or any(message.calls for message in output)):
        builder.turn.end("unfinished", error="the spans end before the model answered")
    else:
        reason = next((reason for reason in reasons if reason in STOP_REASONS), "")
        ending = STOP_REASONS.get(reason, "finished")
        answer = output[0].text if output else None
        builder.turn.end(ending, answer, reason if ending == "provider_error" else None)
