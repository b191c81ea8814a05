"""Events of Google's Agent Development Kit: those of one run, or a whole session."""

from pydantic.alias_generators import to_snake

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import FILTER_REASONS, Usage
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import TraceError, listed, optional_text
from tui_eval.traces.drafts import CallDraft, ReplyDraft, TurnDraft
from tui_eval.traces.framework_results import handoff_name, has_only_text

CONFIRMATION = "adk_request_confirmation"
"""The call by which the runtime asks for approval. It is not a tool."""
NEEDS_CONFIRMATION = {"error": "This tool call requires confirmation, please approve or reject."}
TRANSFER = "transfer_to_agent"
_REJECTED = {"error": "This tool call is rejected."}
_WHOLE_REPLY = (None, "STOP", "FINISH_REASON_UNSPECIFIED")
_SNAKE_CASE = {
    key: to_snake(key)
    for key in (
        *("functionCall", "functionResponse", "executableCode", "codeExecutionResult", "modelVersion"),
        *("finishReason", "errorCode", "errorMessage", "transferToAgent", "requestedToolConfirmations"),
        *("groundingMetadata", "webSearchQueries", "usageMetadata", "promptTokenCount"),
        *("toolUsePromptTokenCount", "candidatesTokenCount", "thoughtsTokenCount", "cachedContentTokenCount"),
    )
}


def read(data: Json, builder: TraceBuilder) -> None:
    for event in listed(data, "events"):
        if event.get("error"):
            builder.turn.end("provider_error", error=as_text(event["error"]))
        elif "author" not in event:
            raise TraceError("an event has no author, so it is not in the adk format; check `format`")
        elif event["author"] == "user":
            if text := _text(event):
                builder.user(text)
            _results(event, builder)
        elif event.get("partial"):
            # A whole event repeats it, unless the stream breaks off.
            builder.turn.end("unfinished")
        else:
            _reply(event, builder)
            _results(event, builder)
            _stop(event, builder)
    for turn in builder.turns:
        _mark_agent_tools(turn)
    if isinstance(data, dict) and ("appName" in data or "app_name" in data):
        builder.conversation_id = data.get("id")


def _mark_agent_tools(turn: TurnDraft) -> None:
    """An `AgentTool` keeps its agent's events to itself. A sub-agent that runs inline has its own in the turn."""
    for call in turn.calls:
        if has_only_text(call.arguments, "request"):
            call.hides_calls = all(step.agent != call.name for step in turn.steps)


def parts_of(event: Json, kind: str) -> list[Json]:
    """An event's parts of one kind, such as `functionCall`."""
    return [found for part in _parts(event) if (found := _field(part, kind))]


def _field(holder: Json, key: str) -> Json:
    """The server writes camelCase, and Python's `model_dump` writes snake_case."""
    return holder.get(key, holder.get(_SNAKE_CASE[key])) if holder else None


def _parts(event: Json) -> list[Json]:
    return (event.get("content") or {}).get("parts") or []


def _text(event: Json, *, thought: bool = False) -> str:
    return "".join(part.get("text") or "" for part in _parts(event) if bool(part.get("thought")) == thought)


def _reply(event: Json, builder: TraceBuilder) -> None:
    requested = parts_of(event, "functionCall")
    calls = [call for call in requested if call["name"] != CONFIRMATION]
    text = _text(event)
    thinking = _text(event, thought=True)
    usage = _usage(_field(event, "usageMetadata"))
    if not (calls or text or thinking or usage or parts_of(event, "executableCode")):
        return
    turn = builder.turn
    reply = builder.reply(optional_text(event["author"]))
    reply.texts.append(text)
    reply.thoughts.append(thinking)
    reply.usage = usage
    if usage:
        turn.spend(usage)
    builder.model = optional_text(_field(event, "modelVersion")) or builder.model
    _built_in_calls(event, reply, builder)
    for call in calls:
        builder.call(call.get("id"), call["name"], call.get("args") or {}, requested_by=reply)
    turn.model_calls += 1
    if calls:
        turn.end("unfinished")
    elif text or not turn.answer:
        turn.end("finished", text)


def _built_in_calls(event: Json, reply: ReplyDraft, builder: TraceBuilder) -> None:
    """Gemini runs these tools itself."""
    for query in _field(_field(event, "groundingMetadata"), "webSearchQueries") or []:
        search = builder.call(None, "google_search", {"query": query}, requested_by=reply)
        builder.answer(search, None, None, observed=False)
    for code in parts_of(event, "executableCode"):
        builder.call(None, "code_execution", code, requested_by=reply)


def _results(event: Json, builder: TraceBuilder) -> None:
    actions = event.get("actions")
    asked_about = _field(actions, "requestedToolConfirmations") or {}
    for outcome in parts_of(event, "codeExecutionResult"):
        failed = outcome.get("outcome") != "OUTCOME_OK"
        builder.result(None, outcome.get("output"), failed, name="code_execution")
    for part in parts_of(event, "functionResponse"):
        if part["name"] == CONFIRMATION:
            continue
        response = part.get("response")
        call = builder.result(part.get("id"), response, False, name=part["name"])
        if call is None:
            continue
        note_confirmation(call)
        if part.get("id") in asked_about:
            _hold(call)
        elif call.name == TRANSFER and (agent := _field(actions, "transferToAgent")):
            call.name = handoff_name(agent)
            call.handoff = True
            builder.turn.agent = agent


def note_confirmation(call: CallDraft) -> None:
    """Marks a call as not run if its result is one that the runtime gives in place of the tool's."""
    if call.result == NEEDS_CONFIRMATION:
        _hold(call)
    elif call.result == _REJECTED:
        call.status = "denied"


def _hold(call: CallDraft) -> None:
    """What it returned only stands in for a result until somebody has decided."""
    call.status = "pending"
    call.result = None
    call.answered_after = None


def _stop(event: Json, builder: TraceBuilder) -> None:
    reason = _field(event, "errorCode") or _field(event, "finishReason")
    message = _field(event, "errorMessage")
    turn = builder.turn
    if reason == "MAX_TOKENS":
        turn.end("truncated", _text(event))
    elif reason in FILTER_REASONS:
        turn.end("provider_error", _text(event) or None, reason)
    elif reason not in _WHOLE_REPLY or (message and not _parts(event)):
        turn.end("provider_error", error=": ".join(as_text(each) for each in (reason, message) if each))


def _usage(counts: Json) -> Usage | None:
    def total(*keys: str) -> int:
        return sum(int(_field(counts, key) or 0) for key in keys)

    usage = Usage(
        input_tokens=total("promptTokenCount", "toolUsePromptTokenCount"),
        output_tokens=total("candidatesTokenCount", "thoughtsTokenCount"),
        cached_tokens=total("cachedContentTokenCount"),
    )
    return usage if usage.total_tokens else None
