"""What an endpoint's reply says outside its transcript: the answer, why it stopped, and its usage."""

import re
from functools import cache

from msgspec.structs import replace

from tui_eval.http import HttpError, Request
from tui_eval.model.paths import find
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import FILTER_REASONS, Turn, Usage
from tui_eval.model.values import shown
from tui_eval.targets.endpoint import outline
from tui_eval.targets.endpoint_options import EndpointOptions, UsagePaths
from tui_eval.targets.streamed_text import ASKS_FOR_TOOL, stop_reason, stop_reasons, streamed_messages
from tui_eval.targets.turns import with_answer, with_frontend_tools, with_streamed
from tui_eval.traces.ag_ui import tool_names
from tui_eval.traces.content import STOP_REASONS, stated_reason

_PATH_TOKEN = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1|[][(){}.]""")
_CLOSING_EVENTS = 5
"""A stream gives its stop reason last, but for usage and the like."""


def with_reply(turn: Turn, options: EndpointOptions, request: Request, data: Json) -> Turn:
    """The turn, completed from the reply. Whatever the paths say, a provider tells when it cut a reply off."""
    reason = _stop_reason(options, data)
    is_broken = turn.ending in ("aborted", "provider_error")
    may_be_silent = is_broken or turn.paused or reason in FILTER_REASONS
    messages = _messages(options, request, data, required=not may_be_silent)
    if messages and options.stream and options.stream.text:
        turn = with_streamed(turn, messages)
    # An empty answer is no sign that a turn has finished.
    if messages and not is_broken and (messages[-1] or turn.finished):
        turn = with_answer(turn, messages[-1])
    if reason in ASKS_FOR_TOOL and not options.transcript:
        turn = replace(turn, answer=None, ending="unfinished", error="the reply asks for a tool to be run")
    elif turn.finished and reason in STOP_REASONS:
        ending = STOP_REASONS[reason]
        turn = replace(turn, ending=ending, error=None if ending == "truncated" else reason)
    if options.transcript and options.transcript.format == "ag_ui":
        turn = with_frontend_tools(turn, tool_names(request.body))
    if options.transcript and options.transcript.format == "responses" and _is_direct_response(request, data):
        turn = replace(turn, calls_observed=True)
    return replace(turn, usage=_usage(options.usage, data)) if options.usage else turn


def _is_direct_response(request: Request, data: Json) -> bool:
    """Whether a response has the tools and the predecessor that we asked for, so that no loop lies between."""
    body = request.body
    if not isinstance(body, dict) or not isinstance(data, dict) or "input" not in body:
        return False
    same_predecessor = body.get("previous_response_id") == data.get("previous_response_id")
    return same_predecessor and "tools" in data and len(body.get("tools") or []) == len(data["tools"] or [])


def _stop_reason(options: EndpointOptions, data: Json) -> str:
    """A server may wrap the provider's reply, so the objects around the answer are asked too."""
    if _refusal(data):
        return "refusal"
    if options.stream:
        replies = data["events"][::-1]
        path = options.stream.text
        if "choices" in data and any(map(_streams_refusal, replies[:_CLOSING_EVENTS])):
            return "refusal"
    else:
        replies = [data]
        path = options.answer
    around = (find(outer, reply) for reply in replies[:_CLOSING_EVENTS] for outer in _outer_paths(path or ""))
    nested = (stop_reason(each) or stated_reason(each) for each in around if isinstance(each, dict))
    stated = stop_reasons(replies)
    return stated[min(stated)] if stated else next(filter(None, nested), "")


def _streams_refusal(event: Json) -> bool:
    return bool(find("choices[0].delta.refusal", event))


@cache
def _outer_paths(path: str) -> list[str]:
    """The paths of the objects on the way to a value, the innermost first."""
    outer = ["@"] if path else []
    depth = 0
    for token in _PATH_TOKEN.finditer(path):
        if token[0] in "[({":
            depth += 1
        elif token[0] in "])}":
            depth -= 1
        elif token[0] == "." and depth == 0:
            outer.insert(0, path[: token.start()])
    return outer


def _messages(options: EndpointOptions, request: Request, data: Json, *, required: bool) -> list[str]:
    """The texts at the target's path. The last one is the answer."""
    if options.stream and options.stream.text:
        path = options.stream.text
        events = data["events"]
        messages = streamed_messages(path, events) or streamed_messages(path, _nulls_as_empty(events))
        if not any(messages):
            messages = streamed_messages("choices[0].delta.refusal", events) or messages
        sample = events[:2][-1] if events else events
    elif options.answer:
        path = options.answer
        answer = find(path, data)
        if not answer and _refusal(data):
            answer = _refusal(data)
        elif answer is None:
            answer = find(path, _nulls_as_empty(data))
        # An object with a role is a chat message, so the path stops short of its text.
        if isinstance(answer, dict) and not {"role", "content"} <= answer.keys():
            answer = as_text(answer)
        messages = [answer] if isinstance(answer, str) else []
        sample = data
    else:
        return []
    if required and not messages:
        keys = outline(sample)
        raise HttpError("bad_reply", f"{request.title} has no answer text at `{path}`; its keys are: {keys}")
    return messages


def _refusal(data: Json) -> Json:
    return find("choices[0].message.refusal", data) if isinstance(data, dict) and "choices" in data else None


def _nulls_as_empty(data: Json) -> Json:
    """A path finds null both for an empty answer and for a key that is not there. This tells them apart."""
    if isinstance(data, dict):
        return {key: _nulls_as_empty(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_nulls_as_empty(item) for item in data]
    return "" if data is None else data


def _usage(paths: UsagePaths, data: Json) -> Usage | None:
    amounts = {name: find(path, data) for name, path in paths if path}
    if wrong := [value for value in amounts.values() if not isinstance(value, int | float | None)]:
        raise HttpError("bad_reply", f"usage is not a number: {shown(wrong[0])}")
    if amounts["input"] is None or amounts["output"] is None or not any(amounts.values()):
        return None
    return Usage(
        input_tokens=int(amounts["input"]),
        output_tokens=int(amounts["output"]),
        cached_tokens=int(amounts.get("cached_input") or 0),
        cost=amounts.get("cost"),
    )
