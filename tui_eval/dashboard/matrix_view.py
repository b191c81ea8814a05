"""The part of a matrix that is in sight, with the selected column and the order of the cases."""

from collections.abc import Sequence

from tui_eval.dashboard.matrix_series import Column, Gravity, Series
from tui_eval.dashboard.run_view import RunView
from tui_eval.store.database import Store

_MOST_RANKED = 20_000
"""The outcomes that are read to put the problems first. They come from the newest columns in sight."""


class MatrixView:
    """A window on a series of columns, oldest first. A column's place is its index in `keys`."""

    def __init__(self, store: Store, series: Series) -> None:
        self._store = store
        self.series = series
        self._data_version: int | None = None
        self.keys: Sequence[int] = ()
        self.chosen: int | None = None
        """The key of the selected column. Without one, the selection stays on the newest that has finished."""
        self.at = 0
        """The place of the selected column."""
        self.first = 0
        """The place of the first column in sight."""
        self.columns: list[Column] = []
        self._known: dict[int, Column] = {}
        self.version_before: str | None = None
        """That of the column just out of sight, so that a deploy in the first one is marked."""
        self.case_ids: list[str] = []
        self._problems: dict[str, None] = {}
        self._ranked_from: list[tuple[Column, int]] = []
        self._listed_from: Column | None = None

    @property
    def selected(self) -> Column | None:
        return self.columns[self.at - self.first] if self.columns else None

    @property
    def _newest(self) -> int:
        return max(0, len(self.keys) - 1 - self.series.last_is_under_way)

    def choose(self, key: int) -> None:
        """Selects a column. If it is not among the keys, the series is asked for them again."""
        self.chosen = key
        if key not in self.keys:
            self._data_version = None

    def move_to(self, place: int) -> None:
        place = max(0, min(place, len(self.keys) - 1))
        self.chosen = None if place == self._newest else self.keys[place]

    def refresh(self, room: int, open_view: RunView) -> None:
        """`room` is the number of columns that fit."""
        store = self._store
        with store.reading():
            if (version := store.data_version) != self._data_version:
                self._data_version = version
                self.keys = self.series.keys()
            self._place_window(room)
            in_sight = self.keys[self.first : self.first + room]
            self.columns = self.series.columns(in_sight, self._known, open_view)
            self._known = dict(zip(in_sight, self.columns, strict=True))
            self.version_before = self.series.version(self.keys[self.first - 1]) if self.first else None
            self._order_cases()

    def _place_window(self, room: int) -> None:
        count = len(self.keys)
        if self.chosen is not None and self.chosen in self.keys:
            self.at = self.keys.index(self.chosen)
        else:
            self.at = self._newest
            self.first = count - room
        if not self.first - 1 <= self.at <= self.first + room:
            self.first = self.at - room // 2
        self.first = max(self.at - room + 1, min(self.first, self.at))
        self.first = max(0, min(self.first, count - room))

    def _order_cases(self) -> None:
        """Problems come first. Every key asks for this, so it is worked out only when something has changed."""
        read = self._columns_to_rank()
        for column in read:
            column.read_all()
        readings = [(column, column.readings) for column in read]
        if readings != self._ranked_from:
            self._ranked_from = readings
            self._problems = _ranked_problems(read)
        elif self.selected is self._listed_from:
            return
        self._listed_from = self.selected
        others = self.selected.outcomes if self.selected else {}
        self.case_ids = list(self._problems | dict.fromkeys(others))

    def _columns_to_rank(self) -> list[Column]:
        """Newest first. The selected one is always among them."""
        read = []
        outcomes = 0
        for column in reversed(self.columns):
            outcomes += column.case_count
            if outcomes <= _MOST_RANKED or column is self.selected:
                read.append(column)
        return read

    def next_deploy(self, step: int) -> int | None:
        """The place of the nearest column, later or earlier, that is the first of its version."""
        start = self.at if step > 0 else self.at - 1
        end = len(self.keys) if step > 0 else -1
        last_place = start
        last_version = None
        with self._store.reading():
            for place in range(start, end, step):
                if version := self.series.version(self.keys[place]):
                    if last_version not in (None, version):
                        return max(place, last_place)
                    last_place = place
                    last_version = version
        return None


def _ranked_problems(newest_first: Sequence[Column]) -> dict[str, None]:
    """Cases that are still wrong come first, then those that have recovered, each with the worst first."""
    order: dict[str, tuple[bool, Gravity, str]] = {}
    passed_since: set[str] = set()
    for column in newest_first:
        # A blip is a problem that has passed in its own column.
        passed_since.update(case_id for case_id, outcome in column.outcomes.items() if outcome == "PASS")
        for case_id, gravity in column.problems.items():
            rank = order.setdefault(case_id, (case_id in passed_since, gravity, case_id))
            if rank[0]:  # It has recovered, and is remembered for its worst round.
                order[case_id] = min(rank, (True, gravity, case_id))
    return dict.fromkeys(sorted(order, key=order.__getitem__))
