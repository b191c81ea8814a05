"""Pages about a whole run. A new one is a module and a line in OVERVIEWS."""

from collections.abc import Callable
from typing import NamedTuple

from tui_eval.dashboard.overviews import compare, cost, gates, judges
from tui_eval.dashboard.page import Page
from tui_eval.model.run import Run
from tui_eval.store.database import Store


class Overview(NamedTuple):
    """A page about a whole run, and the key that opens it."""

    title: str
    key: str
    help: str
    read: Callable[[Store, Run], Callable[[Page], None]]
    """Runs off the UI thread, and returns what fills the page.

    A row may link elsewhere, with `on_enter=("open case", key)`, `("open diff", key)` or `("open run", id)`.
    """


OVERVIEWS = (
    Overview("Gates", "F", "Gates, and figures by risk, tool, tag and root cause", gates.read),
    Overview("Compare", "C", "This run against its baseline, with intervals", compare.read),
    Overview("Judges", "J", "How often the judges disagree, by rubric and metric", judges.read),
    Overview("Cost", "dollar_sign", "Cost by judge, run and case", cost.read),
)
