"""A run's problems as plain lines: each one once, with its file and line, and like ones together."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

from tui_eval.model.result import CaseInfo, CaseRow, Finding, Standing
from tui_eval.model.run import Run
from tui_eval.model.text import one_line
from tui_eval.presentation.baseline import baseline_outcomes
from tui_eval.presentation.cases import severity
from tui_eval.reports.plain import ASCII_MARKS, result_line, result_notes
from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.verdict.change import Change, change_since

PROGRESS_EVERY = 30
"""Seconds."""
_MOST_NAMED_IN_OUTAGE = 10
_WORD = re.compile(r"[\w-]+")
_HTTP_STATUS = re.compile(r"[45]\d\d")


def is_outage(found: Finding) -> bool:
    """Whether it says nothing about the case itself, because a service could not be used."""
    return found.outcome in ("ERROR", "JUDGE_ERROR") and found.blame in ("environment", "judge")


def likeness(found: Finding) -> Hashable:
    """Equal for findings that say the same. An outage's messages differ in their ids and times."""
    reason = _WORD.sub(_unless_numbered, found.reason) if is_outage(found) else found.reason
    return found.outcome, found.blame, found.causes, reason


def _unless_numbered(word: re.Match[str]) -> str:
    has_digit = any(map(str.isdigit, word[0]))
    return "" if has_digit and not _HTTP_STATUS.fullmatch(word[0]) else word[0]


class _Group:
    """The first problem of its kind, and the like ones that have yet to be named."""

    def __init__(self, first_id: str, found: Finding, notes: str) -> None:
        self.first_id = first_id
        self.found = found
        self.notes = notes
        self.waiting: list[CaseInfo] = []


class ProblemLines:
    """Gives the first problem of a kind at once, and gathers like ones until `gathered` or `progress`."""

    def __init__(self, store: Store, run: Run, workspace: Path) -> None:
        self._workspace = workspace
        self._total = run.spec.case_count
        self._before = baseline_outcomes(store, run)
        self._last_lines: dict[str, str | None] = {}
        self._groups: dict[Hashable, _Group] = {}
        self._reported_at = time.monotonic()

    def change(self, row: CaseRow) -> Change | None:
        return change_since(self._before, row.info.id, row.outcome)

    def count_as_done(self, case_id: str) -> None:
        self._last_lines.setdefault(case_id, None)

    def add(self, info: CaseInfo, standing: Standing) -> Iterator[str]:
        found = standing.finding
        changed = change_since(self._before, info.id, found.outcome)
        line = result_line(info.id, standing, changed)
        is_news = line != self._last_lines.get(info.id)
        self._last_lines[info.id] = line
        if line is None or not is_news:
            return
        notes = result_notes(standing, changed)
        kind = (likeness(found), notes)
        if kind in self._groups:
            self._groups[kind].waiting.append(info)
            return
        self._groups[kind] = _Group(info.id, found, notes)
        yield f"{line} | {self._file(info)}:{info.line}" if info.file else line

    def gathered(self) -> Iterator[str]:
        """The like problems since the last call, by file."""
        for group in self._groups.values():
            if group.waiting:
                yield from self._group_lines(group)
                group.waiting = []

    def progress(self) -> Iterator[str]:
        """Now and then, the like problems so far and a sign of life."""
        if time.monotonic() - self._reported_at < PROGRESS_EVERY:
            return
        self._reported_at = time.monotonic()
        yield from self.gathered()
        done = len(self._last_lines)
        # A queue has no total, because jobs are added while it is worked on.
        yield f"... {done:,} of {self._total:,} done" if done <= self._total else f"... {done:,} done"

    def _group_lines(self, group: _Group) -> Iterator[str]:
        alike = sorted(group.waiting, key=lambda info: (info.file or "", info.line or 0))
        outcome = group.found.outcome
        more = f"{len(alike):,} more {outcome}"
        yield f"{ASCII_MARKS[outcome]} {more} like {one_line(group.first_id)} [{group.notes}]"
        named = alike[:_MOST_NAMED_IN_OUTAGE] if is_outage(group.found) else alike
        by_file = defaultdict[str, list[str]](list)
        for info in named:
            where = f" (line {info.line})" if info.file else ""
            by_file[self._file(info)].append(one_line(info.id) + where)
        for file, names in by_file.items():
            yield f"        {file}: {', '.join(names)}" if file else f"        {', '.join(names)}"
        if len(named) < len(alike):
            yield f"        The report lists the other {len(alike) - len(named):,}."

    def _file(self, info: CaseInfo) -> str:
        return one_line(str(self._workspace / info.file), 1000) if info.file else ""


def worst_first(
    store: Store, run: Run, workspace: Path, rows: Sequence[CaseRow] | None = None
) -> Iterator[str]:
    """The problems that a run has so far, or that these rows of it have."""
    lines = ProblemLines(store, run, workspace)
    if rows is None:
        rows = cases.rows(store, run.key)
    for row in sorted(rows, key=lambda row: severity(run, row, lines.change(row))):
        if row.standing:
            yield from lines.add(row.info, row.standing)
    yield from lines.gathered()


def follow(
    store: Store, run: Run, workspace: Path, going: Callable[[], bool], pause: Callable[[float], None]
) -> Iterator[str]:
    """Each problem of a run that another process works on, as it becomes known."""
    lines = ProblemLines(store, run, workspace)
    revision = 0
    while True:
        more = going()
        revision, rows = cases.changed_rows(store, run.key, revision)
        for row in rows:
            if row.standing:
                yield from lines.add(row.info, row.standing)
        if not more:
            break
        yield from lines.progress()
        pause(0.1)
    yield from lines.gathered()
