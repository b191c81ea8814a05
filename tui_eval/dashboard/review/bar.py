"""The bar under a case in which a reviewer gives a verdict."""

from collections.abc import Callable, Sequence
from typing import get_args

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Label

from tui_eval.dashboard import symbols
from tui_eval.dashboard.keys import hints
from tui_eval.dashboard.lines import Line, Piece, joined, line, wrap
from tui_eval.dashboard.messages import ReviewForm
from tui_eval.dashboard.review.question import ANSWER, Question, Verdict
from tui_eval.dashboard.text_box import TextBox
from tui_eval.dashboard.widgets import Lines
from tui_eval.model.grades import Grade
from tui_eval.model.text import one_line

_GRADES: dict[str, Grade] = {grade[0]: grade for grade in get_args(Grade)}


class ReviewBar(Vertical):
    """The question, the two verdicts, and boxes for the reason, the name and the grades."""

    DEFAULT_CSS = """
    ReviewBar { height: auto; border-top: heavy $border; border-title-color: $foreground; }
    ReviewBar:nocolor { border-top: heavy $foreground; }
    ReviewBar > Horizontal { height: auto; padding: 0 1; }
    ReviewBar Label { width: 8; color: $text-muted; }
    ReviewBar #name TextBox, ReviewBar #grades TextBox { max-height: 1; }
    """

    def __init__(self, author: str, earlier_reasons: Callable[[Verdict], Sequence[str]]) -> None:
        super().__init__()
        self.reason = TextBox()
        self.verdict: Verdict | None = None
        self.closed: Piece = ""
        """Why no verdict can be given now, if none can."""
        self.problem = ""
        self._author = TextBox(author)
        self._grades = TextBox()
        self._earlier_reasons = earlier_reasons
        self._question = ANSWER
        self._metrics: Sequence[str] = ()
        self._recalled = -1
        self._last_reasons: dict[tuple[Question, Verdict], str] = {}
        self._lines = [Lines(self._asking, "asking"), Lines(self._grade_names, "metrics")]
        self._rows = {
            box: Horizontal(Label(name), box, id=name.lower())
            for name, box in (("Reason", self.reason), ("Name", self._author), ("Grades", self._grades))
        }
        self._shows_all_boxes = False

    def compose(self) -> ComposeResult:
        yield self._lines[0]
        yield from self._rows.values()
        yield self._lines[1]

    def ask(self, question: Question, metrics: Sequence[str]) -> None:
        """Starts afresh, for another case."""
        self._question = question
        self._metrics = metrics
        self._recalled = -1
        self._shows_all_boxes = False
        self.verdict = None
        self.problem = ""
        self.reason.fill("")
        self._grades.fill("")

    def reload(self) -> None:
        self._rows[self.reason].display = not self.closed
        self._rows[self._author].display = self._shows_all_boxes
        self._rows[self._grades].display = self._shows_all_boxes and bool(self._metrics)
        self._lines[1].display = self._rows[self._grades].display
        self.reason.placeholder = Content(one_line(self._offered_reason()))
        self._grades.placeholder = "Optional, for calibration: G, P or B for each metric, in this order"
        for lines in self._lines:
            lines.reload()

    def _asking(self, width: int) -> list[Line]:
        if self.closed:
            return wrap(self.closed, width)
        asked = (self.problem, "warn bold") if self.problem else (self._question.text, "bold")
        if self.verdict:
            choice = line(symbols.pill(self.verdict), " ", self._meaning(self.verdict))
        elif isinstance(self.screen.focused, TextBox):
            choice = line(
                ("There is no verdict yet. Enter keeps this text, and then p or f gives one.", "warn")
            )
        else:
            choice = hints([("p", f"Pass: {self._meaning('PASS')}"), ("f", f"Fail: {self._meaning('FAIL')}")])
        return [*wrap(asked, width), choice]

    def _meaning(self, verdict: Verdict) -> str:
        return self._question.if_passed if verdict == "PASS" else self._question.if_failed

    def _grade_names(self, width: int) -> list[Line]:
        given = self._given_grades()
        names = (
            line((metric, "muted"), (f" {given[metric]}", symbols.GRADE_STYLES[given[metric]]))
            if metric in given
            else (metric, "muted")
            for metric in self._metrics
        )
        return [line(" " * 8, part) for part in wrap(joined(names, ", "), width - 8)]

    def _given_grades(self) -> dict[str, Grade]:
        letters = zip(self._metrics, self._grades.text.upper(), strict=False)
        return {metric: _GRADES[letter] for metric, letter in letters if letter in _GRADES}

    def _offered_reason(self) -> str:
        """What Enter records if nothing is typed. A reason for another question would not fit this one."""
        if self.verdict is None:
            return ""
        plain = f"{self._meaning(self.verdict).capitalize()}."
        return self._last_reasons.get((self._question, self.verdict), plain)

    def recall(self, step: int) -> bool:
        """Puts an earlier reason into the box, and returns whether it did. Typed text is never replaced."""
        if self.verdict is None:
            return False
        latest = [text for (_, verdict), text in self._last_reasons.items() if verdict == self.verdict]
        reasons = list(dict.fromkeys([*reversed(latest), *self._earlier_reasons(self.verdict)]))
        if self.reason.text and self.reason.text not in reasons:
            return False
        self._recalled = max(-1, min(self._recalled + step, len(reasons) - 1))
        self.reason.fill(reasons[self._recalled] if self._recalled >= 0 else "")
        return True

    def focus_next_box(self) -> None:
        boxes = [self.reason, self._author, *([self._grades] if self._metrics else [])]
        at = next((at for at, box in enumerate(boxes) if box is self.screen.focused), -1)
        following = boxes[(at + 1) % len(boxes)]
        self._shows_all_boxes = True
        self.reload()
        self.screen.set_focus(following)
        if following is self._author:
            following.select_all()

    def submit(self, verdict: Verdict) -> ReviewForm | None:
        """Returns the form, or None once the bar says what is wrong with it."""
        grades = self._given_grades()
        letters = self._grades.text.strip()
        if letters and not len(letters) == len(grades) == len(self._metrics):
            self.problem = f"Grade every metric, or none: {len(self._metrics)} letters, each G, P or B."
            return None
        reason = self.reason.text.strip() or self._offered_reason()
        self._last_reasons[self._question, verdict] = reason
        return ReviewForm(verdict, reason, self._author.text.strip(), grades)
