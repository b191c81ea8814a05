"""Whether a turn's spans are all there. Spans are exported as they end, so half a trace looks like a whole one."""

import re
from collections.abc import Collection, Sequence

from tui_eval.model.substitution import as_text
from tui_eval.model.values import json_or_text
from tui_eval.traces.otel_spans import Span

_NOT_WORDING = re.compile(r"\\[nrt]|[\W_]")


def broken_traces(spans: Sequence[Span]) -> set[str]:
    """The traces that lack a span or whose root has not ended. One parent may be absent if all the top spans share it."""
    parents = {(span.trace, span.parent) for span in spans}
    above: dict[str, set[str | None]] = {span.trace: set() for span in spans}
    running: set[str] = set()
    for span in _tops(spans):
        above[span.trace].add(span.parent)
        # A store that shows running spans gives them no end.
        if span.end <= span.start and (span.trace, span.id) in parents:
            running.add(span.trace)
    return running | {trace for trace, absent in above.items() if len(absent) != 1}


def traces_without_local_root(spans: Sequence[Span]) -> set[str]:
    """The traces whose absent parent was in the agent's own process, and may still have been running."""
    return {span.trace for span in _tops(spans) if span.has_local_parent}


def is_whole(spans: Sequence[Span], our_span_ids: Collection[str]) -> bool:
    """Whether a live turn's spans are all there. The only parent that may be absent is ours."""
    absent = {span.parent.lower() for span in _tops(spans) if span.parent}
    return absent.issubset(our_span_ids) and not broken_traces(spans)


def _tops(spans: Sequence[Span]) -> list[Span]:
    present = {(span.trace, span.id) for span in spans}
    return [span for span in spans if (span.trace, span.parent) not in present]


def answers_agree(captured: str | None, replied: str | None) -> bool:
    """A server may add to the model's answer, reformat it or take a field of it, and a span may cut it short."""
    if not captured or not replied:
        return True
    in_spans = _wording(captured)
    in_reply = _wording(replied)
    return in_spans in in_reply or in_reply in in_spans


def _wording(answer: str) -> str:
    """Its letters and digits, with JSON's escapes undone."""
    return _NOT_WORDING.sub("", as_text(json_or_text(answer))).casefold()
