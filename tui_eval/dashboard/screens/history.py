"""Every run, with the matrix and the trends of those like it. A run can be opened, or made the baseline."""

from collections.abc import Sequence

from tui_eval.dashboard import messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Row, line
from tui_eval.dashboard.matrix_series import RunSeries
from tui_eval.dashboard.matrix_view import MatrixView
from tui_eval.dashboard.panes import history
from tui_eval.dashboard.panes.history import Entry
from tui_eval.dashboard.panes.matrix import MatrixPane
from tui_eval.dashboard.screens.matrix_keys import MatrixKeysScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import LazyRows, Pane
from tui_eval.store import runs
from tui_eval.store.history import keys_alike, run_id, run_keys

_TREND_RUNS = 40
_LIST_FRAME = 3
"""The lines of the list's border and header."""


class HistoryScreen(MatrixKeysScreen):
    """The list of stored runs, above the matrix and the trends of the one that is selected."""

    KEYS_TITLE = "The history"
    BINDINGS = [
        key("enter", "open", "Open", "Open the run; in the matrix, open that case in that run"),
        key("b", "pick", "Use as baseline", "Compare the open run with this one"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        store = self.view.store
        self._keys = run_keys(store)
        self._entries: dict[int, Entry | None] = {}
        self.list = Pane(self._run_rows, "runs", history.header, cursor_when_blurred=True)
        self.list.cursor = self._keys.index(self.view.run.key)
        self.grid = MatrixPane(session, MatrixView(store, RunSeries(store, self._series)))
        self.trends = Pane(self._trend_rows, "trends")
        self._shown_in_matrix: int | None = None

    def panes(self) -> Sequence[Pane]:
        return self.list, self.grid, self.trends

    def crumbs(self) -> Sequence[str]:
        return ["History"]

    def footer_actions(self) -> Sequence[str]:
        return ["back", "open", "next_pane", "pick", "run(-1)", "app.overview(0)", "copy"]

    @property
    def selected(self) -> Entry | None:
        """None if the run has been deleted since the screen was opened."""
        return self._entry(self._keys[self.list.cursor])

    def _series(self) -> list[int]:
        """Runs that started after the screen was opened are left out, as they are from the list."""
        alike = keys_alike(self.view.store, self._keys[self.list.cursor])
        newest = max(self._keys)
        return [each for each in alike if each <= newest]

    def _entry(self, run_key: int) -> Entry | None:
        view = self.view
        if run_key == view.run.key:
            return Entry(view.run, view.summary, view.cost)
        if run_key not in self._entries:
            self._entries[run_key] = self._read_entry(run_key)
        return self._entries[run_key]

    def _read_entry(self, run_key: int) -> Entry | None:
        store = self.view.store
        with store.reading():
            run = runs.by_id(store, run_id(store, run_key))
            return Entry(run, runs.summary(store, run), runs.cost(store, run_key)) if run else None

    def _run_rows(self, width: int) -> LazyRows:
        view = self.view
        roles = {view.run.key: "open"}
        if view.baseline:
            roles[view.baseline.run.key] = view.baseline.role

        def row(run_key: int) -> Row:
            if entry := self._entry(run_key):
                return history.run_row(entry, roles.get(run_key, ""), width)
            return Row(line(("deleted", "muted")))

        return LazyRows(self._keys, row)

    def _trend_rows(self, width: int) -> list[Row]:
        alike = self._series()
        chosen = self.selected
        if chosen is None or chosen.run.key not in alike:
            return []
        start = max(0, alike.index(chosen.run.key) - _TREND_RUNS // 2)
        entries = [entry for each in alike[start : start + _TREND_RUNS] if (entry := self._entry(each))]
        return history.trends(entries, chosen.run, width, self.trends.size.height)

    def update(self) -> None:
        most = max(3, self.app.size.height // 7)
        self.list.styles.height = "1fr" if self.zoomed else min(len(self._keys), most) + _LIST_FRAME
        self.list.reload()
        if not self.list.touched:
            self.list.reveal(self.list.cursor)
        self.list.titles(line(("Runs", "bold"), (f"  {len(self._keys):,}", "muted")))
        self.on_pane_moved()

    def on_pane_moved(self) -> None:
        self._select_the_same_run()
        self.grid.reload()
        self.grid.show_titles()
        self.trends.reload()
        if entry := self.selected:
            spec = entry.run.spec
            about = f"  {spec.target}, {spec.selection or 'whole suite'}, oldest first"
            self.trends.titles(line(("Trends", "bold"), (about, "muted")))

    def _select_the_same_run(self) -> None:
        """The list and the matrix each follow the other's moves."""
        matrix = self.grid.matrix
        if self._keys[self.list.cursor] == self._shown_in_matrix and matrix.selected:
            in_matrix = matrix.chosen or matrix.keys[-1]
            if in_matrix != self._shown_in_matrix:
                self.list.touched = True
                self.list.move_to(self._keys.index(in_matrix))
        self._shown_in_matrix = self._keys[self.list.cursor]
        matrix.choose(self._shown_in_matrix)

    async def on_pane_opened(self) -> None:
        await self.action_open()

    async def action_open(self) -> None:
        self.on_pane_moved()
        if self.focused is self.grid:
            await self.open_selected_case()
        elif entry := self.selected:
            self.post_message(messages.OpenRun(entry.run))

    def action_pick(self) -> None:
        self.on_pane_moved()
        if (entry := self.selected) is None:
            self.say("That run has been deleted.", "warning")
        elif entry.run.key == self.view.run.key:
            self.say("A run cannot be its own baseline. Move to another one.", "warning")
        else:
            self.compare_with(entry.run, "baseline")
            self.app.pop_screen()
