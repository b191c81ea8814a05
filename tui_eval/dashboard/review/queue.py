"""The cases that a reviewer goes through."""

from tui_eval.dashboard.run_view import RunView

_UNDECIDED = ("WARN", "JUDGE_ERROR")


class ReviewQueue:
    """The marked cases, or else those in the filter that wait for a person. Cases are named by position."""

    def __init__(self, view: RunView, first: int | None) -> None:
        self._view = view
        self._only_marked = bool(view.marked)
        self._cases: dict[int, None] = {} if first is None else {first: None}
        self.decided: set[int] = set()
        self.extend()

    def __len__(self) -> int:
        return len(self._cases)

    def extend(self) -> None:
        """Takes in the cases that have come to need a review, as they do during a run."""
        view = self._view
        if self._only_marked:
            waiting = sorted(view.marked, key=view.place)
        else:
            waiting = [each for each in view.shown_problems if view.rows[each].outcome in _UNDECIDED]
        self._cases |= dict.fromkeys(waiting)

    def number(self, position: int) -> int | None:
        return list(self._cases).index(position) + 1 if position in self._cases else None

    def neighbour(self, position: int, step: int) -> int | None:
        """The next or previous case, decided or not, going round at the ends."""
        return next(iter(self._others(position)[::step]), None)

    def next_undecided(self, position: int) -> int | None:
        return next((each for each in self._others(position) if each not in self.decided), None)

    def _others(self, position: int) -> list[int]:
        cases = list(self._cases)
        if position not in self._cases:
            return cases
        at = cases.index(position)
        return [*cases[at + 1 :], *cases[:at]]
