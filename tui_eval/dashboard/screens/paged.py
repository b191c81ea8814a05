"""A screen whose pane shows a page that can be searched, folded and unwrapped."""

from collections.abc import Sequence
from typing import Any

from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Row, Setting
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import Pane


class PagedScreen(BaseScreen):
    """A screen with one pane, whose page a subclass fills."""

    KEYS_TITLE = "In a page"
    BINDINGS = [
        key(
            "enter", "activate", "Unfold", "Unfold or fold; show the round, answer or attempt; follow a link"
        ),
        key("slash", "search", "Search", "Search the page, unfolding what matches"),
        key("w", "wrap", "Wrap", "Wrap long lines, or not"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = Pane(self._page_rows, "page")
        self._wrapping = True
        self._built: tuple[int, list[Row]] | None = None

    def panes(self) -> Sequence[Pane]:
        return [self.pane]

    @property
    def settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def fill(self, page: Page) -> None:
        raise NotImplementedError

    def _page_rows(self, width: int) -> list[Row]:
        if self._built is None or self._built[0] != width:
            page = Page(width, self.settings, self._wrapping, self.pane.search)
            self.fill(page)
            self._built = width, page.rows
        return self._built[1]

    def rebuild(self, *, restart: bool = False) -> None:
        self._built = None
        self.pane.reload(restart=restart)

    def apply(self, setting: Setting) -> None:
        self.settings[setting[0]] = setting[1]
        self.rebuild()
        self.pane.reveal(self.pane.cursor)

    def action_activate(self) -> None:
        if self.pane.current and self.pane.current.on_enter:
            self.apply(self.pane.current.on_enter)

    def on_pane_opened(self) -> None:
        self.action_activate()

    def on_pane_moved(self) -> None:
        setting = self.pane.current.on_arrival if self.pane.current else None
        if setting and self.settings.get(setting[0]) != setting[1]:
            self.apply(setting)

    def action_wrap(self) -> None:
        self._wrapping = not self._wrapping
        self.rebuild()

    def action_search(self) -> None:
        self.open_search(self.pane.search)

    def search_done(self) -> None:
        self.pane.search = self.search_text.strip()
        self.rebuild()
        if self.pane.search and not self.pane.find(1, here=True):
            self.say(f"Nothing here matches {self.pane.search}.", "warning")

    def go_back(self) -> None:
        if self.pane.search:
            self.pane.search = ""
            self.rebuild()
            self.redraw()
        else:
            super().go_back()
