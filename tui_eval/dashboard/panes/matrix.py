"""The matrix of cases by runs, under lines for the deploys, the times, the verdicts and the latency."""

from collections.abc import Iterable, Sequence

from textual import events

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, Row, Span, clip, fit, joined, line, spread, width_of
from tui_eval.dashboard.matrix_series import Column
from tui_eval.dashboard.matrix_view import MatrixView
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.widgets import GUTTER, LazyRows, Pane
from tui_eval.model.text import counted, one_line
from tui_eval.presentation.numbers import took

_CELL = 2
_NARROW = 94
_MOST_RUNS = 60
_SHORT_RANGE_SECONDS = 1800
_DAY_SECONDS = 86_400


def _name_width(width: int) -> int:
    return 24 if width < _NARROW else 28


def _room(width: int) -> int:
    """How many runs fit. A wide screen keeps a part for the reasons."""
    for_reasons = 0 if width < _NARROW else width // 3
    return max(1, min(_MOST_RUNS, (width - _name_width(width) - for_reasons) // _CELL))


def _labels(placed: Iterable[tuple[int, Span]]) -> Line:
    """Puts each label over its column. A label is cut short where the next one starts."""
    shown: Line = ()
    for column, label in placed:
        shown = line(fit(shown, column * _CELL), label)
    return shown


class MatrixPane(Pane):
    """The pane of the matrix. Its cursor is on a case, and `matrix` knows the selected run."""

    def __init__(self, session: Session, matrix: MatrixView) -> None:
        super().__init__(self._case_rows, "matrix")
        self.matrix = matrix
        self._session = session
        self._noun = matrix.series.noun
        self._deploys: set[int] = set()

    @property
    def case_id(self) -> str | None:
        ids = self.matrix.case_ids
        return ids[self.cursor] if self.cursor < len(ids) else None

    def _case_rows(self, width: int) -> LazyRows:
        matrix = self.matrix
        held = self.case_id
        matrix.refresh(_room(width), self._session.view)
        ids = matrix.case_ids
        if self.touched and held in ids and held != self.case_id:
            self.cursor = ids.index(held)
            self.call_after_refresh(self.reveal, self.cursor)
        self._find_deploys()
        return LazyRows(range(len(ids)), lambda at: self._case_row(ids[at], at == self.cursor, width))

    def _find_deploys(self) -> None:
        self._deploys = set()
        before = self.matrix.version_before
        for at, column in enumerate(self.matrix.columns):
            if version := column.version:
                if before and version != before:
                    self._deploys.add(at)
                before = version

    def _across(self, name: Piece, marks: Sequence[Span], width: int) -> Line:
        """A name, and then a mark for each run, with a rule at each deploy."""
        spans: list[Span] = list(fit(name, _name_width(width)))
        for at, mark in enumerate(marks):
            spans.append(("│", "accent") if at in self._deploys else (" ", ""))
            spans.append(mark)
        return tuple(spans)

    def _case_row(self, case_id: str, under_cursor: bool, width: int) -> Row:
        matrix = self.matrix
        marks = [_mark(column, case_id) for column in matrix.columns]
        if under_cursor and self.has_focus:
            text, style = marks[matrix.at - matrix.first]
            marks[matrix.at - matrix.first] = (text, f"{style} solid")
        shown = self._across(case_id, marks, width)
        room = width - width_of(shown) - 2
        if room > 12:
            shown = line(shown, "  ", clip((self._reason(case_id), "muted"), room))
        return Row(shown, value=case_id)

    def _reason(self, case_id: str) -> str:
        column = self.matrix.selected
        return one_line(column.reason(case_id), 200) if column else ""

    def header_lines(self, width: int) -> list[Line]:
        matrix = self.matrix
        if (selected := matrix.selected) is None:
            return []
        name_width = _name_width(width)
        verdicts = [column.mark for column in matrix.columns]
        text, style = verdicts[matrix.at - matrix.first]
        verdicts[matrix.at - matrix.first] = (text, f"{style} solid")
        latency = "" if selected.latency is None else took(selected.latency)
        return [
            line(fit(("Time", "muted"), name_width), " ", self._times()),
            self._versions(name_width),
            self._across(spread(("Latency, p95", "muted"), latency, name_width), self._latencies(), width),
            self._across((matrix.series.summary_name, "muted"), verdicts, width),
        ]

    def _times(self) -> Line:
        times = [column.started_at for column in self.matrix.columns]
        pattern = "%b %d"
        if times[-1] - times[0] < _SHORT_RANGE_SECONDS:
            pattern = "%H:%M:%S"
        elif times[-1] - times[0] < _DAY_SECONDS:
            pattern = "%H:%M"
        places = range(0, max(1, len(times) - 3), 6)
        return _labels((at, (symbols.clock(times[at], pattern), "muted")) for at in places)

    def _versions(self, name_width: int) -> Line:
        """The version before the first deploy in sight stands beside the name."""
        matrix = self.matrix
        versions = [one_line(column.version or "", 16) for column in matrix.columns]
        earliest = one_line(matrix.version_before or "", 16) if 0 in self._deploys else versions[0]
        deploys = ((at, (f"▾{versions[at]}", "accent bold")) for at in sorted(self._deploys))
        return line(spread(("Version", "muted"), (earliest, "muted"), name_width), _labels(deploys))

    def _latencies(self) -> list[Span]:
        timed = [column.latency for column in self.matrix.columns]
        blocks = symbols.sparkline([seconds or 0 for seconds in timed])
        pairs = zip(timed, blocks, strict=True)
        return [(" " if seconds is None else block, "accent") for seconds, block in pairs]

    def show_titles(self) -> None:
        matrix = self.matrix
        count = counted(len(matrix.keys), self._noun)
        if len(matrix.columns) < len(matrix.keys):
            count = f"{matrix.first + 1:,} to {matrix.first + len(matrix.columns):,} of {count}"
        title = joined([(f"Cases by {self._noun}", "bold"), (f"{count}, oldest first", "muted")], "  ")
        self.titles(title, self._selection_in_words())

    def _selection_in_words(self) -> Line:
        column = self.matrix.selected
        if column is None or (case_id := self.case_id) is None:
            return ()
        outcome = symbols.badge(column.outcome(case_id))
        if not column.has(case_id):
            outcome = (f"not in this {self._noun}", "muted")
        when = symbols.clock(column.started_at, "%b %d %H:%M:%S")
        return joined([(when, "muted"), column.version or "", outcome, self._reason(case_id)], "  ")

    def go_to_run(self, place: int) -> None:
        self.matrix.move_to(place)
        self.reload()
        self.post_message(self.Moved())

    def action_pan(self, step: int) -> None:
        self.go_to_run(self.matrix.at + step)

    def on_click(self, event: events.Click) -> None:
        """`Pane` handles the same click, and picks the row."""
        if offset := event.get_content_offset(self):
            at = (offset.x - GUTTER - _name_width(self.size.width - GUTTER - 1)) // _CELL
            if 0 <= at < len(self.matrix.columns):
                self.go_to_run(self.matrix.first + at)


def _mark(column: Column, case_id: str) -> Span:
    if not column.has(case_id):
        return " ", "faint"
    outcome = column.outcome(case_id)
    if outcome == "PASS" and case_id in column.blips:
        return "○", "warn"
    text, style = symbols.symbol(outcome)
    return text, style if outcome in ("PASS", None) else f"{style} bold"
