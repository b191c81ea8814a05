"""The cases of a run that did not pass, ranked and counted."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Sequence

from tui_eval.model.result import CaseRow, Finding, Kind
from tui_eval.model.run import Run
from tui_eval.presentation.baseline import Baseline
from tui_eval.presentation.cases import Severity, causes_in_order, severity
from tui_eval.verdict.change import Change

_NO_ANSWER = ("timeout", "unreachable", "auth_failed", "http_error", "turn_unfinished", "client_error")


class Problems:
    """A run's problems, which a live view can update one row at a time. A case is named by its position."""

    def __init__(self, run: Run, baseline: Baseline | None, rows: Sequence[CaseRow]) -> None:
        self._run = run
        self.baseline = baseline
        self.rows = rows
        self.severities: dict[int, Severity] = {}
        self.changes = Counter[Change | None]()
        self.worsened = 0
        """How many of the cases that are still failing do harm that is new."""
        self.blames = defaultdict[str, Counter[str]](Counter)
        """For each likeliest cause, how many cases each layer is blamed for."""
        self._exposing = Counter[str]()
        self._writing = Counter[str]()
        self.held_back = 0
        self.answered = Counter[Kind]()
        self.unanswered = defaultdict[Kind, Counter[str]](Counter)
        """For each kind of case, and so for each target, the causes of the cases that got no answer."""
        for position, row in enumerate(rows):
            self._count(position, row, 1)
        self.worst_first = sorted(self.severities, key=self.rank)

    def rank(self, position: int) -> tuple[Severity, int]:
        return self.severities[position], position

    def change(self, row: CaseRow) -> Change | None:
        if self.baseline is None or row.standing is None:
            return None
        return self.baseline.change(row.info.id, row.outcome)

    def replace(self, position: int, old: CaseRow, new: CaseRow) -> None:
        if position in self.severities:
            del self.worst_first[bisect_left(self.worst_first, self.rank(position), key=self.rank)]
            del self.severities[position]
        self._count(position, old, -1)
        self._count(position, new, 1)
        if position in self.severities:
            insort(self.worst_first, position, key=self.rank)

    @property
    def worst(self) -> CaseRow | None:
        return self.rows[self.worst_first[0]] if self.worst_first else None

    @property
    def causes(self) -> list[tuple[str, int]]:
        """The root causes with their numbers of cases. Those that exposed data lead, then those that wrote."""
        causes = causes_in_order({code: blames.total() for code, blames in self.blames.items()})
        return sorted(causes, key=lambda each: (not self._exposing[each[0]], not self._writing[each[0]]))

    def _count(self, position: int, row: CaseRow, step: int) -> None:
        if row.standing is None:
            return
        found = row.standing.finding
        self.held_back += step * row.standing.held_back
        if _got_no_answer(found):
            self.unanswered[row.info.kind][found.causes[0]] += step
        elif found.outcome != "ERROR" or "deterministic_assertion" in row.standing.stages:
            self.answered[row.info.kind] += step
        if found.outcome == "PASS":
            return
        moved = self.change(row)
        self.changes[moved] += step
        if self.baseline and self.baseline.has_worsened(row):
            self.worsened += step
        self.blames[found.causes[0]][found.blame or ""] += step
        if row.standing.exposures:
            self._exposing[found.causes[0]] += step
        if row.standing.side_effects:
            self._writing[found.causes[0]] += step
        if step > 0:
            self.severities[position] = severity(self._run, row, moved)


def _got_no_answer(found: Finding) -> bool:
    return found.outcome == "ERROR" and found.causes[0] in _NO_ANSWER
