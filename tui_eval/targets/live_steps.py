"""Hands over the steps of a running turn, so that they can be shown before it ends."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from msgspec.structs import replace

from tui_eval.model.paths import find_in_each
from tui_eval.model.record import Json
from tui_eval.model.trace import LiveStep, ModelReply, Trace, Turn, TurnCall
from tui_eval.model.user_patterns import UserPattern
from tui_eval.targets.turns import as_one_turn
from tui_eval.traces import MALFORMED
from tui_eval.traces.ag_ui import tell_call, tell_reply
from tui_eval.traces.ag_ui_run import AgentRun, StreamedReply
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import TraceError

_BATCH_SECONDS = 0.1
PlacedSteps = Iterable[tuple[int, ModelReply | TurnCall]]
"""Steps, each with its position in the turn."""


class EventReader(Protocol):
    """A reader of a stream that is still arriving."""

    def read(self, events: list[Json]) -> PlacedSteps:
        """Take in the next events, and return the steps that they began or changed."""
        ...


class StepFeed:
    """The steps of one turn on their way to a listener, which hears only of those that changed."""

    def __init__(self, on_step: Callable[[LiveStep], None] | None, turn_index: int) -> None:
        self._on_step = on_step
        self._turn_index = turn_index
        self._shown: dict[int, ModelReply | TurnCall] = {}
        self._unread: list[Json] = []
        self._timer: asyncio.TimerHandle | None = None

    def show(self, turn: Turn) -> None:
        if self._on_step:
            self._hand_over(enumerate(turn.timeline()))

    @contextmanager
    def following(self, reader: EventReader | None) -> Iterator[Callable[[Json], None] | None]:
        """Give a listener for a stream's events. They are read in batches, so each costs only an append."""
        if reader is None or self._on_step is None:
            yield None
            return

        def on_event(event: Json) -> None:
            self._unread.append(event)
            if self._timer is None:
                self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._read_batch, reader)

        try:
            yield on_event
        finally:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self._unread = []

    def _read_batch(self, reader: EventReader) -> None:
        events = self._unread
        self._unread = []
        try:
            steps = list(reader.read(events))
        except (TraceError, *MALFORMED):
            # The spent timer stays, so no more is shown. Reading the whole reply reports the fault.
            return
        self._timer = None
        self._hand_over(steps)

    def _hand_over(self, steps: PlacedSteps) -> None:
        for position, step in steps:
            if self._on_step and self._shown.get(position) != step:
                self._shown[position] = step
                self._on_step(LiveStep(self._turn_index, position, step))


class TextEvents:
    """A stream whose events are pieces of text. Until it ends, they are shown as one reply's narration."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._text = ""

    def read(self, events: list[Json]) -> PlacedSteps:
        pieces = find_in_each(self._path, events)
        self._text += "".join(piece for piece in pieces if isinstance(piece, str))
        if self._text:
            yield 0, ModelReply(number=0, narration=self._text)


class WholeEvents:
    """A stream with an event for each whole step. Those are few, so all are read again for each batch."""

    def __init__(self, read: Callable[[list[Json]], Trace]) -> None:
        self._read = read
        self._events: list[Json] = []

    def read(self, events: list[Json]) -> PlacedSteps:
        self._events += events
        turns = self._read(self._events).turns
        return enumerate(as_one_turn(turns, "", 0).timeline()) if turns else ()


class AgUiEvents:
    """An AG-UI stream. Only the steps that changed are built again, each by itself."""

    def __init__(self, tool_error_pattern: str | None) -> None:
        self._pattern = UserPattern(tool_error_pattern) if tool_error_pattern else None
        self._run = AgentRun()

    def read(self, events: list[Json]) -> PlacedSteps:
        for event in events:
            self._run.add(event)
        changed = sorted(self._run.changed)
        self._run.changed.clear()
        for position in changed:
            streamed = self._run.steps[position]
            builder = TraceBuilder(self._pattern)
            if isinstance(streamed, StreamedReply):
                yield position, replace(tell_reply(streamed, builder).build(), number=position)
            else:
                call = tell_call(streamed, None, builder)
                call.number = position
                call.answered_after = None
                yield position, TurnCall(call.build(), call.final_role)
