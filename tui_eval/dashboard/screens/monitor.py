"""A monitor's rounds as a matrix, under its state."""

from collections.abc import Sequence

from tui_eval.dashboard import messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.matrix_series import RoundSeries
from tui_eval.dashboard.matrix_view import MatrixView
from tui_eval.dashboard.monitor_view import MonitorView
from tui_eval.dashboard.panes import health
from tui_eval.dashboard.panes.matrix import MatrixPane
from tui_eval.dashboard.screens.matrix_keys import MatrixKeysScreen
from tui_eval.dashboard.screens.run import RunScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import Lines, Pane

_FOR_RUNS_ONLY = ("pause", "cancel", "switch_baseline")


class MonitorScreen(MatrixKeysScreen):
    """The first screen of a monitor's dashboard."""

    KEYS_TITLE = "The monitor"
    BINDINGS = [
        key("enter", "open", "Open case", "Open that case in that round"),
        key("o", "open_round", "Open round", "Open the selected round as a run"),
    ]

    def __init__(self, session: Session, watched: MonitorView) -> None:
        super().__init__(session)
        # The title and the banner are about the monitor, and not about one run.
        self._lines[:2] = [
            Lines(lambda width: [health.title_bar(watched, width)], "title"),
            Lines(lambda width: health.banner(watched, width), "banner"),
        ]
        store = session.view.store
        self.grid = MatrixPane(session, MatrixView(store, RoundSeries(store, watched.key)))

    def panes(self) -> Sequence[Pane]:
        return (self.grid,)

    def footer_actions(self) -> Sequence[str]:
        return ["open", "run(-1)", "open_round", "deploy(-1)", "app.history"]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _FOR_RUNS_ONLY

    def update(self) -> None:
        self.grid.reload()
        self.on_pane_moved()

    def on_pane_moved(self) -> None:
        self.grid.show_titles()

    def go_back(self) -> None:
        """To the newest round and the worst case."""
        self.grid.matrix.chosen = None
        self.grid.touched = False
        self.grid.move_to(0)
        self.redraw()

    async def on_pane_opened(self) -> None:
        await self.open_selected_case()

    async def action_open(self) -> None:
        await self.open_selected_case()

    def action_open_round(self) -> None:
        if run := self.selected_run():
            self.post_message(messages.OpenRun(run))


class VisitedRunScreen(RunScreen):
    """The list of a run's cases, opened from the monitor."""

    def footer_actions(self) -> Sequence[str]:
        return ["back", *(action for action in super().footer_actions() if action != "back")]

    def go_back(self) -> None:
        view = self.view
        if view.query or view.problems_only or view.marked:
            super().go_back()
        else:
            self.app.pop_screen()
