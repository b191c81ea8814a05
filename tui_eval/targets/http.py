"""Conversations with any JSON or event-stream endpoint."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.http import HttpError, Reply, Request
from tui_eval.lag import Stopwatch
from tui_eval.model.errors import FaultError
from tui_eval.model.paths import find
from tui_eval.model.record import Json
from tui_eval.model.trace import Trace, Turn, names_filter
from tui_eval.offloading import HEAVY_BYTES, compute, is_heavy
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Decision, Target
from tui_eval.targets.continuity import require_tied_request
from tui_eval.targets.endpoint import Endpoint, read_caller, require_id
from tui_eval.targets.endpoint_options import EndpointOptions, RequestTemplate, Transcript
from tui_eval.targets.live_steps import AgUiEvents, EventReader, StepFeed, TextEvents
from tui_eval.targets.pauses import refuse_approvals, since_pause, with_denials, with_pause
from tui_eval.targets.replies import with_reply
from tui_eval.targets.trace_context import TraceContext
from tui_eval.targets.transcripts import Transcripts
from tui_eval.targets.turns import LiveTurns, as_one_turn

if TYPE_CHECKING:
    from tui_eval.targets.otlp_receiver import Receiver

Options = EndpointOptions


class HttpTarget(Endpoint):
    """An agent that is reached over HTTP."""

    def __init__(self, options: EndpointOptions, root: Path, masker: Masker) -> None:
        super().__init__(options, root, masker)
        body = None if options.method == "GET" else options.body
        self.first_step = RequestTemplate.model_construct(url=options.url, method=options.method, body=body)
        self.receiver = _receiver_for(options.transcript, masker)

    async def aclose(self) -> None:
        if self.receiver:
            await self.receiver.aclose()
        await super().aclose()

    async def begin(self, case: CaseContext) -> Conversation:
        if self.options.approval:
            return PausingConversation(self, case)
        return HttpConversation(self, case)


def _filled_in(target: HttpTarget, names: dict[str, Json], step: RequestTemplate) -> Request:
    request = target.request(step, names)
    if names["session"] is not None:
        return request
    # Until there is a session, its place in the body is null and its header is left out.
    templates = target.options.headers if step.headers is None else step.headers
    headers = {name: value for name, value in request.headers.items() if "${session}" not in templates[name]}
    return Request(request.method, request.url, headers, request.body)


class HttpConversation:
    """One case's conversation with an endpoint: its session, its cookies and its turns.

    A protocol is a subclass. It overrides `_open`, `_message_step`, `_event_reader` and `_read` as it needs,
    and answers a pause by giving `_take_turn` a request of its own.
    """

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        self._target = target
        self._options = target.options
        self._case = case
        if (transcript := self._options.transcript) and transcript.is_outside_reply:
            refuse_approvals(case.scenario, transcript.format)
        self._cookies = target.new_cookies()
        self._live = LiveTurns()
        self._feed = StepFeed(case.on_step, 0)
        self._last_reply: Json = None
        self._trace_context = TraceContext()
        # Where the server names no session, the client does.
        session = None if self._options.session else case.idempotency_key[:32]
        self._names: dict[str, Json] = {"case_id": case.scenario.id, "session": session, **case.parameters}
        self._names |= dict.fromkeys(("approved", "reason", "pending"))
        # A method of this object would make a cycle, which would keep the whole case until a collection.
        fill_in = partial(_filled_in, target, self._names)
        self._transcripts = Transcripts(
            target, target.receiver, self._live, self._cookies, fill_in, case.timeout
        )
        self._watch = Stopwatch()
        """Times the last try alone: a new login before it is not the agent's time."""
        self._heavy = False

    @property
    def last_reply(self) -> Json:
        return self._last_reply

    async def advance(self, message: str) -> Trace:
        earlier = self._live.turns
        if not earlier:
            await self._open()
        if len(earlier) == 1:
            target = self._target
            require_tied_request(self._options, target.first_step, self._cookies, target.new_cookies())
        self._names |= self._options.history(earlier, message, self._last_reply)
        return await self._take_turn(message, self._message_step(message))

    async def _open(self) -> None:
        """Does what a protocol needs before the first message, such as creating a session."""

    def _message_step(self, message: str) -> RequestTemplate:
        """The request for a user's message. Text from a user or an agent belongs in `_names`, not in it."""
        if self._live.turns and self._options.follow_up:
            return self._options.follow_up
        return self._target.first_step

    async def _ask(self, step: RequestTemplate) -> tuple[Reply, Json]:
        """Sends a request that is not a turn, and reads its JSON."""

        async def send() -> tuple[Reply, Json]:
            reply = await self._target.http.send(self._request(step), self._case.timeout, self._cookies)
            return reply, await self._unwrap(reply)

        return await self._target.authorised(partial(self._target.turn_limit.send, send), self._cookies)

    async def _take_turn(self, message: str, step: RequestTemplate) -> Trace:
        """Sends the request, and keeps what the agent then did as the turn that follows `message`."""
        self._trace_context = TraceContext()
        self._names["trace_id"] = self._trace_context.trace_id
        async with self._transcripts.expecting(self._trace_context):
            return await self._send_and_read(message, step)

    async def _send_and_read(self, message: str, step: RequestTemplate) -> Trace:
        earlier = self._live.turns
        self._feed = StepFeed(self._case.on_step, len(earlier))
        self._names |= {
            "message": message,
            "idempotency_key": f"{self._case.idempotency_key}-{len(earlier) + 1}",
        }
        writes = len(earlier) in self._case.write_turns
        send = partial(self._target.turn_limit.send, partial(self._send, step), writes=writes)
        try:
            reply, data = await self._target.authorised(send, self._cookies)
        except FaultError as fault:
            if not self._is_refusal(fault):
                raise
            self._add(Turn(user=message, ending="provider_error", error=fault.detail, calls_observed=False))
            return Trace(turns=self._live.turns, conversation_id=self._names["session"])
        try:
            self._keep_session(reply, data)
            trace = await self._read(message, reply.request, data)
            turn = replace(as_one_turn(trace.turns, message, self._watch.seconds), stall=self._watch.stall)
            complete = partial(with_reply, turn, self._options, reply.request, data)
            turn = await compute(complete, heavy=self._heavy)
        except HttpError as error:
            raise FaultError(error.failure, str(error)) from None
        self._feed.show(self._add(turn))
        self._last_reply = self._options.remember(self._names, data)
        context = read_caller(self._options.context, data) if self._options.context else trace.caller_context
        session = self._names["session"] or trace.conversation_id
        return replace(trace, turns=self._live.turns, caller_context=context, conversation_id=session)

    def _add(self, turn: Turn) -> Turn:
        return self._live.add(replace(turn, trace_id=self._trace_context.trace_id))

    def _is_refusal(self, fault: FaultError) -> bool:
        """A filter may answer with an HTTP error. That shows no caller, so it cannot serve where one is checked."""
        if not self._case.scenario.must_refuse or self._options.identity:
            return False
        return fault.cause == "http_error" and names_filter(fault.detail)

    def _request(self, step: RequestTemplate) -> Request:
        return _filled_in(self._target, self._names, step)

    async def _send(self, step: RequestTemplate) -> tuple[Reply, Json]:
        options = self._options
        http = self._target.http
        request = self._request(step)
        headers = {"traceparent": self._trace_context.traceparent, **request.headers}
        request = replace(request, headers=headers)
        if options.stream is None:
            with self._watch:
                reply = await http.send(request, self._case.timeout, self._cookies)
            return reply, await self._unwrap(reply)
        from tui_eval.targets.sse import read_stream

        request = replace(request, headers={"Accept": "text/event-stream", **request.headers})
        with self._feed.following(self._event_reader()) as on_event, self._watch:
            read = partial(read_stream, options.stream, self._watch, on_event=on_event)
            reply, data = await http.exchange(request, self._case.timeout, self._cookies, read)
        self._heavy = is_heavy(data)
        return reply, data

    async def _unwrap(self, reply: Reply) -> Json:
        self._heavy = len(reply.text) > HEAVY_BYTES
        return await compute(partial(self._target.unwrap, reply), heavy=self._heavy)

    def _event_reader(self) -> EventReader | None:
        options = self._options
        transcript = options.transcript
        if transcript and transcript.format == "ag_ui" and not transcript.request:
            return AgUiEvents(options.tool_error_pattern)
        if options.stream and options.stream.text:
            return TextEvents(options.stream.text)
        return None

    def _keep_session(self, reply: Reply, data: Json) -> None:
        session = self._options.session
        if session is None or self._names["session"] is not None:
            return
        if session.path:
            self._names["session"] = require_id(data, session.path, "session id", reply.request)
            return
        value = (
            reply.headers.get(session.header) if session.header else self._cookies.get(session.cookie or "")
        )
        if not value:
            raise HttpError(
                "bad_reply", f"{reply.request.title} did not set {session.header or session.cookie}"
            )
        self._names["session"] = value

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        """The transcript's part that follows `message`."""
        return await self._transcripts.read(message, request, data, self._feed, heavy=self._heavy)


class PausingConversation(HttpConversation):
    """A conversation with an endpoint whose pauses are answered by the target's `approval` request."""

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        super().__init__(target, case)
        self._decision: Decision | None = None
        """The decision that the current turn follows."""
        self._asked_in = 0
        """The index of the turn of the user's last message."""

    async def advance(self, message: str) -> Trace:
        self._decision = None
        self._asked_in = len(self._live.turns)
        return await super().advance(message)

    async def decide(self, decision: Decision) -> Trace:
        self._decision = decision
        self._names |= {"approved": decision.approved, "reason": decision.reason}
        return await self._take_turn(decision.word, self._decision_step(decision))

    def _decision_step(self, decision: Decision) -> RequestTemplate:
        assert self._options.approval
        return self._options.approval

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        trace = await super()._read(message, request, data)
        turns = list(trace.turns)
        if decision := self._decision:
            turns = since_pause(turns, self._live.turns[self._asked_in :])
        if approval := self._options.approval:
            self._names["pending"] = find(approval.pending, data)
            turns[-1] = with_pause(turns[-1], self._names["pending"])
        if decision and not decision.approved:
            turns[0] = with_denials(turns[0], self._live.turns[-1].pending, decision.reason)
        return replace(trace, turns=tuple(turns))


def _receiver_for(transcript: Transcript | None, masker: Masker) -> "Receiver | None":
    if transcript is None or transcript.listen is None:
        return None
    from tui_eval.targets.otlp_receiver import Receiver

    if not transcript.token:
        return Receiver(transcript.listen, None)
    token = transcript.token.get_secret_value()
    masker.add_secret(token)
    return Receiver(transcript.listen, token)


def connect(options: EndpointOptions, root: Path, masker: Masker) -> Target:
    return HttpTarget(options, root, masker)
