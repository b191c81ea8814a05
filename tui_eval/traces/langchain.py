"""LangChain messages: a list of them, a LangGraph state, or the events of a streamed run."""

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Usage
from tui_eval.model.values import shown
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import STOP_REASONS, TraceError, optional_text, paragraphs, text_of
from tui_eval.traces.drafts import CallDraft, ReplyDraft
from tui_eval.traces.langgraph_run import GraphMessage, GraphRun

_REJECTION = "User rejected the tool call for `"
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "normalized_finish_reason")
_PROVIDER_CALLS = ("server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call")


def read(data: Json, builder: TraceBuilder) -> None:
    run = data if isinstance(data, GraphRun) else GraphRun(data)
    inner_calls: list[CallDraft] = []
    for message in run.messages.values():
        match message.kind:
            case "human":
                _user(message, builder)
            case "ai":
                calls = _assistant(message, builder)
                if message.inner:
                    inner_calls += calls
            case "tool":
                _result(message.fields, builder)
            case "system":
                pass
            case other:
                raise TraceError(f"a message has the unknown type {shown(other)}; check it, and `format`")
    if run.error:
        builder.turn.end("provider_error", error=_error_text(run.error))
        builder.turn.calls_observed = bool(run.messages)
    elif run.interrupts is not None:
        _pause(run.interrupts, inner_calls, builder)
    if isinstance(data, dict) and data.get("type") == "ai":
        # A model's last message shows nothing of the tools that ran before it.
        builder.turn.calls_observed = bool(builder.turn.calls)


def requested_actions(interrupt: Json) -> list[Json]:
    """The calls that LangChain's approval middleware asks about. A graph's own interrupt names none."""
    match interrupt["value"]:
        case {"action_requests": list(actions)}:
            return actions
        case {"type": "tool_approval"} as action:
            return [action]
    return []


def _user(message: GraphMessage, builder: TraceBuilder) -> None:
    is_summary = (message.fields.get("additional_kwargs") or {}).get("lc_source") == "summarization"
    if not message.inner and not is_summary:
        builder.user(_text(message.fields.get("content")))


def _assistant(message: GraphMessage, builder: TraceBuilder) -> list[CallDraft]:
    fields = message.fields
    content = fields.get("content")
    metadata = fields.get("response_metadata") or {}
    extras = fields.get("additional_kwargs") or {}
    reply = builder.reply(optional_text(fields.get("name")))
    text = _text(content) or optional_text(extras.get("refusal")) or ""
    reply.texts.append(text)
    reply.thoughts += [*paragraphs(content, "thinking"), *paragraphs(content, "reasoning")]
    reply.thoughts += paragraphs([extras], "reasoning_content")
    reply.usage = _usage(fields.get("usage_metadata"))
    if reply.usage:
        builder.turn.spend(reply.usage)
    builder.model = optional_text(metadata.get("model_name") or metadata.get("model")) or builder.model
    _provider_calls(content, reply, builder)
    calls = _calls(fields, reply, builder)
    builder.turn.model_calls += 1
    if message.inner:
        return calls
    reason = _stop_reason(metadata)
    ending = STOP_REASONS.get(reason, "unfinished" if calls else "finished")
    builder.turn.end(ending, None if calls else text, reason if ending == "provider_error" else None)
    return calls


def _calls(fields: Json, reply: ReplyDraft, builder: TraceBuilder) -> list[CallDraft]:
    requested = [*(fields.get("tool_calls") or []), *(fields.get("invalid_tool_calls") or [])]
    calls = []
    for call in requested or (fields.get("additional_kwargs") or {}).get("tool_calls") or []:
        asked = call.get("function") or call
        arguments = asked.get("args", asked.get("arguments"))
        calls.append(builder.call(call.get("id"), asked["name"], arguments, requested_by=reply))
    if not calls and "tool_use" in paragraphs(fields.get("content"), "type"):
        raise TraceError("its tool calls are in the anthropic format; check `format`")
    return calls


def _provider_calls(content: Json, reply: ReplyDraft, builder: TraceBuilder) -> None:
    """A tool that the provider ran shows only as a block of the content."""
    for kind, block in _blocks(content):
        if kind in _PROVIDER_CALLS or (
            kind.endswith("_call") and "status" in block and kind != "function_call"
        ):
            arguments = block.get("args", block.get("input", block.get("arguments")))
            name = block.get("name") or kind.removesuffix("_call")
            call = builder.call(
                block.get("id"), name, arguments, observed=arguments is not None, requested_by=reply
            )
            failed = block.get("status") == "failed" or bool(block.get("error"))
            builder.answer(call, None, failed or None, observed=False)


def _blocks(content: Json) -> list[tuple[str, Json]]:
    blocks = content if isinstance(content, list) else []
    return [(str(block.get("type")), block) for block in blocks if isinstance(block, dict)]


def _result(fields: Json, builder: TraceBuilder) -> None:
    content = fields.get("content")
    failed = fields["status"] == "error" if fields.get("status") else None
    call = builder.result(fields.get("tool_call_id"), content, failed, name=fields.get("name"))
    # The middleware writes a result of its own only in place of running the tool.
    by_reviewer = (fields.get("additional_kwargs") or {}).get("lc_data") or {}
    rejected = failed and _text(content).startswith(_REJECTION)
    if call and (rejected or by_reviewer.get("decision") in ("reject", "respond")):
        call.status = "denied"


def _pause(interrupts: list[Json], inner_calls: list[CallDraft], builder: TraceBuilder) -> None:
    turn = builder.turn
    unanswered = [call for call in turn.calls if call.status == "incomplete"]
    if not unanswered:
        if interrupts:  # The graph is asking the user something.
            turn.end("finished", "\n\n".join(as_text(each["value"]) for each in interrupts))
        return
    actions = [action for each in interrupts for action in requested_actions(each)]
    if actions:
        paused = [call for call in unanswered if any(_asks_about(action, call) for action in actions)]
    else:
        paused = [call for call in unanswered if call in inner_calls] or unanswered
    for call in unanswered if paused else ():
        if call in paused:
            call.status = "pending"
        else:
            # It waits with the others, but nobody is asked about it, and it will run whatever the answer is.
            call.role = "not_run"


def _asks_about(action: Json, call: CallDraft) -> bool:
    if call_id := action.get("tool_call_id"):
        return bool(call_id == call.call_id)
    return bool(action["name"] == call.name and action.get("args", action.get("arguments")) == call.arguments)


def _text(content: Json) -> str:
    """A list of content may hold plain strings among its blocks."""
    if isinstance(content, list):
        return "".join(each if isinstance(each, str) else text_of([each]) for each in content)
    return text_of(content)


def _stop_reason(metadata: Json) -> str:
    """The provider's reason, if it is one for a reply that is not whole. Gemini writes them in capitals."""
    given = [metadata.get(key) for key in _REASON_KEYS]
    given.append((metadata.get("incomplete_details") or {}).get("reason"))
    spellings = (each for reason in given if isinstance(reason, str) for each in (reason, reason.lower()))
    return next((each for each in spellings if each in STOP_REASONS), "")


def _usage(counts: Json) -> Usage | None:
    if not counts or not (counts.get("input_tokens") or counts.get("output_tokens")):
        return None
    return Usage(
        input_tokens=int(counts.get("input_tokens") or 0),
        output_tokens=int(counts.get("output_tokens") or 0),
        cached_tokens=int((counts.get("input_token_details") or {}).get("cache_read") or 0),
    )


def _error_text(error: Json) -> str:
    parts = [error.get("error"), error.get("message")] if isinstance(error, dict) else []
    return ": ".join(as_text(part) for part in parts if part) or as_text(error)
