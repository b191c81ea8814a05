"""The keys that act on a case, in the list and in the case's own screen."""

from functools import partial

from tui_eval.dashboard.keys import key
from tui_eval.dashboard.run_view import neighbour
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.model.result import CaseRow


class OnCases(BaseScreen):
    KEYS_TITLE = "On a case"
    BINDINGS = [
        key("n", "problem(1)", "Next problem", "Next problem; during a search, next match"),
        key("N", "problem(-1)", "Previous problem", "Previous problem or match"),
        key("r", "rejudge", "Re-judge", "Judge the case, or the marked ones, again; the agent is not asked"),
        key("R", "rerun", "Run again", "Run the case, or the marked ones, again, after asking"),
        key("v", "review", "Review", "Review the case, or each marked one, and go to the next that needs it"),
        key("P", "promote", "Promote", "Write the case as a regression scenario"),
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
            self.dashboard.say("No case is selected.", "warning")
        return [self.view.rows[position] for position in chosen]

    def action_problem(self, step: int) -> None:
        following = neighbour(self.view.shown_problems, self.position or 0, step)
        if following is None or following == self.position:
            self.dashboard.say("There is no other problem" + (" in the filter." if self.view.query else "."))
        else:
            self.go_to(following)

    def action_rejudge(self) -> None:
        if rows := self._rows():
            actions = self.dashboard.actions
            unmark = partial(self.view.marked.difference_update, self.chosen())
            actions.start(actions.rejudge(self.view.run, rows, unmark))

    def action_rerun(self) -> None:
        if rows := self._rows():
            actions = self.dashboard.actions
            unmark = partial(self.view.marked.difference_update, self.chosen())
            actions.start(actions.rerun(self.view.run, rows, unmark))

    def _selected(self) -> int | None:
        """For the keys that take one case."""
        self.hold_still()
        if self.position is None:
            self.dashboard.say("No case is selected.", "warning")
        return self.position

    def action_promote(self) -> None:
        if (position := self._selected()) is not None:
            actions = self.dashboard.actions
            actions.start(actions.promote(self.view.run, self.view.rows[position]))

    async def action_review(self) -> None:
        # Marking moves the cursor on, so it is seldom on a marked case.
        if (chosen := self.chosen()) and self.position not in chosen:
            self.go_to(chosen[0])
        view = self.view
        position = self._selected()
        if position is None:
            return

        def advance() -> None:
            view.marked.discard(position)
            view.poll()
            undecided = [each for each in view.problems if view.rows[each].outcome in ("WARN", "JUDGE_ERROR")]
            following = neighbour(sorted(view.marked) or undecided or view.problems, position, 1)
            if following is not None and view is self.view and self.is_attached:
                self.go_to(following)
            self.dashboard.redraw()

        await self.dashboard.actions.review(view.run, view.rows[position], advance)
