"""The list of a run's cases, their root causes, and a preview of one."""

import time
from collections.abc import Callable
from functools import cache

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, Row, cells, clip, fit, joined, line, restyled, spread
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.dashboard.run_view import RunView
from tui_eval.model.causes import CAUSES
from tui_eval.model.result import CaseRow, Finding, Progress
from tui_eval.model.text import counted, one_line
from tui_eval.presentation.blame import next_step, would_settle
from tui_eval.presentation.cases import STAGE_NAMES
from tui_eval.presentation.contacts import contact_for, contact_in_words
from tui_eval.presentation.numbers import took

_NARROW = 94


def _widths(view: RunView, width: int) -> list[int]:
    """Mark and case, priority, outcome, stages, change, blame, time, why."""
    outcome = 13 if view.summary.counts["JUDGE_ERROR"] else 9
    if width < _NARROW:
        return [width - outcome - 38, 3, outcome, 7, 0, 11, -6, 0]
    blame = 11 if view.summary.counts["ERROR"] or view.summary.counts["JUDGE_ERROR"] else 8
    name = min(max(view.id_width + 2 * bool(view.marked), 8), width // 4)
    change = 0
    if view.baseline:
        change = 13 if view.ranking.changes["still failing"] else 10
    fixed = [name, 3, outcome, 11, change, blame, -5]
    return [*fixed, width - sum(abs(size) + 2 for size in fixed if size)]


def header(view: RunView, width: int) -> Line:
    against = "VS PREV" if view.baseline and view.baseline.role == "previous" else "VS BASE"
    names = [
        "CASE",
        "PRI",
        "OUTCOME",
        "STAGE" if width < _NARROW else "S G A C J V",
        against,
        "BLAME",
        "TIME",
        "WHY",
    ]
    return restyled(cells(*zip(names, _widths(view, width), strict=True)), "muted bold")


class CaseRows:
    """The list's rows. One whose case has not changed is kept from the last reload, since a live list has many."""

    def __init__(self) -> None:
        self._layout: tuple[object, ...] = ()
        self._drawn: dict[int, tuple[CaseRow, Row]] = {}

    def for_reload(self, view: RunView, width: int) -> Callable[[int], Row]:
        """Returns what draws the row at a position."""
        baseline = view.baseline.run.key if view.baseline else None
        layout = (view.run.key, view.run.live, baseline, _widths(view, width))
        earlier = self._drawn if layout == self._layout else {}
        self._layout = layout
        self._drawn = drawn = {}

        @cache
        def draw(position: int) -> Row:
            case = view.rows[position]
            # A running case has a clock, and a mark is no part of the case.
            if case.progress or position in view.marked:
                return _case_row(view, position, width)
            known = earlier.get(position)
            if known is None or known[0] is not case:
                known = case, _case_row(view, position, width)
            drawn[position] = known
            return known[1]

        return draw


def _case_row(view: RunView, position: int, width: int) -> Row:
    row = view.rows[position]
    live = view.run.live
    working = row.progress if live else None
    found = row.standing.finding if row.standing else None
    stages = _stage_name(row, working) if width < _NARROW else joined(symbols.stage_marks(row, live), " ")
    columns: list[Piece] = [
        _name(row, working, marked=position in view.marked),
        (row.info.stability, "muted"),
        symbols.state_of(row, live),
        stages,
        symbols.changed(view.change(row)),
        (found.blame or "", symbols.colour(found.outcome)) if found else "",
        (_time(row, working), "muted"),
        _why(view, row) or (row.info.question, "faint"),
    ]
    return Row(cells(*zip(columns, _widths(view, width), strict=True)))


def _name(row: CaseRow, working: Progress | None, *, marked: bool) -> Piece:
    if marked:
        return line(("◆ ", "warn"), (row.info.id, "warn bold"))
    if working or row.outcome not in ("PASS", None):
        return row.info.id, "bold"
    return row.info.id, "" if row.standing else "muted"


def _stage_name(row: CaseRow, working: Progress | None) -> Piece:
    """The stage that is at work, or the one that went wrong."""
    if working:
        return STAGE_NAMES[working.stage].lower(), "accent"
    if row.standing and row.outcome != "PASS":
        return STAGE_NAMES[row.standing.finding.stage].lower(), "muted"
    return ""


def _time(row: CaseRow, working: Progress | None) -> str:
    if working:
        return took(max(0, time.time() - working.started_at))
    if row.standing is None:
        return ""
    # A recording is read in less time than its agent took.
    return took(max(row.standing.seconds, row.standing.agent_seconds or 0))


def _why(view: RunView, row: CaseRow) -> Line:
    if row.progress and view.run.live:
        return line((row.progress.note or STAGE_NAMES[row.progress.stage].lower(), "accent"))
    if row.standing is None:
        return ()
    allowed = ("[allowed]", "pass") if row.outcome != "PASS" and view.excused(row) else ""
    return joined([allowed, symbols.remark_tags(row.standing), row.standing.finding.reason], " ")


def blamed(found: Finding) -> Line:
    unsure = "?" if found.confidence == "low" else ""
    layer = ((found.blame or "").upper() + unsure, f"{symbols.colour(found.outcome)} bold")
    return line(layer, f" ({one_line(found.tool, 60)})" if found.tool else "")


def legend() -> Line:
    return joined((line((name[0], "muted bold"), (name[1:], "faint")) for name in STAGE_NAMES.values()), " ")


def root_causes(view: RunView, width: int) -> list[Row]:
    causes = view.ranking.causes
    size = max((len(counted(members, "case")) for _, members in causes), default=0)
    rows = []
    for code, members in causes:
        cause = CAUSES[code]
        count = counted(members, "case")
        mark, style = symbols.symbol(cause.outcome)
        text = line((f"{mark} {count:<{size}}  ", style), cause.label)
        rows.append(
            Row(spread(text, (", ".join(sorted(+view.ranking.blames[code])), "muted"), width), id=code)
        )
    return rows or [Row(line(("None so far." if view.summary.unfinished else "None.", "muted")))]


def preview(view: RunView, position: int | None, width: int, *, short: bool) -> list[Row]:
    page = Page(width)
    if position is None:
        page.note("No case matches. Esc clears the filter.")
        return page.rows
    row = view.rows[position]
    found = row.standing.finding if row.standing else None
    why = _why(view, row)
    exchange = view.exchange(position)
    said = one_line(exchange.answer or "", width)
    turn = (f"turn {exchange.turn} of {exchange.turns}" if exchange.turns > 1 else "", "accent")
    if short:
        asked = joined([symbols.changed(view.change(row)), turn, (exchange.asked, "muted")], "  ")
        page.add(line(clip(asked, width // 2), (" → ", "faint"), said) if said else asked)
        page.add(joined([blamed(found) if found and found.causes else (), why], "  "))
        return page.rows
    # One line each, so that the next step stays in sight.
    page.add(fit(("Asked", "muted"), LABEL), joined([turn, exchange.asked], "  "), value=exchange.asked)
    if said:
        page.add(fit(("Answer", "muted"), LABEL), said, value=exchange.answer)
    if why:
        page.labelled("Now" if row.progress and view.run.live else "Evidence", why)
    if found and found.causes:
        excused = ("the gate allows it", "muted") if view.excused(row) else ""
        page.labelled("Blame", joined([blamed(found), excused]))
        page.labelled("Next", would_settle(found) or next_step(found.causes[0], found))
        if contact := contact_in_words(contact_for(view.run, row)):
            page.labelled("Contact", ", ".join(contact))
    elif row.standing and row.standing.score is not None:
        page.labelled("Score", f"{row.standing.score:.1f} of 10")
        page.labelled("Judges", ", ".join(view.run.spec.judges))
    if row.info.tags and not (found and found.causes):
        page.labelled("Tags", (", ".join(row.info.tags), "muted"))
    return page.rows
