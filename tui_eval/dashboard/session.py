"""The data that goes down from the application to its screens."""

from dataclasses import dataclass

from tui_eval.dashboard.run_view import RunView
from tui_eval.model.run import Run
from tui_eval.operations.location import Location


@dataclass
class Session:
    """What an open dashboard shows. Only the application sets these fields."""

    location: Location
    view: RunView
    newer_run: Run | None = None
    """A run that started while the dashboard was open, and is on offer."""
    deployed: str | None = None
    """The version that the target now reports, if the run on show tested another."""
    monitor_news: str = ""
    """What the monitor has come to say while its own screen is covered."""
    reviewer: str = ""
    """The name given for the last review."""
