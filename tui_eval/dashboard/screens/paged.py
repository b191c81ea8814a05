"""A screen whose pane shows a page that can be searched, folded and unwrapped."""

from collections.abc import Sequence
from typing import Any

from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Row, Setting
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.sheet import ALL_FOLDED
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
        key("right_curly_bracket", "section(1)", "Next turn", "Next turn or section"),
        key("left_curly_bracket", "section(-1)", "Previous turn", "Previous turn or section"),
        key("z", "fold_all", "Fold all", "Fold everything, or unfold it as it was at first"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = Pane(self._page_rows, "page")
        self.pane.styles.scrollbar_size_vertical = 1
        self._wrapping = True
        self.raw = False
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
            page = Page(width, self.settings, self._wrapping, self.pane.search, raw=self.raw)
            self.fill(page)
            self._built = width, page.rows
            # Rows that are drawn later refer to the page. Without a cycle, they are freed with no collection.
            page.rows = []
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

    @property
    def rows(self) -> list[Row]:
        return self._built[1] if self._built else []

    def action_section(self, step: int) -> None:
        pane = self.pane
        heads = [index for index, row in enumerate(self.rows) if row.heads]
        onward = [index for index in heads[::step] if (index - pane.cursor) * step > 0]
        if onward:
            self._go_to_top(onward[0])

    def action_fold_all(self) -> None:
        pane = self.pane
        section = sum(row.heads for row in self.rows[: pane.cursor + 1])
        folding = not self.settings.get(ALL_FOLDED)
        # Folds are the settings that are true or false. The others are choices, which stay.
        for name in [name for name, value in self.settings.items() if isinstance(value, bool)]:
            del self.settings[name]
        self.settings[ALL_FOLDED] = folding
        self.rebuild()
        heads = [0, *(index for index, row in enumerate(self.rows) if row.heads)]
        self._go_to_top(heads[min(section, len(heads) - 1)])

    def _go_to_top(self, index: int) -> None:
        self.pane.go(index)
        self.pane.scroll_to(y=index - 1, animate=False, force=True)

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
