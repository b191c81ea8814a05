"""The box in which a reason, a name or a path is typed."""

from dataclasses import replace

from textual import events
from textual.binding import Binding
from textual.widgets import TextArea

from tui_eval.model.text import printable


class TextBox(TextArea):
    """A box that grows with its text and keeps every line of a paste. Its screen must be a `TypingScreen`."""

    # Other bindings wait at the back of the application's queue, behind keys that were typed later.
    BINDINGS = [replace(each, priority=True) for each in Binding.make_bindings(TextArea.BINDINGS)]
    DEFAULT_CSS = """
    TextBox { width: 1fr; height: auto; max-height: 4; scrollbar-size: 1 0; }
    """

    def __init__(self, text: str = "") -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def fill(self, text: str) -> None:
        self.load_text(printable(text))
        self.move_cursor(self.document.end)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        # A terminal sends a pasted line break as a carriage return.
        text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        self.move_cursor(self.replace(text, *self.selection).end_location)
