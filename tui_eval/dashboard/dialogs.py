"""Questions that are asked over a screen."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar, get_args

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from tui_eval.dashboard import symbols
from tui_eval.dashboard.keys import hints, key
from tui_eval.dashboard.lines import Line, Piece, Row, fit, joined, line
from tui_eval.dashboard.messages import ReviewForm
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.theme import as_text
from tui_eval.dashboard.widgets import Pane
from tui_eval.model.grades import Grade
from tui_eval.model.result import CaseRow
from tui_eval.model.text import one_line
from tui_eval.presentation.cases import has_trace

T = TypeVar("T")
_LONGEST = 600
_GRADES: dict[str, Grade] = {grade[0]: grade for grade in get_args(Grade)}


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


class AskPath(Dialog[str]):
    """A dialog that asks for a file to write."""

    def __init__(self, title: str, what: str, suggestion: str) -> None:
        super().__init__(title)
        self._what = what
        self._input = Input(suggestion, compact=True)

    def contents(self) -> ComposeResult:
        yield self.paragraph(self._what)
        yield self._input
        yield self.paragraph(hints([("enter", "Write"), ("esc", "Cancel")]))

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.dismiss(event.value.strip())


class AskReview(Dialog[ReviewForm]):
    """The review form. The verdict comes first, by one key and with no default, and then the reason."""

    BINDINGS = [key("p", "choose('PASS')", "Pass"), key("f", "choose('FAIL')", "Fail")]

    def __init__(self, row: CaseRow, answer: str | None, author: str, metrics: Sequence[str]) -> None:
        super().__init__(f"Review {row.info.id}")
        self._row = row
        self._answer = answer
        self._verdict: Literal["PASS", "FAIL"] | None = None
        self._reason = Input(placeholder="Why? For whoever reads it next", compact=True, disabled=True)
        self._author = Input(author, placeholder="Your name", compact=True, disabled=True)
        self._metrics = metrics
        self._grades = Input(
            placeholder="Optional, for calibration: G, P or B for each, such as "
            + "GB".ljust(len(metrics), "G")[-len(metrics) :],
            restrict="[gpbGPB]*",
            max_length=len(metrics),
            compact=True,
            disabled=True,
        )

    def contents(self) -> ComposeResult:
        reason = self._row.standing.finding.reason if self._row.standing else ""
        yield self.paragraph(
            joined([symbols.badge(self._row.outcome), (one_line(reason, 140), "muted")], "  ")
        )
        yield self.paragraph(line(("Asked  ", "muted"), one_line(self._row.info.question, 130)), "asked")
        if has_trace(self._row):
            yield self.paragraph(line(("Answer ", "muted"), one_line(self._answer or "none", 200)))
        yield self.paragraph(line("Your verdict:   ", hints([("p", "Pass"), ("f", "Fail")])), "verdict")
        boxes = {"Reason": self._reason, "Name": self._author}
        if self._metrics:
            boxes["Grades"] = self._grades
        for label, box in boxes.items():
            yield Horizontal(self.paragraph((label, "muted")), box, classes="field")
        if self._metrics:
            yield self.paragraph((", ".join(self._metrics), "muted"), "metrics")
        yield self.paragraph(hints([("enter", "Record"), ("tab", "Next field"), ("esc", "Cancel")]))

    def action_choose(self, verdict: Literal["PASS", "FAIL"]) -> None:
        self._verdict = verdict
        self._say(line("Your verdict:   ", symbols.pill(verdict)))
        self._reason.disabled = self._author.disabled = self._grades.disabled = False
        self.set_focus(self._reason)

    def _say(self, spans: Line) -> None:
        self.query_one("#verdict", Static).update(as_text(spans, _LONGEST, self.app.theme))

    def on_input_submitted(self) -> None:
        letters = self._grades.value.upper()
        if self._verdict and 0 < len(letters) < len(self._metrics):
            self._say(
                line(
                    "Your verdict:   ",
                    symbols.pill(self._verdict),
                    ("   Grade every metric, or none.", "warn"),
                )
            )
        elif self._verdict and self._reason.value.strip():
            grades = {metric: _GRADES[letter] for metric, letter in zip(self._metrics, letters, strict=False)}
            self.dismiss(ReviewForm(self._verdict, self._reason.value, self._author.value.strip(), grades))
        elif self._verdict:
            self._say(
                line("Your verdict:   ", symbols.pill(self._verdict), ("   A review needs a reason.", "warn"))
            )
            self.set_focus(self._reason)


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
