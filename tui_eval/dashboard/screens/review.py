"""An open case with the review bar under it."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding

from tui_eval.dashboard import keys, messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, Piece, joined, line
from tui_eval.dashboard.review import evidence
from tui_eval.dashboard.review.bar import ReviewBar
from tui_eval.dashboard.review.question import Verdict, question_for
from tui_eval.dashboard.review.queue import ReviewQueue
from tui_eval.dashboard.screens.case import CaseScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.tabs import Tab
from tui_eval.dashboard.text_box import TextBox
from tui_eval.dashboard.theme import as_text
from tui_eval.dashboard.typing_order import TypingScreen
from tui_eval.operations import amend

_REVIEW = Tab("Review", evidence.fill)
_NOT_TEXT = set("pfjk<>[]?123456789")
"""Any other character starts the reason."""


class ReviewScreen(CaseScreen, TypingScreen[None], inherit_bindings=False):
    """The screen for reviewing. It has none of the other screens' commands, so no typing can start one."""

    KEYS_TITLE = "Reviewing"
    BINDINGS = [
        key("p", "choose('PASS')", "Pass", "Pass the case"),
        key("f", "choose('FAIL')", "Fail", "Fail the case"),
        key("enter", "enter", "Record", "Record the verdict and go to the next case; before one, unfold"),
        key("up", "recall(1)", "Earlier reasons", "After a verdict, earlier reasons", shown_as="up down"),
        key("down", "recall(-1)", "Later reasons"),
        key("tab", "next_box", "Name, grades", "Go to your name, your grades or the reason"),
        key("greater_than_sign", "skip(1)", "Skip", "Next or previous case of the queue", shown_as="> <"),
        key("less_than_sign", "skip(-1)", "Previous"),
        key("pagedown", "read(1)", "Scroll", "Scroll the case, also while typing", shown_as="pgdn pgup"),
        key("pageup", "read(-1)", "Scroll"),
        key("1", "tab(0)", "Tab", "Pick a tab", shown_as="1…"),
        *(key(str(index + 1), f"tab({index})", "Tab") for index in range(1, 9)),
        key("right_square_bracket", "cycle(1)", "Next tab"),
        key("left_square_bracket", "cycle(-1)", "Previous tab"),
        key("escape", "back", "Close", "Take back the verdict that is not yet recorded; then close the bar"),
        key("question_mark", "help", "Help"),
    ]
    # At the bottom, a notice would cover the next case's question.
    DEFAULT_CSS = """
    ReviewScreen ToastRack { dock: top; align: right top; margin: 0; }
    ReviewScreen Toast { margin: 0; }
    """

    def __init__(self, session: Session, position: int, on_move: Callable[[int], None]) -> None:
        super().__init__(session, position, on_move)
        reasons = partial(amend.recent_reasons, self.view.store)
        self.bar = ReviewBar(session.reviewer or amend.current_user(), reasons)
        self._queue = ReviewQueue(self.view, None if self._obstacle() else position)
        self._at_end = False
        self.tab = _REVIEW

    @classmethod
    def key_sections(cls) -> list[tuple[str, list[Binding]]]:
        return [(cls.KEYS_TITLE, keys.documented(cls.BINDINGS))]

    @property
    def tabs(self) -> list[Tab]:
        return [_REVIEW, *super().tabs]

    @property
    def _writing(self) -> bool:
        return isinstance(self.focused, TextBox)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self.bar

    def on_mount(self) -> None:
        self._ask()

    def _ask(self) -> None:
        view = self.view
        detail = self.case.detail
        self.bar.ask(question_for(detail), amend.gradable(view.store, view.run, detail))
        self.set_focus(self.pane)

    def _obstacle(self) -> str | None:
        return amend.cannot_review(self.view.store, self.view.run, self.case.detail.row.key)

    def _why_closed(self) -> Piece:
        if self._at_end:
            return ("That was the last case in the queue.", "bold")
        if obstacle := self._obstacle():
            return (f"{self.case.detail.row.info.id} cannot be reviewed: {obstacle}.", "warn")
        return ""

    def update(self) -> None:
        super().update()
        self.bar.closed = self._why_closed()
        self.bar.reload()
        number = self._queue.number(self.position)
        place = f"{len(self._queue):,} in the queue" if self._queue else ""
        if number:
            place = f"{number:,} of {len(self._queue):,}"
        name = (f"Review {self.case.detail.row.info.id}", "bold")
        title = line(" ", joined([(place, "accent bold"), name]), " ")
        self.bar.border_title = as_text(title, self.app.size.width - 6, self.app.theme)

    def footer_line(self, width: int) -> Line:
        reading = [("j k", "Scroll"), ("1…", "Tab")]
        skip = [] if self._queue.neighbour(self.position, 1) is None else [(">", "Next case")]
        if self.bar.closed:
            return keys.hints([("esc", "Close"), *skip, *reading])
        if not self._writing:
            return keys.hints(
                [("p", "Pass"), ("f", "Fail"), *skip, *reading, ("esc", "Close"), ("?", "Help")]
            )
        if self.bar.verdict is None:
            return keys.hints([("enter", "Choose the verdict"), ("pgdn", "Scroll")])
        typing = [("enter", "Record"), ("up", "Past reasons"), ("tab", "Name, grades"), ("pgdn", "Scroll")]
        return keys.hints([*typing, ("esc", "Back")])

    async def before_input(self, event: events.Key | events.Paste) -> None:
        await super().before_input(event)
        is_text = isinstance(event, events.Paste) or (event.is_printable and event.character not in _NOT_TEXT)
        if is_text and not self._writing and not self.bar.closed:
            self._focus_reason()

    def _focus_reason(self) -> None:
        self.bar.problem = ""
        self.set_focus(self.bar.reason)
        self.redraw()

    def on_text_area_changed(self) -> None:
        self.bar.reload()

    def on_descendant_focus(self) -> None:
        self.redraw()

    def action_choose(self, verdict: Verdict) -> None:
        if not self.bar.closed:
            self.bar.verdict = verdict
            self._focus_reason()

    def action_recall(self, step: int) -> None:
        if self.focused is not self.bar.reason or not self.bar.recall(step):
            raise SkipAction

    def action_next_box(self) -> None:
        if not self.bar.closed:
            self.bar.focus_next_box()

    def action_read(self, step: int) -> None:
        self.pane.action_page(step)

    def action_enter(self) -> None:
        if self.bar.verdict and not self.bar.closed:
            self._record(self.bar.verdict)
        elif self._writing:
            self.bar.problem = "Nothing is recorded yet. Press p or f, and then Enter."
            self.set_focus(self.pane)
        else:
            self.action_activate()
        self.redraw()

    def _record(self, verdict: Verdict) -> None:
        """Goes on at once, without waiting for the store, so that the next keys belong to the next case."""
        if (form := self.bar.submit(verdict)) is None:
            return
        view = self.view
        position = self.position

        def recorded() -> None:
            view.marked.discard(position)
            view.poll()

        self.post_message(messages.RecordReview(view.run, view.rows[position], form, recorded))
        self._queue.decided.add(position)
        self._queue.extend()
        following = self._queue.next_undecided(position)
        if following is None:
            self._at_end = True
            self._ask()
        else:
            self.go_to(following)

    def action_skip(self, step: int) -> None:
        self._queue.extend()
        if (following := self._queue.neighbour(self.position, step)) is not None:
            self.go_to(following)

    def go_to(self, position: int) -> None:
        super().go_to(position)
        self._at_end = False
        self._ask()
        self.action_tab(0)

    def action_back(self) -> None:
        if self._writing or self.bar.verdict:
            self.bar.verdict = None
            self.set_focus(self.pane)
            self.redraw()
        else:
            self.app.pop_screen()
