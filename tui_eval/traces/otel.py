"""OpenTelemetry exports. Content is opt-in there, so what was not captured is marked as such."""

from collections import ChainMap, deque
from collections.abc import Mapping

from tui_eval.model.record import Json
from tui_eval.traces.builder import STOP_REASONS, TraceBuilder
from tui_eval.traces.otel_spans import Span, read_spans

_TOOL_NAME = ("gen_ai.tool.name", "tool.name")


def read(data: Json, builder: TraceBuilder) -> None:
    spans = read_spans(data)
    by_id = {(span.trace, span.id): span for span in spans}
    turns: list[list[Span]] = []
    asked: object = None
    for span in spans:
        outer = _enclosing_tool(span, by_id) if span.kind else None
        # A model that a tool calls is a sub-agent: it neither starts a turn nor gives the answer.
        if span.kind == "chat" and not outer:
            question = (span.trace, _questions(span))
            if not turns or (question != asked and (asked is not None or turns[-1][0].trace != span.trace)):
                turns.append([])
            asked = question
        elif span.kind != "tool":
            continue
        elif outer and outer.first(*_TOOL_NAME) == span.first(*_TOOL_NAME):
            # The framework, a tool's client and its server may each record the one call.
            outer.error = outer.error or span.error
            continue
        elif not turns or turns[-1][0].trace != span.trace:
            turns.append([])
            asked = None
        turns[-1].append(span)
    for turn in turns:
        _read_turn(turn, builder)


def _enclosing_tool(span: Span, by_id: dict[tuple[str, str], Span]) -> Span | None:
    for _ in by_id:  # Bounded, in case parents form a loop.
        if (parent := by_id.get((span.trace, span.parent or ""))) is None:
            break
        if (span := parent).kind == "tool":
            return span
    return None


def _questions(chat: Span) -> list[str]:
    return [
        each.text for each in chat.messages("input") if each.role == "user" and each.text and not each.results
    ]


def _read_turn(spans: list[Span], builder: TraceBuilder) -> None:
    chats = [span for span in spans if span.kind == "chat"]
    builder.user(next(reversed(_questions(chats[0])), "") if chats else "")
    turn = builder.turn
    # Ids are reused, so a result is looked for first in what the model was sent next.
    sent = deque(
        {key: value for each in chat.messages("input") for key, value in each.results.items()}
        for chat in chats
    )
    anywhere = {key: value for each in sent for key, value in each.items()}
    requested: list[tuple[Json, str, Json]] = []
    for span in [*spans, None]:
        results = ChainMap(sent[0] if sent else {}, anywhere)
        if span and span.kind == "tool":
            _tool(span, requested, results, builder)
            continue
        # A call with no span of its own is known only from the messages.
        for call_id, name, arguments in requested:
            builder.call(call_id, name, arguments, observed=arguments is not None)
            if call_id in results:
                builder.result(call_id, results[call_id], None, observed=results[call_id] is not None)
        if span:
            sent.popleft()
        requested = (
            [call for each in span.messages("output") for call in each.calls]
            if span and not span.error
            else []
        )
    for chat in chats:
        turn.model_calls += 1
        if chat.usage:
            turn.spend(chat.usage)
        builder.model = chat.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
        builder.conversation_id = chat.first("gen_ai.conversation.id", "session.id")
    turn.seconds = (max(span.end for span in spans) - spans[0].start) / 1e9
    # With neither tool spans nor content, nothing shows whether tools were used.
    turn.calls_observed = len(chats) < len(spans) or all(
        chat.messages("output") or chat.error for chat in chats
    )
    _end(spans[-1], bool(chats), builder)


def _tool(
    span: Span, requested: list[tuple[Json, str, Json]], results: Mapping[Json, Json], builder: TraceBuilder
) -> None:
    call_id = span.first("gen_ai.tool.call.id", "tool.id")
    name = span.first(*_TOOL_NAME)
    asked = next(
        (call for call in requested if call[1] == name and (not call_id or call[0] in (None, call_id))), None
    )
    arguments = span.first("gen_ai.tool.call.arguments", "input.value")
    result = span.first("gen_ai.tool.call.result", "output.value")
    if asked:
        requested.remove(asked)
        call_id = call_id or asked[0]
        arguments = asked[2] if arguments is None else arguments
    result = results.get(call_id) if result is None else result
    builder.call(call_id or span.id, name, arguments, observed=arguments is not None)
    builder.result(
        call_id or span.id,
        span.error if result is None else result,
        bool(span.error),
        observed=result is not None,
    )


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
        builder.turn.end(STOP_REASONS.get(reason, "finished"), output[0].text if output else None)
