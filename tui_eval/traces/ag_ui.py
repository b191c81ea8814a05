"""AG-UI events. Each run is a turn."""

from tui_eval.model.record import Json
from tui_eval.model.trace import Usage, names_filter
from tui_eval.traces.ag_ui_run import AgentRun, StreamedCall, StreamedReply
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import listed, optional_text, paragraphs, text_of
from tui_eval.traces.drafts import CallDraft, ReplyDraft


def read(data: Json, builder: TraceBuilder) -> None:
    run: AgentRun | None = None
    for event in listed(data, "events"):
        if event["type"] == "RUN_STARTED":
            if run:
                _close(run, {}, builder)
            run = AgentRun(_question(event))
            run.frontend_tools = tool_names(event.get("input"))
            builder.conversation_id = event.get("threadId")
        elif event["type"] in ("RUN_FINISHED", "RUN_ERROR"):
            _close(run or AgentRun(), event, builder)
            run = None
        elif run or not builder.turns:
            run = run or AgentRun()
            run.add(event)
    if run:
        _close(run, {}, builder)


def tell_reply(streamed: StreamedReply, builder: TraceBuilder) -> ReplyDraft:
    reply = builder.reply(streamed.agent)
    reply.texts.append("".join(streamed.text))
    reply.thoughts.append("".join(streamed.thinking))
    reply.start = streamed.start
    reply.end = streamed.end
    return reply


def tell_call(streamed: StreamedCall, reply: ReplyDraft | None, builder: TraceBuilder) -> CallDraft:
    call = builder.call(streamed.id, streamed.name, "".join(streamed.arguments), requested_by=reply)
    call.agent = streamed.agent or call.agent
    call.start = streamed.start
    call.end = streamed.end
    if streamed.results:
        builder.answer(call, streamed.results[0] or streamed.error, True if streamed.error else None)
        for extra in streamed.results[1:]:
            builder.add_extra_result(call, extra or streamed.error)
    return call


def tool_names(run_input: Json) -> list[str]:
    """The tools that a run's input offers. The caller runs these itself."""
    tools = run_input.get("tools") if isinstance(run_input, dict) else None
    return paragraphs(tools, "name")


def _question(started: Json) -> str:
    messages = (started.get("input") or {}).get("messages", [])
    asked = [message for message in messages if message["role"] == "user"]
    return text_of(asked[-1].get("content")) if asked else ""


def _close(run: AgentRun, last: Json, builder: TraceBuilder) -> None:
    builder.user(run.user)
    # A result for a call of an earlier run, such as one that was pending, comes before this run's steps.
    own_ids = {step.id for step in run.steps if isinstance(step, StreamedCall)}
    _tell_results([each for each in run.strays if each.get("toolCallId") not in own_ids], builder)
    replies: dict[StreamedReply | None, ReplyDraft] = {}
    calls: dict[StreamedCall, CallDraft] = {}
    drafts: list[ReplyDraft | CallDraft] = []
    for step in run.steps:
        if isinstance(step, StreamedReply):
            replies[step] = tell_reply(step, builder)
            drafts.append(replies[step])
        else:
            calls[step] = tell_call(step, replies.get(step.requested_by), builder)
            drafts.append(calls[step])
    for streamed, call in calls.items():
        position = streamed.answered_after
        call.answered_after = None if position is None else drafts[position]
    _tell_results([each for each in run.strays if each.get("toolCallId") in own_ids], builder)
    _tell_usage(last.get("usage"), builder)
    _end(run, last, builder)


def _tell_usage(entries: Json, builder: TraceBuilder) -> None:
    """The last event has an entry for each model that the run used."""
    for entry in entries if isinstance(entries, list) else []:
        usage = Usage(
            input_tokens=int(entry.get("inputTokens") or 0),
            output_tokens=int(entry.get("outputTokens") or 0),
            cached_tokens=int(entry.get("cachedInputTokens") or 0),
        )
        if usage.total_tokens:
            builder.turn.spend(usage)
        builder.model = builder.model or optional_text(entry.get("model"))


def _tell_results(events: list[Json], builder: TraceBuilder) -> None:
    for event in events:
        builder.result(event.get("toolCallId"), event.get("content"), None)


def _end(run: AgentRun, last: Json, builder: TraceBuilder) -> None:
    turn = builder.turn
    said = (step.text for step in turn.steps if isinstance(step, ReplyDraft))
    turn.streamed = "\n\n".join(filter(None, said)) or None
    outcome = last.get("outcome") or "success"
    if not isinstance(outcome, dict):
        outcome = {"type": outcome}
    if last.get("type") == "RUN_ERROR":
        code = f" ({last['code']})" if names_filter(str(last.get("code"))) else ""
        turn.end("provider_error", error=f"{last.get('message')}{code}")
    elif last.get("type") != "RUN_FINISHED":
        turn.end("unfinished", error="the events end without RUN_FINISHED")
        turn.gap = "missing_end"
    elif outcome["type"] == "success":
        turn.end("finished", run.answer)
        left_to_caller = outcome.get("pendingToolCallIds") or []
        for call in turn.calls:
            is_offered = call.name in run.frontend_tools or call.call_id in left_to_caller
            call.frontend = is_offered and call.status == "incomplete"
    elif outcome["type"] == "cancelled":
        turn.end("aborted", error="its outcome is cancelled")
    else:
        turn.end("unfinished", error=f"its outcome is {outcome['type']}")
        held = [interrupt.get("toolCallId") for interrupt in outcome.get("interrupts") or []]
        for call in turn.calls:
            if call.status == "incomplete" and call.call_id in held:
                call.status = "pending"
