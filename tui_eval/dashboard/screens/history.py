"""Every run, with trends. Any of them can be opened, or made the baseline."""

from collections.abc import Sequence

from tui_eval.dashboard import messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Row, line
from tui_eval.dashboard.panes import history
from tui_eval.dashboard.panes.history import Entry
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import LazyRows, Pane
from tui_eval.model.run import Run
from tui_eval.store import runs

_TREND_RUNS = 40


class HistoryScreen(BaseScreen):
    """The list of stored runs, above the trends of the one that is selected."""

    KEYS_TITLE = "The history"
    BINDINGS = [
        key("enter", "open", "Open", "Open the run"),
        key("b", "pick", "Use as baseline", "Compare the open run with this one"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.list = Pane(self._run_rows, "runs", history.header)
        self.trends = Pane(self._trend_rows, "trends")
        self.trends.can_focus = False
        self._runs = runs.recent(self.view.store)
        self._entries: dict[int, Entry] = {}
        self.list.cursor = next(at for at, run in enumerate(self._runs) if run.key == self.view.run.key)

    def panes(self) -> Sequence[Pane]:
        return self.list, self.trends

    def crumbs(self) -> Sequence[str]:
        return ["History"]

    def footer_actions(self) -> Sequence[str]:
        return ["back", "open", "pick", "app.overview(0)", "copy"]

    @property
    def selected(self) -> Run:
        return self._runs[self.list.cursor]

    def _entry(self, run: Run) -> Entry:
        view = self.view
        if run.key == view.run.key:
            return Entry(view.run, view.summary, view.cost)
        if run.key not in self._entries:
            self._entries[run.key] = Entry(run, runs.summary(view.store, run), runs.cost(view.store, run.key))
        return self._entries[run.key]

    def _run_rows(self, width: int) -> LazyRows:
        view = self.view
        roles = {view.run.key: "open"}
        if view.baseline:
            roles[view.baseline.run.key] = view.baseline.role
        return LazyRows(
            range(len(self._runs)),
            lambda at: history.run_row(self._entry(self._runs[at]), roles.get(self._runs[at].key, ""), width),
        )

    def _trend_rows(self, width: int) -> list[Row]:
        chosen = self.selected
        alike = [
            run
            for run in self._runs
            if (run.spec.target, run.spec.selection) == (chosen.spec.target, chosen.spec.selection)
        ]
        start = max(0, alike.index(chosen) - _TREND_RUNS // 2)
        entries = [self._entry(run) for run in reversed(alike[start : start + _TREND_RUNS])]
        return history.trends(entries, chosen, width, self.trends.size.height)

    def update(self) -> None:
        self.list.reload()
        if not self.list.touched:
            self.list.reveal(self.list.cursor)
        self.list.titles(line(("Runs", "bold"), (f"  {len(self._runs):,}", "muted")))
        self.on_pane_moved()

    def on_pane_moved(self) -> None:
        spec = self.selected.spec
        self.trends.reload()
        self.trends.titles(
            line(
                ("Trends", "bold"),
                (f"  {spec.target}, {spec.selection or 'whole suite'}, oldest first", "muted"),
            )
        )

    def on_pane_opened(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.post_message(messages.OpenRun(self.selected))

    def action_pick(self) -> None:
        if self.selected.key == self.view.run.key:
            self.say("A run cannot be its own baseline. Move to another one.", "warning")
            return
        self.compare_with(self.selected, "baseline")
        self.app.pop_screen()
