"""A run as the dashboard knows it, kept up to date a changed row at a time."""

import re
import time
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import Any

from tui_eval.dashboard.case_view import judge_warnings
from tui_eval.dashboard.exchange import Exchange, telling_exchange
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.presentation.baseline import Baseline
from tui_eval.presentation.cases import remarks
from tui_eval.presentation.headline import headline
from tui_eval.presentation.problems import Problems
from tui_eval.presentation.runs import verdict_so_far
from tui_eval.store import cases, history, runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import Change
from tui_eval.verdict.decision import decide
from tui_eval.verdict.gates import allowed
from tui_eval.verdict.tally import Tally, classify


def _keep_sorted(ordered: list[Any], item: Any, wanted: bool) -> None:
    """Puts an item into a sorted list, or takes it out."""
    at = bisect_left(ordered, item)
    present = at < len(ordered) and ordered[at] == item
    if wanted and not present:
        ordered.insert(at, item)
    elif present and not wanted:
        del ordered[at]


class RunView:
    """A run's rows, figures, filter and marks. A case is named by its position, which never changes."""

    def __init__(self, store: Store, run: Run) -> None:
        self.store = store
        self._data_version = store.data_version
        self.run = runs.get(store, run.key)
        self.revision, self.rows = cases.changed_rows(store, run.key, 0)
        self.positions = {row.key: position for position, row in enumerate(self.rows)}
        self.id_width = max((len(row.info.id) for row in self.rows), default=0)
        self.deleted = False
        self._last_exchange: tuple[CaseRow, Exchange] | None = None
        self.marked: set[int] = set()
        self.warnings: list[str] | None = None
        self.query = ""
        self.problems_only = False
        self.worst_first = True
        self.shown: list[int] = []
        """The cases that pass the filter, in the order that `place` gives."""
        self._tally = Tally(self.rows)
        self._pace: deque[tuple[float, int]] = deque(maxlen=30)
        self._checked_at = 0.0
        timed = [seconds for row in self.rows if (seconds := _latency(row)) is not None]
        self.latencies = sorted(timed)
        self.recent_latencies = deque(timed, maxlen=40)
        self._sum_up(self.rows)
        self.compare_with(runs.by_id(store, self.run.spec.baseline))

    def compare_with(self, other: Run | None, role: str = "baseline") -> None:
        self.baseline = Baseline.read(self.store, other, role) if other else None
        self.ranking = Problems(self.run, self.baseline, self.rows)
        self._problems_by_file = sorted(self.ranking.severities)
        self.headline = headline(self.store, self.run, self.summary, self.ranking)
        self.narrow(self.query, self.problems_only)

    def poll(self) -> bool:
        """Returns whether anything changed."""
        version = self.store.data_version
        now = time.monotonic()
        # A runner that dies changes no data.
        due = self.run.live and now - self._checked_at >= 1
        if version == self._data_version and not due:
            return False
        self._data_version = version
        before = self.run
        with self.store.reading():
            if (run := runs.by_id(self.store, before.id)) is None:
                self.deleted = True
                return False
            self.run = run
            self.revision, fresh = cases.changed_rows(self.store, before.key, self.revision)
            if self.run.state != "running":
                self._pace.clear()
            elif due:
                self._pace.append((now, history.jobs_left(self.store, before.key)))
            for row in fresh:
                self._replace(row)
            self._sum_up(fresh)
            self.headline = headline(self.store, run, self.summary, self.ranking)
        if due:
            self._checked_at = now
        return bool(fresh) or self.run != before

    def _replace(self, row: CaseRow) -> None:
        if row.key not in self.positions:  # A queue grows.
            self.positions[row.key] = len(self.rows)
            self.rows.append(CaseRow(key=row.key, info=row.info))
            self._tally.replace(None, self.rows[-1])
            self.id_width = max(self.id_width, len(row.info.id))
            self._list_if_wanted(len(self.rows) - 1)
        position = self.positions[row.key]
        old = self.rows[position]
        self.rows[position] = row
        if old.standing == row.standing:
            return
        self._tally.replace(old, row)
        if self.is_shown(position):
            del self.shown[self.index_of(position)]
        self.ranking.replace(position, old, row)
        _keep_sorted(self._problems_by_file, position, position in self.ranking.severities)
        self._list_if_wanted(position)
        if (was := _latency(old)) != (seconds := _latency(row)):
            if was is not None:
                _keep_sorted(self.latencies, was, False)
            if seconds is not None:
                insort(self.latencies, seconds)
                self.recent_latencies.append(seconds)

    def exchange(self, position: int) -> Exchange:
        """It is asked for at every redraw, so the last one is kept."""
        row = self.rows[position]
        if self._last_exchange is None or self._last_exchange[0] is not row:
            self._last_exchange = row, telling_exchange(self.store, row)
        return self._last_exchange[1]

    def _list_if_wanted(self, position: int) -> None:
        if self._matches(self.rows[position], _words(self.query)):
            insort(self.shown, position, key=self.place)

    def _sum_up(self, fresh: Sequence[CaseRow]) -> None:
        self.summary = decide(self.run.spec, self.run.versions, self._tally)
        self.cost = runs.cost(self.store, self.run.key)
        if self.warnings is None:
            judged = next((row for row in fresh if row.standing and row.standing.score is not None), None)
            if judged:
                detail = cases.detail(self.store, judged.key)
                self.warnings = judge_warnings(detail.judge_calls, detail.evidence.trace)

    def excused(self, row: CaseRow) -> bool:
        """Whether the gate allows this problem."""
        return allowed(classify(row), self.run.spec.gate)

    @property
    def verdict(self) -> str:
        return verdict_so_far(self.run, self.summary)

    @property
    def worst(self) -> int | None:
        return next(iter(self.ranking.worst_first), None)

    @property
    def seconds_left(self) -> float | None:
        """At the pace of the last half minute."""
        if len(self._pace) < 2:
            return None
        then, had = self._pace[0]
        now, left = self._pace[-1]
        # Cases start together, so the first few to finish say little about the pace.
        enough = 1 if len(self._pace) == self._pace.maxlen else 4
        return left * (now - then) / (had - left) if left and had - left >= enough else None

    def change(self, row: CaseRow) -> Change | None:
        return self.ranking.change(row)

    def place(self, position: int) -> tuple[Any, ...]:
        """The sort key of a case in the list."""
        if self.worst_first and position in self.ranking.severities:
            return 0, self.ranking.rank(position)
        return 1, position

    def index_of(self, position: int) -> int:
        """Where a case is in `shown`, or where it would be."""
        return bisect_left(self.shown, self.place(position), key=self.place)

    def is_shown(self, position: int) -> bool:
        index = self.index_of(position)
        return index < len(self.shown) and self.shown[index] == position

    @property
    def problems(self) -> Sequence[int]:
        """In the order of the list."""
        return self.ranking.worst_first if self.worst_first else self._problems_by_file

    def switch_order(self) -> None:
        self.worst_first = not self.worst_first
        if self.worst_first:
            self.shown = list(filter(set(self.shown).__contains__, self._every_case()))
        else:
            self.shown.sort()

    def _every_case(self) -> list[int]:
        positions = range(len(self.rows))
        if not self.worst_first:
            return list(positions)
        return [*self.problems, *filterfalse(self.ranking.severities.__contains__, positions)]

    @property
    def shown_problems(self) -> Sequence[int]:
        if not self.query:
            return self.problems
        return [position for position in self.shown if self.rows[position].outcome not in ("PASS", None)]

    def narrow(self, query: str, problems_only: bool) -> None:
        self.query = query.strip()
        self.problems_only = problems_only
        self.shown = list(self.problems) if problems_only else self._every_case()
        if words := _words(query):
            self.shown = [position for position in self.shown if self._matches(self.rows[position], words)]

    def _matches(self, row: CaseRow, words: Sequence[str]) -> bool:
        info = row.info
        standing = row.standing
        if self.problems_only and row.outcome in ("PASS", None):
            return False
        if not words:
            return True
        text = f"{info.id} {info.question} {info.stability} {info.risk or ''} {' '.join(info.tags)}"
        if standing:
            found = standing.finding
            text += f" is:{found.outcome} {self.change(row) or ''} {found.reason}"
            if found.causes:
                text += f" blame:{found.blame} cause:{found.causes[0]} {found.tool or ''}"
            # Only "held" of "write held back", or a filter on "write" would match it.
            text += " " + " ".join(remarks(standing)).replace("write held back", "held")
        text = text.casefold()
        return all(word[1:] not in text if word[0] == "!" and word[1:] else word in text for word in words)


def _words(query: str) -> list[str]:
    """The words of a filter. `fault:` is another name for `blame:`."""
    return re.sub(r"\bfault:", "blame:", query.casefold()).split()


def _latency(row: CaseRow) -> float | None:
    """As in the run's figures, a case that could not run has none."""
    return row.standing.agent_seconds if row.standing and row.outcome != "ERROR" else None


def neighbour(
    ordered: Sequence[int], position: int, step: int, place: Callable[[int], Any] = int
) -> int | None:
    """The next or the previous of some positions that are sorted by `place`, going round at the ends."""
    if not ordered:
        return None
    if step > 0:
        at = bisect_right(ordered, place(position), key=place)
    else:
        at = bisect_left(ordered, place(position), key=place) - 1
    return ordered[at % len(ordered)]
