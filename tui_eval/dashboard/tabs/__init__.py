"""A case's tabs. Each is a function that fills a page; a new one is a module and a line in TABS."""

from collections.abc import Callable
from typing import NamedTuple

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs import artifact, diff, golden, judges, summary, task, trace


class Tab(NamedTuple):
    title: str
    fill: Callable[[Page, CaseView], None]
    explains: Callable[[CaseView], bool] = lambda case: False
    """Whether it shows best what went wrong. A case opens on the first that does."""
    applies: Callable[[CaseView], bool] = lambda case: True


TABS = (
    Tab("Summary", summary.fill),
    Tab("Trace", trace.fill, trace.explains, lambda case: not (task.applies(case) or artifact.is_all(case))),
    Tab("Task", task.fill, task.explains, task.applies),
    Tab("Artifact", artifact.fill, artifact.explains, artifact.is_all),
    Tab("Golden", golden.fill, golden.explains),
    Tab("Judges", judges.fill, judges.explains),
    Tab("Diff", diff.fill),
    Tab("Artifact", artifact.fill, artifact.explains, artifact.is_part),
)
