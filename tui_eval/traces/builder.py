"""What every reader shares: splitting into turns, and pairing results with calls."""

import math
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Ending, Identity, ToolExecution, ToolStatus, Trace, Turn, Usage
from tui_eval.model.values import json_or_text, shown

STOP_REASONS: dict[str, Ending] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "content_filter": "provider_error",
    "error": "provider_error",
    "abort": "aborted",
    "pause_turn": "unfinished",
}
"""The providers' words for a reply that is not a whole answer."""


class TraceError(Exception):
    """The data is not a transcript in the format it was said to be in."""


def _text_or_none(value: Json) -> str | None:
    """A trace with another type in a text field could be stored, but not read again."""
    return None if value is None else as_text(value)


def tool_name(name: Json) -> str:
    if not isinstance(name, str):
        raise TraceError("a tool call has no name")
    return name


@dataclass
class _Call:
    execution: ToolExecution
    asked_in: tuple[int, int]
    """The turn, and the model's reply within it."""
    nested: list[ToolExecution] = field(default_factory=list)


@dataclass
class TurnDraft:
    user: str
    answer: str | None = None
    ending: Ending = "unfinished"
    error: str | None = None
    calls: list[_Call] = field(default_factory=list)
    orphans: list[ToolExecution] = field(default_factory=list)
    abandoned: list[ToolExecution] = field(default_factory=list)
    calls_observed: bool = True
    model_calls: int = 0
    usage: Usage | None = None
    seconds: float | None = None

    def end(self, ending: Ending, answer: str | None = None, error: str | None = None) -> None:
        self.ending = ending
        self.answer = answer
        self.error = error

    def spend(self, usage: Usage) -> None:
        for amount in (usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cost or 0):
            if isinstance(amount, bool) or not 0 <= amount < 10**12:
                raise TraceError(f"{shown(amount)} cannot be a token count or a cost")
        self.usage = self.usage + usage if self.usage else usage

    def build(self) -> Turn:
        return Turn(
            user=as_text(self.user),
            answer=_text_or_none(self.answer),
            ending=self.ending,
            error=_text_or_none(self.error),
            tool_executions=tuple(each for call in self.calls for each in call.nested or [call.execution]),
            wrappers=tuple(call.execution for call in self.calls if call.nested),
            abandoned=tuple(self.abandoned),
            orphan_results=tuple(self.orphans),
            calls_observed=self.calls_observed,
            model_calls=self.model_calls or None,
            usage=self.usage,
            seconds=self.seconds if math.isfinite(self.seconds or 0) else None,
        )


class TraceBuilder:
    def __init__(self, error_pattern: re.Pattern[str] | None = None) -> None:
        self.turns: list[TurnDraft] = []
        self.contexts: list[Identity] = []
        self.conversation_id: str | None = None
        self.model: str | None = None
        self.tool_catalog_hash: str | None = None
        self._error_pattern = error_pattern
        self._by_id: dict[str, list[_Call]] = {}

    @property
    def turn(self) -> TurnDraft:
        """The current turn. A reply that leaves out the user's message starts one by itself."""
        if not self.turns:
            self.user("")
        return self.turns[-1]

    def user(self, text: str) -> None:
        self.turns.append(TurnDraft(text))

    def call(self, call_id: Json, name: str, arguments: Json, *, observed: bool = True) -> None:
        if isinstance(arguments, str):
            parsed = json_or_text(arguments) if arguments.strip() else {}
            arguments = parsed if isinstance(parsed, dict) else arguments
        turn = self.turn
        call = _Call(
            ToolExecution(
                call_id=str(call_id or ""),
                name=tool_name(name),
                status="incomplete",
                arguments=arguments,
                arguments_observed=observed,
            ),
            (len(self.turns), turn.model_calls),
        )
        turn.calls.append(call)
        self._by_id.setdefault(call.execution.call_id, []).append(call)

    def result(
        self,
        call_id: Json,
        content: Json,
        failed: bool | None,
        *,
        name: str | None = None,
        observed: bool = True,
        nested: list[ToolExecution] | None = None,
    ) -> None:
        """`failed` is None where the format has no error flag."""
        status = self._status(content, failed, observed)
        result = content_value(content)
        calls = self._by_id.get(str(call_id or ""), [])
        if not call_id:  # Local models' chat formats have none, and go by name or by order.
            calls = [call for call in self.turn.calls if name in (None, call.execution.name)]
        # Real transcripts reuse ids, so an id alone does not identify a call.
        if unanswered := [call for call in calls if call.execution.status == "incomplete"]:
            # The calls of one reply are answered in their order.
            waiting = next(call for call in unanswered if call.asked_in == unanswered[-1].asked_in)
            waiting.execution = replace(
                waiting.execution, status=status, result=result, result_observed=observed
            )
            waiting.nested = nested or []
        elif calls and any(call is calls[-1] for call in self.turn.calls):
            last = calls[-1]
            last.execution = replace(last.execution, extra_results=(*last.execution.extra_results, result))
        else:
            orphan = ToolExecution(
                call_id=str(call_id or ""), name=tool_name(name or ""), status=status, result=result
            )
            self.turn.orphans.append(orphan)

    def _status(self, content: Json, failed: bool | None, observed: bool) -> ToolStatus:
        if not failed and self._error_pattern and observed:
            failed = bool(self._error_pattern.search(text_of(content) or as_text(content)))
        return "unknown" if failed is None else "error" if failed else "success"

    def build(self) -> Trace:
        context = self.contexts[-1] if self.contexts else None
        return Trace(
            turns=tuple(turn.build() for turn in self.turns),
            caller_context=context,
            earlier_contexts=tuple(dict.fromkeys(each for each in self.contexts if each != context)),
            conversation_id=_text_or_none(self.conversation_id),
            model=_text_or_none(self.model),
            tool_catalog_hash=self.tool_catalog_hash,
        )


_TEXT_BLOCKS = ("text", "input_text", "output_text")


def _texts(content: Json) -> list[str]:
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [
        block["text"]
        for block in blocks
        if isinstance(block, dict)
        and block.get("type") in _TEXT_BLOCKS
        and isinstance(block.get("text"), str)
    ]


def text_of(content: Json) -> str:
    """The text of a string or of a list of content blocks."""
    return "".join(_texts(content))


def content_value(content: Json) -> Json:
    """A tool's result as data: its text parsed where that is JSON, and a list for several blocks."""
    parts = [json_or_text(text) for text in _texts(content)]
    return parts[0] if len(parts) == 1 else parts or content


def listed(data: Json, *keys: str) -> list[Json]:
    """A transcript's items, whether it is a bare list or an object that has one under a known key."""
    if isinstance(data, dict):
        data = next((data[key] for key in keys if isinstance(data.get(key), list)), [data])
    if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
        raise TraceError("not a transcript: expected a list of objects")
    return data


def allow_for_lone_message(data: Json, builder: TraceBuilder) -> None:
    """A model's last message shows nothing of the tools that ran before it."""
    if isinstance(data, dict) and data.get("role") == "assistant" and "messages" not in data:
        builder.turn.calls_observed = bool(builder.turn.calls)


def role_of(message: Json, *known: str) -> str:
    """Passing over a message with an unknown role would lose its calls or its answer."""
    if (role := message["role"]) not in (*known, "user", "assistant", "system", "developer"):
        raise TraceError(f"a message has the unknown role {shown(role)}; check it, and `format`")
    return str(role)


_CALL_SIGNS = {
    "tool_calls": "openai",
    "function_call": "openai",
    "tool_use": "anthropic",
    "toolCall": "pi",
    "toolCalls": "AG-UI",
    "tool-call": "AI SDK",
    "toolInvocations": "AI SDK",
}


def refuse_other_formats(message: Json, format: str) -> None:
    """Another format's calls would be missed, and "no tool was called" would pass."""
    content = message.get("content")
    blocks = [] if isinstance(content, str | None) else content
    in_parts = message.get("parts") and not content
    if in_parts or not all(isinstance(block, dict) and "type" in block for block in blocks):
        raise TraceError(f"a message has content that is not in the {format} format; check `format`")
    signs: list[Json] = [*filter(message.get, message), *(block["type"] for block in blocks)]
    if other := next((_CALL_SIGNS[sign] for sign in signs if _CALL_SIGNS.get(sign, format) != format), None):
        raise TraceError(f"its tool calls are in the {other} format; check `format`")
