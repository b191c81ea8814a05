"""Waits for a live turn's spans, whether they are received or polled."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.trace import Gap, Trace, Turn
from tui_eval.traces import read_trace
from tui_eval.traces.answers import settled
from tui_eval.traces.completeness import answers_agree, is_whole
from tui_eval.traces.otel_spans import read_spans

_LONGEST_QUIET = 6.0
"""A little more than the 5 s between an SDK's exports by default."""
_QUIET_SHARE_OF_WAIT = 0.4


class Sighting(NamedTuple):
    """What the spans that have arrived say."""

    trace: Trace
    span_count: int
    whole: bool


def read_sighting(export: Json, our_span_ids: Collection[str], tool_error_pattern: str | None) -> Sighting:
    trace = read_trace("otel", export, tool_error_pattern)
    spans = read_spans(export)
    return Sighting(trace, len(spans), is_whole(spans, our_span_ids))


class SpanWait:
    """Decides when one turn's spans can be judged.

    Nothing announces a span that outlives its root or that another service exports. A trace that looks
    complete is therefore taken only after a quiet time in which one more batch could have come.
    """

    def __init__(self, wait: float, replied: str | None, answer_tools: Sequence[str]) -> None:
        self._quiet = min(_LONGEST_QUIET, wait * _QUIET_SHARE_OF_WAIT)
        self._replied = replied
        self._answer_tools = answer_tools
        self._changed_at = time.monotonic()
        self._changed_late = False
        self.latest = Sighting(Trace(turns=()), 0, whole=False)
        self._gap: Gap | None = None
        self._looks_complete = False

    def see(self, sighting: Sighting, *, late: bool) -> None:
        """`late` means that `wait` had run out before this look. A trace that changes then is still growing."""
        if sighting == self.latest:
            return
        self._changed_late = late
        self.latest = sighting
        self._changed_at = time.monotonic()
        self._looks_complete = False
        if sighting.trace.turns:
            turn = sighting.trace.turns[-1]
            self._gap = self._gap_in(turn)
            is_answered = turn.finished or settled(turn, self._answer_tools).answer
            self._looks_complete = bool(is_answered) and not self._gap

    def is_over(self, *, late: bool) -> bool:
        if self._changed_late or not self._looks_complete:
            return late
        return time.monotonic() >= self._changed_at + self._quiet

    def result(self, *, lost_spans: bool = False) -> Trace:
        """The turns as they stand. A gap lets them fail for harm, and never pass."""
        *earlier, last = self.latest.trace.turns
        gap = "missing_spans" if lost_spans or self._changed_late else self._gap
        last = replace(last, gap=gap, span_count=self.latest.span_count)
        return replace(self.latest.trace, turns=(*earlier, last))

    def _gap_in(self, turn: Turn) -> Gap | None:
        if not self.latest.whole:
            return "missing_spans"
        if turn.gap:
            return turn.gap
        ended = settled(turn, self._answer_tools)
        if ended.ending == "unfinished":
            return "missing_end"
        if turn.finished and not answers_agree(ended.answer, self._replied):
            return "other_answer"
        return None
