"""The dashboard: a run's cases, live or stored, and everything known about each."""

import gc
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_eval.dashboard.app import Dashboard
    from tui_eval.dashboard.monitor_app import Narrator
    from tui_eval.model.run import Run
    from tui_eval.operations.location import Location
    from tui_eval.operations.monitor.child import MonitorChild
    from tui_eval.operations.work import Child


def show(location: "Location", run: "Run", children: "list[Child]", *, follow: bool) -> None:
    """Returns when the user leaves. Engines that it starts are added to `children`, for the caller to stop."""
    gc.disable()
    from tui_eval.dashboard.app import Dashboard

    _until_left(Dashboard(location, run, children, follow=follow))


def show_monitor(
    location: "Location",
    run: "Run",
    children: "list[Child]",
    monitor: int,
    loop: "MonitorChild | None" = None,
    narrator: "Narrator | None" = None,
) -> None:
    """Like `show`, for the monitor with this key. It also returns when `loop` ends in good order."""
    gc.disable()
    from tui_eval.dashboard.monitor_app import MonitorDashboard

    _until_left(MonitorDashboard(location, run, children, monitor, loop, narrator))


def _until_left(app: "Dashboard") -> None:
    # Modules and rows stay for good; a collection that walked them would be felt as a slow key.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    gc.enable()
    try:
        app.on_this_terminal()
    finally:
        app.close()
