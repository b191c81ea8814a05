"""The dashboard: a run's cases, live or stored, and everything known about each."""

import gc
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_eval.model.run import Run
    from tui_eval.operations.location import Location
    from tui_eval.operations.work import Child


def show(location: "Location", run: "Run", children: "list[Child]", *, follow: bool) -> None:
    """Returns when the user leaves. Engines that it starts are added to `children`, for the caller to stop."""
    # Modules and rows stay for good; a collection that walked them would be felt as a slow key.
    gc.disable()
    from tui_eval.dashboard.app import Dashboard

    app = Dashboard(location, run, children, follow=follow)
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    gc.enable()
    try:
        app.on_this_terminal()
    finally:
        app.close()
