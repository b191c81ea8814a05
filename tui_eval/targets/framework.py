"""What the targets share whose framework keeps the conversation on its own server."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from tui_eval.http import HttpError, Request
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.settings import Pattern
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolExecution, Trace, Turn
from tui_eval.model.user_patterns import UserPattern
from tui_eval.targets.base import CaseContext, Decision
from tui_eval.targets.endpoint import require_id
from tui_eval.targets.endpoint_options import EndpointOptions, RequestTemplate, Transcript
from tui_eval.targets.http import HttpConversation, HttpTarget
from tui_eval.targets.live_steps import EventReader, WholeEvents
from tui_eval.targets.own_format import with_ending_of
from tui_eval.targets.pauses import deny_where
from tui_eval.targets.transcripts import parse_transcript
from tui_eval.traces import Format, read_trace


class FrameworkOptions(EndpointOptions):
    """The settings of a framework's server. `url` is its address, and `body` adds to the protocol's."""

    body: dict[str, Json] = {}
    remembers: bool = True
    rejected_result: Pattern | None = None
    """What a tool that asks for approval by itself returns when it was rejected and did nothing."""

    def step(self, path: str, body: Json, method: str | None = None) -> RequestTemplate:
        address, mark, query = self.url.partition("?")
        url = f"{address.rstrip('/')}{path}{mark}{query}"
        return RequestTemplate.model_construct(url=url, method=method, body=body)


class FrameworkConversation(HttpConversation, ABC):
    """A conversation in a session of its own, in which a pause for approval can be answered."""

    format: ClassVar[Format]
    _options: FrameworkOptions

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        super().__init__(target, case)
        self._rejection: Decision | None = None
        """Set while the turn that follows a rejection is taken."""
        self._waiting: list[ToolExecution] = []
        """The calls that a pause holds up. A sub-agent's caller may wait through several pauses."""
        self._asked_by_itself: Collection[str] = ()
        """The ids of the pending calls for which the agent's own code asked, and not the framework."""

    @abstractmethod
    def _decision_step(self, decision: Decision) -> RequestTemplate: ...

    @abstractmethod
    def _new_part(self, reply: Json) -> Json:
        """What a whole or partial reply adds to the conversation, for the format's reader."""

    @abstractmethod
    def _keep(self, new_part: Json, turn: Turn) -> None:
        """Note what the next request needs to know of this turn."""

    async def decide(self, decision: Decision) -> Trace:
        self._names |= {"approved": decision.approved, "reason": decision.reason}
        step = self._options.approval or self._decision_step(decision)
        self._rejection = None if decision.approved else decision
        try:
            return await self._take_turn(decision.word, step)
        finally:
            self._rejection = None

    async def _create_session(self, step: RequestTemplate, id_path: str) -> None:
        if self._options.session:
            return
        self._names["session"] = None
        reply, data = await self._ask(step)
        try:
            self._names["session"] = require_id(data, id_path, "session id", reply.request)
        except HttpError as error:
            raise FaultError(error.failure, str(error)) from None

    def _trace_of(self, new_part: Json) -> Trace:
        return read_trace(self.format, new_part, self._options.tool_error_pattern, self._waiting)

    def _event_reader(self) -> EventReader | None:
        return WholeEvents(lambda events: self._trace_of(self._new_part(events)))

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        transcript = self._options.transcript
        read = partial(self._read_turns, request)
        if transcript and transcript.format == "otel" and transcript.is_outside_reply:
            # By default spans have no content, so the answer is taken from the reply.
            own = Transcript(format=self.format)
            replied = await parse_transcript(own, read, request, data, heavy=self._heavy)
            return with_ending_of(replied, await super()._read(message, request, data))
        if transcript is None or transcript.format != self.format or transcript.request:
            return await super()._read(message, request, data)
        return await parse_transcript(transcript, read, request, data, heavy=self._heavy)

    def _read_turns(self, request: Request, reply: Json) -> Trace:
        new_part = self._new_part(reply)
        trace = self._trace_of(new_part)
        if not trace.turns:
            raise HttpError("bad_reply", f"{request.title} has no new messages in the {self.format} format")
        first, *later = trace.turns
        if self._rejection:
            rejected = [call for call in self._waiting if call.status == "pending"]
            first = deny_where(first, rejected, partial(self._did_nothing, rejection=self._rejection))
        turns = (first, *later)
        self._keep(new_part, turns[-1])
        mentioned = {call.call_id for turn in turns for call, _ in turn.every_call()}
        self._waiting = [
            *(call for call in self._waiting if call.status != "pending" and call.call_id not in mentioned),
            *(call for call in turns[-1].not_run if call.status != "denied"),
        ]
        return replace(trace, turns=turns)

    def _did_nothing(self, call: ToolExecution, rejection: Decision) -> bool:
        # LangChain's middleware has given the reason alone as the call's error.
        if call.status == "error" and call.result == rejection.reason:
            return True
        if call.call_id not in self._asked_by_itself:
            return False
        if self._options.rejected_result is None:
            raise FaultError(
                "scenario_error",
                f"{call.name} asks for approval by itself, so only its result shows whether it acted after "
                "the rejection; set the target's `rejected_result` to what it returns when it does nothing",
            )
        return UserPattern(self._options.rejected_result).search(as_text(call.result))


def not_paused() -> FaultError:
    return FaultError("scenario_error", "the agent is not waiting for an approval, so none can be given")
