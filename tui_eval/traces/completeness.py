"""Whether a live turn's spans are all there. Spans are exported as they end, so half a trace looks like a whole one."""

import re
from collections.abc import Collection, Sequence

from tui_eval.model.substitution import as_text
from tui_eval.model.values import json_or_text
from tui_eval.traces.otel_spans import Span

_NOT_WORDING = re.compile(r"\\[nrt]|[\W_]")


def is_whole(spans: Sequence[Span], our_span_ids: Collection[str]) -> bool:
    """Whether each trace has a root that has ended, and every other span has its parent."""
    present = {(span.trace, span.id) for span in spans}
    parents = {(span.trace, span.parent) for span in spans}
    rooted: set[str] = set()
    for span in spans:
        if (span.trace, span.parent) in present:
            continue
        if span.parent and span.parent.lower() not in our_span_ids:
            return False
        # A store that shows running spans gives them no end.
        if span.end <= span.start and (span.trace, span.id) in parents:
            return False
        rooted.add(span.trace)
    return rooted == {span.trace for span in spans}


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
