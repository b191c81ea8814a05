"""Questions that are asked over a screen."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from tui_eval.dashboard.keys import hints, key
from tui_eval.dashboard.lines import Piece, Row, fit, line
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.theme import as_text
from tui_eval.dashboard.widgets import Pane

T = TypeVar("T")
_LONGEST = 600


class Dialog(ModalScreen[T | None]):
    """A question in a box. It is dismissed with None when the user backs out."""

    BINDINGS = [key("escape", "dismiss(None)", "Cancel")]
    AUTO_FOCUS = ""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = as_text(line((self._title, "bold")), 60, self.app.theme)
            yield from self.contents()

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def paragraph(self, piece: Piece, id: str | None = None) -> Static:
        return Static(as_text(line(piece), _LONGEST, self.app.theme), id=id)


class Confirm(Dialog[bool]):
    """A yes-or-no question. Only `y` agrees, so that a stray Enter starts nothing."""

    BINDINGS = [key("y", "dismiss(True)", "Yes"), key("n", "dismiss(None)", "No")]

    def __init__(self, title: str, paragraphs: Iterable[Piece], yes: str) -> None:
        super().__init__(title)
        self._paragraphs = paragraphs
        self._yes = yes

    def contents(self) -> ComposeResult:
        yield from (self.paragraph(each) for each in self._paragraphs if line(each))
        yield self.paragraph(hints([("y", self._yes), ("n", "No")]))


class Help(ModalScreen[None]):
    """The keys of the screen below, and what the symbols mean."""

    BINDINGS = [key("escape,question_mark,q", "dismiss", "Close")]

    def __init__(
        self, sections: Sequence[tuple[str, Sequence[Binding]]], legend: Callable[[Page], None]
    ) -> None:
        super().__init__()
        self._sections = sections
        self._legend = legend
        self._pane = Pane(self._rows, "help")
        self._pane.on_new_size = self._fill

    def compose(self) -> ComposeResult:
        yield self._pane

    def _fill(self) -> None:
        self._pane.reload()
        self._pane.titles(("Help", "bold"), hints([("j k", "Scroll"), ("esc", "Close")]))

    def _rows(self, width: int) -> list[Row]:
        page = Page(width)
        for title, bindings in self._sections:
            page.heading(title)
            for binding in bindings:
                page.hanging(fit((binding.key_display or "", "accent bold"), 15), binding.tooltip)
        self._legend(page)
        return page.rows
