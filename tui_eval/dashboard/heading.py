"""The lines that head an open case: its name, outcome and blame, and then its root cause."""

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.lines import Line, Piece, clip, joined, line, spread, wrap
from tui_eval.dashboard.panes.cases import blamed
from tui_eval.model.causes import CAUSES
from tui_eval.model.result import Finding

_MOST_LINES = 3
_MOST_CHARACTERS = 1_000


def heading(case: CaseView, verdict: str, width: int) -> list[Line]:
    row = case.detail.row
    found = case.finding
    working: Piece = ""
    if row.progress and case.run.live:
        working = (f"{symbols.spinner()} {row.progress.note or 'running'}", "accent")
    name = clip((row.info.id, "bold"), width // 2)
    run = (f"run {symbols.badge(verdict)[0]}", "muted")
    if found is None:
        return [spread(joined([working or symbols.state_of(row, case.run.live), name], "  "), run, width)]
    blame = blamed(found) if found.blame else ""
    parts = [symbols.pill(found.outcome), name, blame, symbols.remark_tags(row.standing), working]
    cause = _cause(found, width)
    if len(cause) > _MOST_LINES:
        cause[_MOST_LINES - 1 :] = [spread(cause[_MOST_LINES - 1], ("… more in Summary", "muted"), width)]
    return [spread(joined(parts, "  "), run, width), *cause]


def says(case: CaseView, text: str, width: int) -> bool:
    """Whether the heading has all of this text, so that a tab need not say it again."""
    found = case.finding
    if found is None or text != found.reason or len(text) > _MOST_CHARACTERS:
        return False
    return len(_cause(found, width)) <= _MOST_LINES


def _cause(found: Finding, width: int) -> list[Line]:
    reason = " ".join(found.reason[:_MOST_CHARACTERS].split())
    label: Piece = ""
    if found.causes:
        label = (CAUSES[found.causes[0]].label, f"{symbols.colour(found.outcome)} bold")
    words = joined([label, line(reason)], ": ")
    return wrap(words, width) if words else []
