"""Fixing a case from the dashboard: editing its file, rechecking it, and running what was edited."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from textual.app import App, SuspendNotSupported

from tui_eval.dashboard.actions import Actions, named
from tui_eval.dashboard.edit_dialogs import AfterEdit, WhichScenario
from tui_eval.dashboard.editor import editor_command, run_editor
from tui_eval.dashboard.lines import Piece
from tui_eval.dashboard.messages import OpenRun
from tui_eval.model.errors import UsageError
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.model.text import one_line
from tui_eval.operations.again import start_again
from tui_eval.operations.edited_case import Rechecked, TodaysScenarios
from tui_eval.operations.location import Location
from tui_eval.store.database import Store


class _Spot(NamedTuple):
    """Where the editor is to open."""

    path: Path
    line: int


class Editing:
    """The work behind `E` and `R` on one run. It reads the workspace, so the first paint does not import it."""

    def __init__(self, app: App[None], location: Location, actions: Actions, run: Run) -> None:
        self._app = app
        self._location = location
        self._actions = actions
        self._run = run

    async def edit(self, row: CaseRow) -> None:
        if self._run.spec.origin.takes_submissions:
            raise UsageError(f"{row.info.id} was submitted to a queue, so it has no scenario file.")
        choice: Literal["edit", "run"] | None = "edit"
        while choice == "edit":
            self._open_editor(await asyncio.to_thread(self._locate, row))
            found = await asyncio.to_thread(self._recheck, row)
            choice = await self._app.push_screen_wait(AfterEdit(row, found))
        if choice == "run":
            await self.rerun([row], lambda: None)

    def _locate(self, row: CaseRow) -> _Spot:
        """The case may have moved since the run. A file that cannot be read opens at its error."""
        root = self._location.config.resolve().parent
        try:
            place = TodaysScenarios(self._location, self._run).find(row).place
        except UsageError as error:
            places = [(problem.file, problem.line) for problem in error.problems]
            for file, line in (*places, (row.info.file, row.info.line)):
                if file and (root / file).is_file():
                    return _Spot(root / file, line or 1)
            raise
        return _Spot(root / place.file.name, place.line)

    def _open_editor(self, spot: _Spot) -> None:
        command = editor_command(*spot)
        try:
            with self._app.suspend():
                failure = run_editor(command)
        except SuspendNotSupported:
            failure = f"This terminal cannot be handed to an editor. The case is at {spot.path}:{spot.line}."
        if failure:
            raise UsageError(failure)

    def _recheck(self, row: CaseRow) -> Rechecked | UsageError:
        try:
            with self._location.store() as store:
                return TodaysScenarios(self._location, self._run).recheck(store, row)
        except UsageError as error:
            return error

    async def rerun(self, rows: Sequence[CaseRow], started: Callable[[], None]) -> None:
        run_stored = partial(self._actions.rerun, self._run, rows, started)
        try:
            changed, writes = await asyncio.to_thread(self._compare, rows)
        except UsageError as error:
            why = one_line(str(error.problems[0]), 200)
            await run_stored(note=f"This runs the stored scenario, since today's cannot be read: {why}")
            return
        if not changed:
            await run_stored()
            return
        facts: list[Piece] = [
            f"{changed[0].info.place or 'Its file'} no longer says what this run stored.",
            f"Running what is there now starts a new run of {named(rows)} alone, on the target "
            f"{self._run.spec.target}. Running the old scenario adds an attempt to this run.",
            ("The edited scenario writes, if the target is a sandbox." if writes else "", "fail bold"),
        ]
        choice = await self._app.push_screen_wait(WhichScenario(named(changed), facts))
        if choice == "stored":
            await run_stored(agreed=True)
        elif choice == "edited":
            new_run = await self._actions.with_store(partial(self._start_run, rows))
            started()
            self._app.post_message(OpenRun(new_run))

    def _compare(self, rows: Sequence[CaseRow]) -> tuple[list[CaseRow], bool]:
        """Returns the cases whose scenarios have changed, and whether any of today's writes."""
        if self._run.spec.origin.takes_submissions:
            return [], False
        today = TodaysScenarios(self._location, self._run)
        with self._location.store() as store:
            return [row for row in rows if today.has_changed(store, row)], any(map(today.writes, rows))

    def _start_run(self, rows: Sequence[CaseRow], store: Store) -> Run:
        """A run's own scenarios never change, so the edited ones get a run of their own."""
        work = start_again(self._location, self._run, only=[row.info.id for row in rows])
        self._actions.launch(store, work.run, None)
        return work.run
