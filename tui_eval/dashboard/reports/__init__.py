"""Screens about a whole run. A new one is a module and a line in REPORTS."""

from collections.abc import Callable
from typing import NamedTuple

from tui_eval.dashboard.page import Page
from tui_eval.dashboard.reports import cost, gates
from tui_eval.model.run import Run
from tui_eval.store.database import Store


class Report(NamedTuple):
    title: str
    key: str
    help: str
    read: Callable[[Store, Run], Callable[[Page], None]]
    """Runs off the UI thread, and returns what fills the page.

    A row may link elsewhere, with `on_enter=("open case", key)` or `on_enter=("open run", id)`.
    """


REPORTS = (
    Report("Gates", "F", "Gates, and figures by risk, tool, tag and root cause", gates.read),
    Report("Cost", "dollar_sign", "Cost by judge, run and case", cost.read),
)
