"""Gets a turn's transcript: from the reply, from a store that is polled, or from spans that are sent to us."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

import anyio
from msgspec.structs import replace

from tui_eval.backoff import backoff
from tui_eval.cookies import Cookies
from tui_eval.http import HttpError, Request
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.substitution import placeholders
from tui_eval.model.text import counted
from tui_eval.model.trace import Trace, Turn
from tui_eval.offloading import HEAVY_BYTES, compute
from tui_eval.targets.endpoint import Endpoint, outline, require
from tui_eval.targets.endpoint_options import RequestTemplate, Transcript
from tui_eval.targets.live_steps import StepFeed
from tui_eval.targets.replies import with_reply
from tui_eval.targets.span_wait import Sighting, SpanWait, read_sighting
from tui_eval.targets.trace_context import TraceContext
from tui_eval.targets.turns import LiveTurns, as_one_turn
from tui_eval.traces import TraceError, read_trace
from tui_eval.traces.answers import settled

if TYPE_CHECKING:
    from tui_eval.targets.otlp_receiver import Inbox, Receiver

T = TypeVar("T")
_INBOX_CHECK_SECONDS = 0.05
_NAMES_OF_ONE_TURN = ("trace_id", "idempotency_key")


class Transcripts:
    """The source of one conversation's transcripts."""

    def __init__(
        self,
        target: Endpoint,
        receiver: "Receiver | None",
        live: LiveTurns,
        cookies: Cookies,
        fill_in: Callable[[RequestTemplate], Request],
        timeout: float,
    ) -> None:
        self._target = target
        self._options = target.options
        self._receiver = receiver
        self._live = live
        self._cookies = cookies
        self._fill_in = fill_in
        self._timeout = timeout
        self._turns_in_store = 0
        self._our_span_ids: set[str] = set()
        self._trace_id = ""
        self._inbox: Inbox | None = None

    @asynccontextmanager
    async def expecting(self, context: TraceContext) -> AsyncIterator[None]:
        """Surrounds the sending and the reading of a turn, because its spans may come before its reply."""
        self._trace_id = context.trace_id
        self._our_span_ids.add(context.span_id)
        if self._receiver is None:
            yield
            return
        async with self._receiver.expecting(context.trace_id) as self._inbox:
            yield

    async def read(self, message: str, request: Request, data: Json, feed: StepFeed, *, heavy: bool) -> Trace:
        """The transcript's part that follows `message`."""
        transcript = self._options.transcript
        unseen = Turn(user=message, calls_observed=False)
        if transcript is None:
            return Trace(turns=(unseen,))
        if transcript.format == "otel" and transcript.is_outside_reply:
            replied = await compute(partial(with_reply, unseen, self._options, request, data), heavy=heavy)
            spans = SpanWait(transcript.wait, replied.answer, self._options.answer_tools)
            if transcript.request:
                return await self._poll_spans(transcript, transcript.request, spans, feed)
            return await self._receive_spans(transcript, spans, feed)
        if transcript.request:
            return await self._poll_messages(transcript, transcript.request, feed)
        trace = await parse_transcript(transcript, self._read_trace(transcript), request, data, heavy=heavy)
        if not trace.turns:
            raise HttpError(
                "bad_reply", f"{request.title} has no {transcript.format} messages at `{transcript.path}`"
            )
        return replace(trace, turns=tuple(self._live.after(message, trace)))

    def _read_trace(self, transcript: Transcript) -> Callable[[Json], Trace]:
        pattern = self._options.tool_error_pattern
        return partial(read_trace, transcript.format, tool_error_pattern=pattern, waiting=self._live.waiting)

    def _read_sighting(self, export: Json) -> Sighting:
        return read_sighting(export, self._our_span_ids, self._options.tool_error_pattern)

    def _store(self, transcript: Transcript, step: RequestTemplate, read: Callable[[Json], T]) -> "_Store[T]":
        if any(name in _NAMES_OF_ONE_TURN for _, name in placeholders([step.url, step.headers, step.body])):
            self._turns_in_store = 0
        fill_in = partial(self._fill_in, step)
        return _Store(self._target, transcript, fill_in, self._cookies, self._timeout, read)

    def _new_in(self, trace: Trace) -> Trace:
        return replace(trace, turns=trace.turns[self._turns_in_store :])

    async def _poll_messages(self, transcript: Transcript, step: RequestTemplate, feed: StepFeed) -> Trace:
        """The store is a mirror: it may lack the turn, or show a failed try and not yet its retry."""
        store = self._store(transcript, step, self._read_trace(transcript))
        while True:
            trace = self._new_in(await store.ask() or Trace(turns=()))
            if trace.turns and self._has_ended(trace.turns[-1], store.late):
                self._turns_in_store += len(trace.turns)
                return trace
            _show(trace, feed)
            if store.late:
                raise _unavailable(transcript, store.problem or "the store does not have the whole turn")

    def _has_ended(self, turn: Turn, late: bool) -> bool:
        """Only a finished turn without gaps is taken at once. More of any other may still arrive."""
        if late:
            return settled(turn, self._options.answer_tools).ending != "unfinished"
        return turn.finished and not turn.gap

    async def _poll_spans(
        self, transcript: Transcript, step: RequestTemplate, spans: SpanWait, feed: StepFeed
    ) -> Trace:
        store = self._store(transcript, step, self._read_sighting)
        while not spans.is_over(late=store.late):
            late = store.late
            if sighting := await store.ask():
                spans.see(sighting._replace(trace=self._new_in(sighting.trace)), late=late)
                _show(spans.latest.trace, feed)
        if not spans.latest.trace.turns:
            problem = store.problem or "the store has no model or tool span of this turn"
            raise _unavailable(transcript, f"{problem} (trace {self._trace_id})")
        self._turns_in_store += len(spans.latest.trace.turns)
        return spans.result()

    async def _receive_spans(self, transcript: Transcript, spans: SpanWait, feed: StepFeed) -> Trace:
        inbox = self._inbox
        assert inbox is not None and self._receiver is not None
        deadline = time.monotonic() + transcript.wait
        arrivals_read = 0
        late = False
        while True:
            was_late = late
            late = time.monotonic() >= deadline
            if inbox.arrivals > arrivals_read:
                arrivals_read = inbox.arrivals
                spans.see(await self._read_inbox(inbox), late=was_late)
                _show(spans.latest.trace, feed)
            has_unread = inbox.arrivals > arrivals_read
            if spans.is_over(late=late) and (was_late or not has_unread):
                break
            await anyio.sleep(_INBOX_CHECK_SECONDS)
        if spans.latest.trace.turns:
            return spans.result(lost_spans=inbox.lost_spans or has_unread)
        problem = self._receiver.why_nothing_came()
        if count := spans.latest.span_count:
            problem = f"{counted(count, 'span')} arrived, but none of a model or a tool"
        raise _unavailable(transcript, f"{problem} (trace {self._trace_id})")

    async def _read_inbox(self, inbox: "Inbox") -> Sighting:
        read = partial(self._read_sighting, inbox.as_export())
        try:
            return await compute(read, heavy=inbox.size > HEAVY_BYTES)
        except TraceError as error:
            raise HttpError("bad_reply", f"the spans of trace {self._trace_id} are {error}") from None


class _Store(Generic[T]):
    """A transcript store, which is asked again and again for one turn."""

    def __init__(
        self,
        target: Endpoint,
        transcript: Transcript,
        fill_in: Callable[[], Request],
        cookies: Cookies,
        timeout: float,
        read: Callable[[Json], T],
    ) -> None:
        self._target = target
        self._transcript = transcript
        self._fill_in = fill_in
        self._cookies = cookies
        self._timeout = timeout
        self._read = read
        self._asked_at = time.monotonic()
        self._deadline = self._asked_at + transcript.wait
        self._tries = 0
        self.late = False
        self.problem: str | None = None
        """Why the last try gave nothing."""

    async def ask(self) -> T | None:
        if self._tries:
            await anyio.sleep(backoff(self._tries, first=0.02, longest=0.5))
        self._tries += 1
        self._asked_at = time.monotonic()
        self.problem = None
        found = None
        try:
            send = partial(self._target.transcript_limit.send, self._fetch)
            found = await self._target.authorised(send, self._cookies)
        except FaultError as error:
            if error.cause in ("auth_failed", "scenario_error"):
                raise
            self.problem = error.detail
        self.late = time.monotonic() >= self._deadline
        return found

    async def _fetch(self) -> T:
        # Time lost to a rate limit is not time that the store has had to answer in.
        now = time.monotonic()
        self._deadline += now - self._asked_at
        self._asked_at = now
        reply = await self._target.http.send(self._fill_in(), self._timeout, self._cookies)
        heavy = len(reply.text) > HEAVY_BYTES
        data = await compute(partial(self._target.unwrap, reply), heavy=heavy)
        return await parse_transcript(self._transcript, self._read, reply.request, data, heavy=heavy)


async def parse_transcript(
    transcript: Transcript, read: Callable[[Json], T], request: Request, data: Json, *, heavy: bool
) -> T:
    found = require(data, transcript.path, "transcript", request)
    try:
        return await compute(partial(read, found), heavy=heavy)
    except TraceError as error:
        where = f"{request.title} at `{transcript.path}`"
        fix = "`transcript.path` can also build the messages from a shape of your own"
        detail = f"{where}: {error}; the reply's keys are: {outline(data)}; {fix}"
        raise HttpError("bad_reply", detail) from None


def _show(trace: Trace, feed: StepFeed) -> None:
    if trace.turns:
        feed.show(as_one_turn(trace.turns, "", 0))


def _unavailable(transcript: Transcript, problem: str) -> FaultError:
    return FaultError("evidence_unavailable", f"after {transcript.wait:g}s, {problem}")
