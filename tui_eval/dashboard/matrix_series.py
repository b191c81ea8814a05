"""What the matrix has for columns: runs that are alike, or a monitor's rounds. Each is read when it is in sight."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Span
from tui_eval.dashboard.run_view import RunView
from tui_eval.model.causes import CAUSE_ORDER
from tui_eval.model.monitor import Round
from tui_eval.model.result import WORST_FIRST, Outcome
from tui_eval.model.run import Run
from tui_eval.presentation.runs import verdict_so_far
from tui_eval.store import cases, history, monitors, runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import rank

_MOST_TIMED = 250

Gravity = tuple[int, int]
"""A sort key that puts the worst problem first."""


def _gravity(outcome: Outcome, cause: str | None) -> Gravity:
    return WORST_FIRST.index(outcome), CAUSE_ORDER.get(cause or "", len(CAUSE_ORDER))


class Column:
    """One run or round of the matrix."""

    def __init__(self, store: Store, run_id: str, started_at: float, case_count: int) -> None:
        self._store = store
        self.run_id = run_id
        self.started_at = started_at
        self.case_count = case_count
        self.version: str | None = None
        self.mark: Span = symbols.symbol("RUNNING")
        self.latency: float | None = None
        """The agent's p95, in seconds."""
        self.outcomes: dict[str, Outcome | None] = {}
        """Like `problems`, it is complete once `read_all` has been called."""
        self.problems: dict[str, Gravity] = {}
        self.readings = 0
        """How many times `read_all` has found something new."""
        self.blips: Collection[str] = ()
        self._reasons: dict[str, str] = {}

    def read_all(self) -> None:
        raise NotImplementedError

    def has(self, case_id: str) -> bool:
        return case_id in self.outcomes

    def outcome(self, case_id: str) -> Outcome | None:
        """None for a case that is unfinished, or is not here."""
        return self.outcomes.get(case_id) if self.has(case_id) else None

    def reason(self, case_id: str) -> str:
        """Why the case did not pass. It is empty once the run has been deleted."""
        if case_id in self.blips:
            return "a blip: it went wrong once, and not on its second try"
        if self.outcome(case_id) in ("PASS", None):
            return ""
        if case_id not in self._reasons:
            self._reasons[case_id] = self._read_reason(case_id)
        return self._reasons[case_id]

    def _read_reason(self, case_id: str) -> str:
        run = runs.by_id(self._store, self.run_id)
        if run is None:
            return ""
        if why := run.spec.skipped.get(case_id):
            return f"not sent, since {why}"
        row = cases.find(self._store, run.key, case_id)
        return row.standing.finding.reason if row and row.standing else ""


class RunColumn(Column):
    """The column of a run, which reads its cases as they are asked for."""

    def __init__(self, store: Store, run: Run) -> None:
        super().__init__(store, run.id, run.created_at, run.spec.case_count)
        self._run = run
        self._revision = 0
        self._all_read_at = 0
        self._looked_up: dict[str, history.Mark | None] = {}

    def refresh(self, revision: int, open_view: RunView) -> None:
        """`open_view` already knows the verdict of its own run."""
        if revision == self._revision and not self._run.live:
            return
        store = self._store
        self._run = run = runs.get(store, self._run.key)
        self.version = run.version
        if run.key == open_view.run.key:
            open_view.poll()
            self.mark = symbols.symbol(open_view.verdict)
        elif run.live:
            self.mark = symbols.symbol("RUNNING")
        else:
            self.mark = symbols.symbol(verdict_so_far(run, runs.summary(store, run)))
        if revision != self._revision:
            self._revision = revision
            self._reasons.clear()
            self._looked_up.clear()
            timed = sorted(history.latencies(store, run.key, _MOST_TIMED))
            self.latency = timed[rank(len(timed), 0.95)] if timed else None

    def read_all(self) -> None:
        if self._all_read_at == self._revision:
            return
        for case_id, outcome, cause in history.marks(self._store, self._run.key, self._all_read_at):
            self.outcomes[case_id] = outcome
            self.problems.pop(case_id, None)
            if outcome and outcome != "PASS":
                self.problems[case_id] = _gravity(outcome, cause)
        self._all_read_at = self._revision
        self.readings += 1

    def has(self, case_id: str) -> bool:
        if self._all_read_at == self._revision:
            return super().has(case_id)
        return self._look_up(case_id) is not None

    def outcome(self, case_id: str) -> Outcome | None:
        if self._all_read_at == self._revision:
            return super().outcome(case_id)
        found = self._look_up(case_id)
        return found.outcome if found else None

    def _look_up(self, case_id: str) -> history.Mark | None:
        if case_id not in self._looked_up:
            self._looked_up[case_id] = history.mark(self._store, self._run.key, case_id)
        return self._looked_up[case_id]


class RoundColumn(Column):
    """The column of a finished round, with its outcomes after second tries."""

    def __init__(self, store: Store, finished: Round) -> None:
        super().__init__(store, finished.run_id, finished.started_at, len(finished.outcomes))
        self.version = finished.version
        self.mark = symbols.symbol(finished.state)
        self.latency = finished.p95_seconds
        self.outcomes = finished.outcomes
        self.blips = frozenset(finished.blips)

    def read_all(self) -> None:
        if self.readings:
            return
        self.readings = 1
        self.problems = dict.fromkeys(self.blips, _gravity("PASS", None))
        wrong = {case_id: each for case_id, each in self.outcomes.items() if each and each != "PASS"}
        run = history.run_key(self._store, self.run_id) if wrong else None
        causes = {mark.id: mark.root_cause for mark in history.marks(self._store, run, 0)} if run else {}
        for case_id, outcome in wrong.items():
            # A case keeps an outcome without being sent only if it wrote, or may have.
            withheld = run is not None and case_id not in causes
            self.problems[case_id] = _gravity(
                outcome, "unexpected_write" if withheld else causes.get(case_id)
            )


class Series(Protocol):
    """The columns of a matrix, each named by a key."""

    noun: str
    summary_name: str
    """The name of the line that has a mark for each whole column."""
    last_is_under_way: bool

    def keys(self) -> Sequence[int]:
        """Oldest first."""
        ...

    def columns(self, keys: Sequence[int], known: Mapping[int, Column], open_view: RunView) -> list[Column]:
        """Those in `known` were returned before, and need not be read again."""
        ...

    def version(self, key: int) -> str | None: ...


class RunSeries:
    """Stored runs, by their keys."""

    noun = "run"
    summary_name = "Verdict"
    last_is_under_way = False

    def __init__(self, store: Store, run_keys: Callable[[], Sequence[int]]) -> None:
        self._store = store
        self._run_keys = run_keys

    def keys(self) -> Sequence[int]:
        return self._run_keys()

    def columns(self, keys: Sequence[int], known: Mapping[int, Column], open_view: RunView) -> list[Column]:
        return [_run_column(self._store, key, known.get(key), open_view) for key in keys]

    def version(self, key: int) -> str | None:
        return history.version(self._store, key)


def _run_column(store: Store, run: int, known: Column | None, open_view: RunView) -> RunColumn:
    column = known if isinstance(known, RunColumn) else RunColumn(store, runs.get(store, run))
    column.refresh(history.revision(store, run), open_view)
    return column


class RoundSeries:
    """A monitor's rounds by their numbers, and then the one that is under way."""

    noun = "round"
    summary_name = "State"

    def __init__(self, store: Store, monitor: int) -> None:
        self._store = store
        self._monitor = monitor
        self._last_number = 0
        self._running: int | None = None
        self._versions: dict[int, str | None] = {}
        self.last_is_under_way = False

    def keys(self) -> Sequence[int]:
        store = self._store
        last = monitors.last_round(store, self._monitor)
        running = monitors.get(store, self._monitor).running
        if last and last.run_id == running:
            running = None
        self._last_number = last.number if last else 0
        self._running = history.run_key(store, running)
        self.last_is_under_way = self._running is not None
        return range(1, self._last_number + self.last_is_under_way + 1)

    def columns(self, keys: Sequence[int], known: Mapping[int, Column], open_view: RunView) -> list[Column]:
        return [self._column(number, known.get(number), open_view) for number in keys]

    def _column(self, number: int, known: Column | None, open_view: RunView) -> Column:
        store = self._store
        if self._running and number > self._last_number:
            same_run = known is not None and known.run_id == history.run_id(store, self._running)
            column = _run_column(store, self._running, known if same_run else None, open_view)
            # Its state is not known until the second tries are over.
            column.mark = symbols.symbol("RUNNING")
            return column
        if isinstance(known, RoundColumn):
            return known
        return RoundColumn(store, history.numbered_round(store, self._monitor, number))

    def version(self, key: int) -> str | None:
        if self._running and key > self._last_number:
            return history.version(self._store, self._running)
        if key not in self._versions:
            self._versions[key] = history.round_version(self._store, self._monitor, key)
        return self._versions[key]
