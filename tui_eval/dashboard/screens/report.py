"""Shows one of `reports.REPORTS`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from tui_eval.dashboard.lines import Setting
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.reports import Report
from tui_eval.dashboard.screens.case import CaseScreen
from tui_eval.dashboard.screens.paged import PagedScreen
from tui_eval.model.run import Run
from tui_eval.store import runs

_REREAD_SECONDS = 2


class ReportScreen(PagedScreen):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report
        self._settings: dict[str, Any] = {}
        self._fill: Callable[[Page], None] | None = None
        self._revision, self._next_read = -1, 0.0

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    def crumbs(self) -> Sequence[str]:
        return [self.report.title]

    def footer_actions(self) -> Sequence[str]:
        return ["back", "search", "copy", "history"]

    def fill(self, page: Page) -> None:
        if self._fill:
            self._fill(page)
        else:
            page.note("Reading…")

    def update(self) -> None:
        due = not self.view.run.live or time.monotonic() >= self._next_read
        if self._revision != self.view.revision and due:
            self._revision, self._next_read = self.view.revision, time.monotonic() + _REREAD_SECONDS
            self.run_worker(self._read(self.view.run), exclusive=True)
        self.pane.reload()
        self.pane.titles((self.report.title, "bold"))

    async def _read(self, run: Run) -> None:
        location = self.dashboard.location

        def read() -> Callable[[Page], None]:
            with location.store() as store, store.reading():
                return self.report.read(store, run)

        first, self._fill = self._fill is None, await asyncio.to_thread(read)
        self.rebuild(restart=first)

    def apply(self, setting: Setting) -> None:
        name, value = setting
        if name == "open case" and isinstance(value, int):
            self.app.push_screen(CaseScreen(self.view.positions[value]))
        elif name == "open run":
            self.dashboard.open_run(runs.resolve(self.view.store, str(value)))
        else:
            super().apply(setting)
