"""The question of where to export to."""

from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Static

from tui_eval.dashboard.dialogs import Dialog
from tui_eval.dashboard.keys import hints, key
from tui_eval.dashboard.text_box import TextBox
from tui_eval.dashboard.typing_order import TypingScreen
from tui_eval.operations.report import FORMATS_BY_SUFFIX

_FOR_RUN = "The run's report, in the format of the suffix: .html, .md, .xml (JUnit) or .json."
_FOR_CASE = "A .json file gets all that is stored about this case. A .html, .md or .xml (JUnit) file gets the run's report."


class AskExport(Dialog[str], TypingScreen[str | None]):
    """A dialog that asks for a file whose suffix names a format."""

    BINDINGS = [key("enter", "write", "Write")]
    DEFAULT_CSS = """
    AskExport TextBox { margin-bottom: 1; }
    AskExport #unknown { display: none; }
    """

    def __init__(self, suggestion: str, *, has_case: bool) -> None:
        super().__init__("Export")
        self._what = _FOR_CASE if has_case else _FOR_RUN
        self._path = TextBox(suggestion)

    def contents(self) -> ComposeResult:
        yield self.paragraph(self._what)
        yield self._path
        yield self.paragraph(("End the name in .html, .md, .xml or .json.", "warn bold"), "unknown")
        yield self.paragraph(hints([("enter", "Write"), ("esc", "Cancel")]))

    def on_mount(self) -> None:
        self.set_focus(self._path)
        self._path.select_all()

    def action_write(self) -> None:
        typed = self._path.text.strip()
        if Path(typed).suffix.lower() in FORMATS_BY_SUFFIX:
            self.dismiss(typed)
        else:
            self.query_one("#unknown", Static).display = True
