"""Cases by runs, as the dashboard knows them. Only the runs and cases in sight are read."""

from collections.abc import Callable, Sequence

from tui_eval.dashboard.run_view import RunView
from tui_eval.model.causes import CAUSES
from tui_eval.model.result import WORST_FIRST, CaseRow, Outcome
from tui_eval.model.run import Run
from tui_eval.presentation.runs import verdict_so_far
from tui_eval.store import cases, history, runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import rank

_MOST_RANKED = 20_000
"""The outcomes that are read to put the problems first. They come from the newest runs in sight."""
_MOST_TIMED = 250
_CAUSE_ORDER = {code: order for order, code in enumerate(CAUSES)}


class Column:
    """One run of the matrix, which reads its cases as they are asked for."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self.run = run
        self.verdict = "RUNNING"
        self.latency: float | None = None
        """The agent's p95, in seconds."""
        self.outcomes: dict[str, Outcome | None] = {}
        """Every case, once `read_all` has been called."""
        self.problems: dict[str, tuple[int, int]] = {}
        """Those that did not pass, each with a key that sorts the worst first."""
        self._revision = 0
        self._all_read_at = 0
        self._rows: dict[str, CaseRow | None] = {}
        self._looked_up: dict[str, history.Mark | None] = {}

    def refresh(self, revision: int, open_view: RunView) -> None:
        if revision == self._revision and not self.run.live:
            return
        store = self._store
        self.run = runs.get(store, self.run.key)
        if self.run.key == open_view.run.key:
            open_view.poll()
            self.verdict = open_view.verdict
        elif self.run.live:
            self.verdict = "RUNNING"
        else:
            self.verdict = verdict_so_far(self.run, runs.summary(store, self.run))
        if revision != self._revision:
            self._revision = revision
            self._rows.clear()
            self._looked_up.clear()
            timed = sorted(history.latencies(store, self.run.key, _MOST_TIMED))
            self.latency = timed[rank(len(timed), 0.95)] if timed else None

    def read_all(self) -> None:
        if self._all_read_at == self._revision:
            return
        for case_id, outcome, cause in history.marks(self._store, self.run.key, self._all_read_at):
            self.outcomes[case_id] = outcome
            self.problems.pop(case_id, None)
            if outcome and outcome != "PASS":
                self.problems[case_id] = (WORST_FIRST.index(outcome), _CAUSE_ORDER.get(cause or "", 0))
        self._all_read_at = self._revision

    def has(self, case_id: str) -> bool:
        if self._all_read_at == self._revision:
            return case_id in self.outcomes
        return self._look_up(case_id) is not None

    def outcome(self, case_id: str) -> Outcome | None:
        """None for a case that is unfinished, or is not in the run."""
        if self._all_read_at == self._revision:
            return self.outcomes.get(case_id)
        mark = self._look_up(case_id)
        return mark.outcome if mark else None

    def _look_up(self, case_id: str) -> history.Mark | None:
        if case_id not in self._looked_up:
            self._looked_up[case_id] = history.mark(self._store, self.run.key, case_id)
        return self._looked_up[case_id]

    def row(self, case_id: str) -> CaseRow | None:
        if case_id not in self._rows:
            self._rows[case_id] = cases.find(self._store, self.run.key, case_id)
        return self._rows[case_id]


class MatrixView:
    """A window on a series of runs, oldest first, with one run selected and the cases in order."""

    def __init__(self, store: Store, series: Callable[[], Sequence[int]]) -> None:
        self._store = store
        self._series = series
        self._data_version: int | None = None
        self.keys: Sequence[int] = ()
        self.chosen: int | None = None
        """The key of the selected run. Without one, the selection stays on the newest."""
        self.at = 0
        """The place of the selected run in `keys`."""
        self.first = 0
        """The place of the first run in sight."""
        self.columns: list[Column] = []
        self.version_before: str | None = None
        """That of the run just out of sight, so that a deploy in the first column is marked."""
        self.case_ids: list[str] = []
        self.problem_count = 0

    @property
    def selected(self) -> Column | None:
        return self.columns[self.at - self.first] if self.columns else None

    def choose(self, key: int) -> None:
        """Selects a run, which may belong to another series."""
        self.chosen = key
        if key not in self.keys:
            self._data_version = None

    def move_to(self, place: int) -> None:
        self.chosen = self.keys[max(0, place)] if place < len(self.keys) - 1 else None

    def refresh(self, room: int, open_view: RunView) -> None:
        """`room` is the number of runs that fit. `open_view` already knows the verdict of its own run."""
        store = self._store
        with store.reading():
            if (version := store.data_version) != self._data_version:
                self._data_version = version
                self.keys = self._series()
            self._place_window(room)
            known = {column.run.key: column for column in self.columns}
            self.columns = []
            for key, revision in history.revisions(store, self.keys[self.first : self.first + room]):
                column = known.get(key) or Column(store, runs.get(store, key))
                column.refresh(revision, open_view)
                self.columns.append(column)
            self.version_before = history.version(store, self.keys[self.first - 1]) if self.first else None
            self._order_cases()

    def _place_window(self, room: int) -> None:
        count = len(self.keys)
        self.at = self.keys.index(self.chosen) if self.chosen in self.keys else count - 1
        if not self.first - 1 <= self.at <= self.first + room:
            self.first = self.at - room // 2
        self.first = max(self.at - room + 1, min(self.first, self.at))
        self.first = max(0, min(self.first, count - room))

    def _order_cases(self) -> None:
        """Cases that are still wrong come first, then those that have recovered, each with the worst first."""
        read = self._columns_to_rank()
        keys: dict[str, tuple[bool, tuple[int, int]]] = {}
        for age, column in enumerate(read):
            column.read_all()
            for case_id in column.problems.keys() - keys.keys():
                recovered = any(newer.outcomes.get(case_id) == "PASS" for newer in read[:age])
                keys[case_id] = (recovered, column.problems[case_id])
        problems = sorted(keys, key=lambda case_id: (keys[case_id], case_id))
        others = self.selected.outcomes if self.selected else {}
        self.case_ids = problems + [case_id for case_id in others if case_id not in keys]
        self.problem_count = len(problems)

    def _columns_to_rank(self) -> list[Column]:
        """Newest first. The selected run is always among them."""
        read = []
        outcomes = 0
        for column in reversed(self.columns):
            outcomes += column.run.spec.case_count
            if outcomes <= _MOST_RANKED or column is self.selected:
                read.append(column)
        return read

    def next_deploy(self, step: int) -> int | None:
        """The place of the nearest run, later or earlier, whose version differs from that of the one before."""
        found = history.deploys(self._store, self.keys)
        if step > 0:
            return next((place for place in found if place > self.at), None)
        return next((place for place in reversed(found) if place < self.at), None)
