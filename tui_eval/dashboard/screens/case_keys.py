"""The keys that act on a case, in the list and in the case's own screen."""

from functools import partial

from tui_eval.dashboard import messages
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.run_view import neighbour
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.model.result import CaseRow


class CaseKeysScreen(BaseScreen):
    """A screen on which a case is selected, so that keys can act on it."""

    KEYS_TITLE = "On a case"
    BINDINGS = [
        key("n", "problem(1)", "Next problem", "Next problem; during a search, next match"),
        key("N", "problem(-1)", "Previous problem", "Previous problem or match"),
        key("r", "rejudge", "Re-judge", "Judge the case, or the marked ones, again; the agent is not asked"),
        key("R", "rerun", "Run again", "Run the case, or the marked ones, again, after asking"),
        key("v", "review", "Review", "Review the case and then the others that need it, or the marked ones"),
        key("E", "edit", "Edit", "Open the case in your editor, then recheck it against its stored trace"),
        key("P", "promote", "Promote", "Write the case as a regression scenario"),
        key("O", "go_on", "Go on in a chat", "Ask the case's questions again, and go on by hand in a chat"),
    ]

    @property
    def position(self) -> int | None:
        """Of the case that keys act on."""
        raise NotImplementedError

    def go_to(self, position: int) -> None:
        raise NotImplementedError

    def chosen(self) -> list[int]:
        return [] if self.position is None else [self.position]

    def hold_still(self) -> None:
        """The reader has acted on the case, so it must stay selected whatever becomes of it."""

    def _rows(self) -> list[CaseRow]:
        self.hold_still()
        if not (chosen := self.chosen()):
            self.say("No case is selected.", "warning")
        return [self.view.rows[position] for position in chosen]

    def action_problem(self, step: int) -> None:
        following = neighbour(self.view.shown_problems, self.position or 0, step, self.view.place)
        if following is None or following == self.position:
            self.say("There is no other problem" + (" in the filter." if self.view.query else "."))
        else:
            self.go_to(following)

    def action_rejudge(self) -> None:
        if rows := self._rows():
            unmark = partial(self.view.marked.difference_update, self.chosen())
            self.post_message(messages.Rejudge(self.view.run, rows, unmark))

    def action_rerun(self) -> None:
        if rows := self._rows():
            unmark = partial(self.view.marked.difference_update, self.chosen())
            self.post_message(messages.Rerun(self.view.run, rows, unmark))

    def _selected(self) -> int | None:
        """For the keys that take one case."""
        self.hold_still()
        if self.position is None:
            self.say("No case is selected.", "warning")
        return self.position

    def action_edit(self) -> None:
        if (position := self._selected()) is not None:
            self.post_message(messages.EditCase(self.view.run, self.view.rows[position]))

    def action_promote(self) -> None:
        if (position := self._selected()) is not None:
            self.post_message(messages.Promote(self.view.run, self.view.rows[position]))

    async def action_go_on(self) -> None:
        if (position := self._selected()) is not None:
            await self.app.run_action(f"chat({position})")

    async def action_review(self) -> None:
        # Marking moves the cursor on, so it is seldom on a marked case.
        if (chosen := self.chosen()) and chosen != [self.position]:
            self.go_to(min(chosen, key=self.view.place))
        if self._selected() is not None:
            await self.app.run_action("review")
