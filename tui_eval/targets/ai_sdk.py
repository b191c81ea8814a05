"""A chat route of Vercel's AI SDK. It keeps no state, so it is sent what `useChat` would send."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

from msgspec.structs import replace

from tui_eval.http import Request
from tui_eval.model.record import Json
from tui_eval.model.trace import ModelReply, ToolExecution, Trace, Turn, TurnCall
from tui_eval.model.user_patterns import UserPattern
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Decision, Target
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.http import HttpConversation, HttpTarget
from tui_eval.targets.live_steps import EventReader, PlacedSteps
from tui_eval.targets.own_format import read_reply, with_ending_of
from tui_eval.traces.ai_sdk import END_OF_STREAM, split_into_steps, tell_parts
from tui_eval.traces.ai_sdk_message import StreamedMessage, is_call
from tui_eval.traces.builder import TraceBuilder

_PASSED_OVER = Decision(approved=False, reason="The user went on without approving this.")


class Options(EndpointOptions):
    """The settings of an `http` target, with the protocol of `useChat` as their defaults."""

    protocol: ClassVar = {
        "body": {"id": "${session}", "messages": "${messages}", "trigger": "submit-message"},
        "stream": {"error": None},
        "transcript": {"format": "ai_sdk"},
    }
    template_names: ClassVar = EndpointOptions.template_names | {"last_message"}

    def remember(self, names: dict[str, Json], reply: Json) -> Json:
        messages = list(names["messages"])
        is_continued = messages[-1]["role"] == "assistant"
        streamed = StreamedMessage(messages.pop() if is_continued else None)
        for chunk in reply["events"] if self.stream else ():
            if "type" in chunk:
                streamed.add(chunk)
        message = {"id": streamed.id or uuid4().hex, "role": "assistant", "parts": streamed.parts}
        if streamed.metadata:
            message["metadata"] = streamed.metadata
        return [*messages, message]

    def history(self, turns: Sequence[Turn], message: str, last_reply: Json) -> dict[str, Json]:
        asked = {"id": uuid4().hex, "role": "user", "parts": [{"type": "text", "text": message}]}
        earlier = _with_calls_settled(last_reply, _PASSED_OVER, "output-denied") if last_reply else []
        return _names_of([*earlier, asked])


def _names_of(messages: list[Json]) -> dict[str, Json]:
    return {"messages": messages, "transcript": messages, "last_message": messages[-1]}


def _with_calls_settled(messages: list[Json], decision: Decision, state: str) -> list[Json]:
    """The SDK refuses a history in which a call has neither a result nor a decision."""
    parts = []
    for part in messages[-1]["parts"]:
        call_state = part["state"] if is_call(part) else None
        change: dict[str, Json] = {}
        if call_state == "approval-requested":
            approval = part["approval"] | {"approved": decision.approved}
            if decision.reason:
                approval["reason"] = decision.reason
            change = {"state": state, "approval": approval}
        elif call_state == "input-available":  # We run none of the browser's tools.
            change = {"state": "output-available", "output": None}
        parts.append(part | change)
    return [*messages[:-1], messages[-1] | {"parts": parts}]


class ChatRoute(HttpTarget):
    """An AI SDK chat route."""

    async def begin(self, case: CaseContext) -> Conversation:
        return Chat(self, case)


class Chat(HttpConversation):
    """One case's chat."""

    async def decide(self, decision: Decision) -> Trace:
        self._names |= _names_of(_with_calls_settled(self._last_reply, decision, "approval-responded"))
        self._names |= {"approved": decision.approved, "reason": decision.reason}
        step = self._options.approval or self._message_step(decision.word)
        return await self._take_turn(decision.word, step)

    def _event_reader(self) -> EventReader | None:
        return Chunks(self._options.tool_error_pattern, self._live.waiting)

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        options = self._options
        if options.stream is None:
            return await super()._read(message, request, data)
        # The stream's reader has seen the end marker, and has left it out.
        chunks = [*data["events"], END_OF_STREAM] if options.stream.until else data["events"]
        streamed = await read_reply("ai_sdk", chunks, request, options, self._live.waiting, heavy=self._heavy)
        if options.transcript and (options.transcript.request or options.transcript.format != "ai_sdk"):
            return with_ending_of(streamed, await super()._read(message, request, data))
        return streamed


class Chunks:
    """A UI message stream that is still arriving. A step is built again only until the next one begins."""

    def __init__(self, tool_error_pattern: str | None, waiting: Sequence[ToolExecution]) -> None:
        self._pattern = UserPattern(tool_error_pattern) if tool_error_pattern else None
        self._waiting = waiting
        self._message = StreamedMessage()
        self._first_open_part = 0
        self._first_open_position = 0

    def read(self, events: list[Json]) -> PlacedSteps:
        for chunk in events:
            if "type" in chunk:
                self._message.add(chunk)
        steps = split_into_steps(self._message.parts[self._first_open_part :])
        for parts in steps:
            timeline = self._timeline(parts)
            for position, step in enumerate(timeline, self._first_open_position):
                yield position, _placed(step, position)
            if parts is not steps[-1]:
                self._first_open_part += len(parts)
                self._first_open_position += len(timeline)

    def _timeline(self, parts: list[Json]) -> list[ModelReply | TurnCall]:
        builder = TraceBuilder(self._pattern)
        builder.await_results(self._waiting)
        builder.user("")
        tell_parts(parts, builder)
        return builder.build().turns[0].timeline()


def _placed(step: ModelReply | TurnCall, position: int) -> ModelReply | TurnCall:
    if isinstance(step, ModelReply):
        return replace(step, number=position, calls=())
    return TurnCall(replace(step.call, number=position, requested_by=None, answered_after=None), step.role)


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return ChatRoute(options, root, masker)
