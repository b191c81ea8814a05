"""Divides the spans of an export into turns."""

from tui_eval.traces.otel_spans import Span


def split_into_turns(spans: list[Span]) -> list[list[Span]]:
    """The model and tool spans of each turn. A new trace or a new question starts a turn.

    Where a trace has nothing but an agent's span, that span is the turn.
    """
    with_steps = {span.trace for span in spans if span.kind}
    turns: list[list[Span]] = []
    last_chat: Span | None = None
    for span in spans:
        outer = span.enclosing_tool
        if span.kind is None:
            if span.trace not in with_steps and _answers_alone(span):
                turns.append([span])
                last_chat = None
            continue
        if span.kind == "tool" and outer and outer.tool_name == span.tool_name:
            # The framework, a tool's client and its server may each record the one call.
            outer.error = outer.error or span.error
            continue
        is_new = not turns or (turns[-1][-1].trace != span.trace and not _follows_up(span, last_chat))
        # A model that a tool calls is a sub-agent: it neither starts a turn nor gives the answer.
        is_own_chat = span.kind == "chat" and not outer
        if is_new and span.kind == "chat" and outer:
            continue
        if is_new or (is_own_chat and last_chat and _asks_anew(span, last_chat)):
            turns.append([])
            last_chat = None
        if is_own_chat:
            last_chat = span
        turns[-1].append(span)
    return turns


def _asks_anew(chat: Span, last_chat: Span) -> bool:
    """A model call that failed may not have recorded its messages."""
    if any(each.error and not each.inputs for each in (chat, last_chat)):
        return False
    return chat.questions != last_chat.questions


def _answers_alone(span: Span) -> bool:
    if not span.is_agent or any(agent.agent_answer for agent in span.enclosing_agents):
        return False
    return bool(span.agent_answer)


def _follows_up(span: Span, last_chat: Span | None) -> bool:
    """Without a root span, each step of a tool loop is a trace of its own."""
    waiting = [request for request in last_chat.requests if not request.hosted] if last_chat else []
    if span.kind == "tool":
        return not span.parent and any(request.name == span.tool_name for request in waiting)
    sent = span.results_sent
    return any(request.id in sent for request in waiting)
