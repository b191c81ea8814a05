"""Shows one of `overviews.OVERVIEWS`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from tui_eval.dashboard import messages
from tui_eval.dashboard.lines import Setting
from tui_eval.dashboard.overviews import Overview
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.screens.case import CaseScreen
from tui_eval.dashboard.screens.paged import PagedScreen
from tui_eval.dashboard.session import Session
from tui_eval.model.run import Run
from tui_eval.store import runs

_REREAD_SECONDS = 2


class OverviewScreen(PagedScreen):
    """A page about the whole run, which is read off the UI thread."""

    def __init__(self, session: Session, overview: Overview) -> None:
        super().__init__(session)
        self.overview = overview
        self._settings: dict[str, Any] = {}
        self._fill: Callable[[Page], None] | None = None
        self._read_at: tuple[int, str | None] | None = None
        self._next_read = 0.0

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    def crumbs(self) -> Sequence[str]:
        return [self.overview.title]

    def footer_actions(self) -> Sequence[str]:
        return ["back", "search", "copy", "app.history"]

    def fill(self, page: Page) -> None:
        if self._fill:
            self._fill(page)
        else:
            page.note("Reading…")

    def update(self) -> None:
        due = not self.view.run.live or time.monotonic() >= self._next_read
        run = self.view.run
        baseline = self.view.baseline.run.id if self.view.baseline else None
        if self._read_at != (self.view.revision, baseline) and due:
            self._read_at = (self.view.revision, baseline)
            self._next_read = time.monotonic() + _REREAD_SECONDS
            self.run_worker(
                self._read(replace(run, spec=replace(run.spec, baseline=baseline))), exclusive=True
            )
        self.pane.reload()
        self.pane.titles((self.overview.title, "bold"))

    async def _read(self, run: Run) -> None:
        location = self.session.location

        def read() -> Callable[[Page], None]:
            with location.store() as store, store.reading():
                return self.overview.read(store, run)

        first = self._fill is None
        self._fill = await asyncio.to_thread(read)
        self.rebuild(restart=first)

    def apply(self, setting: Setting) -> None:
        name, value = setting
        if name in ("open case", "open diff") and isinstance(value, int):
            self.app.push_screen(
                CaseScreen(
                    self.session, self.view.positions[value], tab="Diff" if name == "open diff" else None
                )
            )
        elif name == "open run" and (run := runs.by_id(self.view.store, str(value))):
            self.post_message(messages.OpenRun(run))
        else:
            super().apply(setting)
