"""A case's tabs. Each is a function that fills a page; a new one is a module and a line in TABS."""

from collections.abc import Callable
from typing import NamedTuple

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs import artifact, diff, golden, judges, summary, task, timing, trace


class Tab(NamedTuple):
    """One page of an open case."""

    title: str
    fill: Callable[[Page, CaseView], None]
    claims: Callable[[CaseView], bool] = lambda case: False
    """Whether it shows best what went wrong, so that the case opens on it."""
    applies: Callable[[CaseView], bool] = lambda case: True


def _has_conversation(case: CaseView) -> bool:
    return not (task.applies(case) or artifact.is_whole_case(case))


_SUMMARY = Tab("Summary", summary.fill)
TRACE = Tab("Trace", trace.fill, applies=_has_conversation)
TABS = (
    _SUMMARY,
    TRACE,
    Tab("Task", task.fill, task.claims, task.applies),
    Tab("Artifact", artifact.fill, artifact.claims, artifact.is_whole_case),
    Tab("Golden", golden.fill, golden.claims),
    Tab("Judges", judges.fill, judges.claims),
    Tab("Diff", diff.fill),
    Tab("Artifact", artifact.fill, artifact.claims, artifact.is_part_of_case),
    Tab("Timing", timing.fill, applies=_has_conversation),
)


def tabs_of(case: CaseView) -> list[Tab]:
    return [tab for tab in TABS if tab.applies(case)]


def opening_tab(case: CaseView) -> Tab:
    """A failed check opens on the trace unless another tab claims it, so a new check needs nothing here."""
    if case.detail.row.progress and case.run.live and not case.detail.row.standing and TRACE.applies(case):
        return TRACE
    for tab in tabs_of(case):
        if tab.claims(case):
            return tab
    if TRACE.applies(case) and trace.shows_a_fault(case):
        return TRACE
    return _SUMMARY
