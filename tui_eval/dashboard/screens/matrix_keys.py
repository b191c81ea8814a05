"""The keys of the matrix, in the history and in the monitor."""

from dataclasses import replace

from tui_eval.dashboard.keys import key
from tui_eval.dashboard.panes.matrix import MatrixPane
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.model.run import Run
from tui_eval.store import runs


class MatrixKeysScreen(BaseScreen):
    """A screen that has a matrix of cases by runs."""

    KEYS_TITLE = "The matrix"
    BINDINGS = [
        key("left", "run(-1)", "Earlier or later", "Select an earlier or a later run", shown_as="←→"),
        key("right", "run(1)", "Later"),
        key("less_than_sign", "runs(-1)", "Page", "A page of runs earlier or later", shown_as="< >"),
        key("greater_than_sign", "runs(1)", "Page"),
        key("left_square_bracket", "deploy(-1)", "Deploy", "The previous or next deploy", shown_as="[]"),
        key("right_square_bracket", "deploy(1)", "Deploy"),
    ]

    grid: MatrixPane

    def action_run(self, step: int) -> None:
        self.grid.action_pan(step)

    def action_runs(self, step: int) -> None:
        self.grid.action_pan(step * len(self.grid.matrix.columns))

    def action_deploy(self, step: int) -> None:
        if (place := self.grid.matrix.next_deploy(step)) is None:
            self.say(f"There is no {'later' if step > 0 else 'earlier'} deploy.")
        else:
            self.grid.go_to_run(place)

    def selected_run(self) -> Run | None:
        column = self.grid.matrix.selected
        run = runs.by_id(self.view.store, column.run_id) if column else None
        if run is None:
            self.say(f"The evidence of that {self.grid.matrix.series.noun} is no longer stored.", "warning")
        return run

    async def open_selected_case(self) -> None:
        from tui_eval.dashboard.screens.case import CaseScreen

        case_id = self.grid.case_id
        if case_id is None or (run := self.selected_run()) is None:
            return
        # A session of its own leaves the open run as it is.
        view = self.view if run.key == self.view.run.key else RunView(self.view.store, run)
        view.poll()
        session = replace(self.session, view=view, newer_run=None)
        position = next((at for at, row in enumerate(view.rows) if row.info.id == case_id), None)
        if position is None:
            self.say(f"{case_id} was not sent in run {run.id}.", "warning")
            return
        self.grid.touched = True
        await self.app.push_screen(CaseScreen(session, position))
