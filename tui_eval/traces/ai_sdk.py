"""Vercel's AI SDK: the chunks of UI message streams, or the UI messages that a chat has saved."""

from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.traces.ai_sdk_message import StreamedMessage, has_result, is_call
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import STOP_REASONS, TraceError, listed, optional_text, role_of, text_of
from tui_eval.traces.drafts import CallDraft, ReplyDraft

END_OF_STREAM = {"data": "[DONE]"}
_OLDER_FORMAT = "it is in the format of AI SDK 4; use the UI messages of version 5 or later"


def read(data: Json, builder: TraceBuilder) -> None:
    streamed: StreamedMessage | None = None
    for item in listed(data, "events", "messages"):
        if "role" in item:
            _read_saved(item, builder)
        elif item.get("data") == END_OF_STREAM["data"] and "type" not in item:
            _read_streamed(streamed or StreamedMessage(), builder, is_whole=True)
            streamed = None
        elif item.get("data") != "" or "type" in item:
            streamed = streamed or StreamedMessage()
            streamed.add(item)
    if streamed:
        _read_streamed(streamed, builder, is_whole=False)


def _read_saved(message: Json, builder: TraceBuilder) -> None:
    role = role_of(message)
    parts = message["parts"]
    if role == "user":
        builder.user(text_of(parts))
    elif role == "assistant":
        answer = tell_parts(parts, builder)
        metadata = message.get("metadata")
        metadata = metadata if isinstance(metadata, dict) else {}
        _tell_metadata(metadata, builder)
        if answer and not any(part.get("state") == "streaming" for part in parts):
            _finish(answer, metadata.get("finishReason"), builder)
        else:
            builder.turn.end("unfinished")


def _read_streamed(message: StreamedMessage, builder: TraceBuilder, *, is_whole: bool) -> None:
    # A stream does not repeat its question, which a recording may give before it.
    if not builder.turns or builder.turn.steps or builder.turn.ending != "unfinished":
        builder.user("")
    turn = builder.turn
    answer = tell_parts(message.parts, builder)
    said = (step.text for step in turn.steps if isinstance(step, ReplyDraft))
    turn.streamed = "\n\n".join(filter(None, said)) or None
    _tell_metadata(message.metadata, builder)
    if message.error:
        turn.end("provider_error", error=message.error)
    elif message.aborted:
        turn.end("aborted", error="the server aborted the stream")
    # A route that writes its own chunks need not send `finish`.
    elif message.finished or (is_whole and message.parts and not message.in_step):
        _finish(answer, message.finish_reason or message.metadata.get("finishReason"), builder)
        if message.finish_reason == "tool-calls":
            _leave_to_client(turn.calls, turn.steps)
    else:
        turn.end("unfinished", error="the stream ends without `finish`")
        turn.gap = "missing_end"


def _finish(answer: str, reason: Json, builder: TraceBuilder) -> None:
    turn = builder.turn
    ending = STOP_REASONS.get(reason, "finished")
    if ending not in ("finished", "truncated"):
        turn.end(ending, error=reason)
    elif any(call.status == "pending" for call in turn.calls):
        turn.end(ending, answer or None)
    else:
        turn.end(ending, answer)


def _leave_to_client(calls: list[CallDraft], steps: list[ReplyDraft | CallDraft]) -> None:
    """The SDK ends a stream before a call's result only if the tool is one that the browser runs."""
    last_reply = next((step for step in reversed(steps) if isinstance(step, ReplyDraft)), None)
    for call in calls:
        if last_reply and call.requested_by is last_reply and call.arguments_observed:
            call.frontend = call.status == "incomplete"


def tell_parts(parts: list[Json], builder: TraceBuilder) -> str:
    """Tell a message's steps, and return its answer: the last step's text, if no call follows that."""
    answer = ""
    for step in split_into_steps(parts):
        text = _tell_step(step, builder)
        if text.strip() or not answer or any(map(is_call, step)):
            answer = text
    return answer


def split_into_steps(parts: list[Json]) -> list[list[Json]]:
    steps: list[list[Json]] = []
    for part in parts:
        if not steps or part["type"] == "step-start":
            steps.append([])
        steps[-1].append(part)
    return steps


def _tell_step(parts: list[Json], builder: TraceBuilder) -> str:
    """Returns the text after the step's last call."""
    # Without a step's mark, nothing shows which calls were requested together.
    marked_reply = builder.reply() if parts[0]["type"] == "step-start" else None
    if marked_reply:
        builder.turn.model_calls += 1
    reply = marked_reply
    text = ""
    requested: list[tuple[CallDraft, Json]] = []
    for part in parts:
        if part["type"] == "reasoning":
            reply = reply or builder.reply()
            reply.thoughts.append(part["text"])
        elif part["type"] == "text":
            reply = reply or builder.reply()
            if text:
                reply.texts.pop()
            text += part["text"]
            reply.texts.append(text)
        elif is_call(part):
            text = ""
            requester = None if part.get("providerExecuted") else marked_reply
            call = _tell_call(part, requester, builder)
            if call and requester:
                requested.append((call, part))
            elif call:
                _tell_outcome(call, part, builder)
                reply = None
    for call, part in requested:
        _tell_outcome(call, part, builder)
    return text


def _tell_call(part: Json, requester: ReplyDraft | None, builder: TraceBuilder) -> CallDraft | None:
    if "toolInvocation" in part:
        raise TraceError(_OLDER_FORMAT)
    name = part["toolName"] if part["type"] == "dynamic-tool" else part["type"].removeprefix("tool-")
    if name:
        arguments = part.get("input", part.get("rawInput"))
        is_shown = "input" in part or "rawInput" in part
        return builder.call(part["toolCallId"], name, arguments, observed=is_shown, requested_by=requester)
    # The call is one that an earlier stream paused before.
    opens_transcript = len(builder.turns) <= 1 and not builder.turn.steps
    call = builder.result(part["toolCallId"], part.get("output"), False)
    if call:
        call.status = "incomplete"
    elif opens_transcript:
        builder.turn.gap = "missing_items"
    return call


def _tell_outcome(call: CallDraft, part: Json, builder: TraceBuilder) -> None:
    state = part["state"]
    approval = part.get("approval") or {}
    if state == "output-error":
        builder.answer(call, part.get("errorText"), True)
    elif state == "output-denied" or (state == "approval-responded" and not approval["approved"]):
        builder.answer(call, approval.get("reason"), False)
        call.status = "denied"
    elif has_result(part):
        builder.answer(call, part.get("output"), False)
    elif state in ("approval-requested", "approval-responded"):
        call.status = "pending"


def _tell_metadata(metadata: dict[str, Json], builder: TraceBuilder) -> None:
    """The protocol has no usage, but a route may pass the SDK's own on as metadata."""
    builder.model = optional_text(metadata.get("model")) or builder.model
    counts = metadata.get("totalUsage") or metadata.get("usage") or metadata
    if not isinstance(counts, dict):
        return
    details = counts.get("inputTokenDetails") or {}
    usage = Usage(
        input_tokens=int(counts.get("inputTokens") or 0),
        output_tokens=int(counts.get("outputTokens") or 0),
        cached_tokens=int(details.get("cacheReadTokens") or counts.get("cachedInputTokens") or 0),
    )
    if usage.total_tokens:
        builder.turn.spend(usage)
