"""A run's cases as the gate sees them, kept so that a live view can update one row at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import NamedTuple

from tui_eval.model.result import Before, CaseRow, Outcome, Standing

MOST_NAMED = 100


class CaseProfile(NamedTuple):
    """All that the gate needs to know about a case. Cases with the same profile are counted together."""

    groups: tuple[str | None, ...]
    outcome: Outcome | None
    side_effect: bool
    waived: bool
    before: Outcome | None
    """The case's outcome in the baseline."""
    behind: tuple[Outcome, ...]
    """The other outcomes that the case's error hides, worst first."""
    exposure: bool
    failed_before: bool
    """It failed in another run of the same build, and has not been reviewed."""
    harmed_before: bool
    """That failure had a side effect or an exposure."""


def classify(row: CaseRow) -> CaseProfile:
    info = row.info
    standing = row.standing
    earlier = standing.failed_before if standing else None
    return CaseProfile(
        (info.stability, info.risk, "must-refuse" if info.must_refuse else None),
        standing.finding.outcome if standing else None,
        bool(standing and standing.side_effects),
        info.waived,
        info.before.outcome if info.before else None,
        standing.behind if standing else (),
        bool(standing and standing.exposures),
        earlier is not None,
        bool(earlier and earlier.harmful),
    )


class Tally:
    """A run's case ids, grouped by profile, so that a rule need not visit every case."""

    def __init__(self, rows: Iterable[CaseRow] = ()) -> None:
        self._ids: defaultdict[CaseProfile, dict[str, None]] = defaultdict(dict)
        self.pairs: dict[str, tuple[Before, Standing]] = {}
        """The cases that ran both here and in the baseline."""
        for row in rows:
            self.replace(None, row)

    def replace(self, old: CaseRow | None, new: CaseRow) -> None:
        if old:
            del self._ids[classify(old)][old.info.id]
            self.pairs.pop(old.info.id, None)
        self._ids[classify(new)][new.info.id] = None
        before = new.info.before
        if before and new.standing and "ERROR" not in (before.outcome, new.outcome):
            self.pairs[new.info.id] = before, new.standing

    def count(self, wanted: Callable[[CaseProfile], object]) -> int:
        return sum(len(ids) for profile, ids in self._ids.items() if ids and wanted(profile))

    def named(self, wanted: Callable[[CaseProfile], object]) -> tuple[str, ...]:
        """Return the ids of the first cases whose profile is wanted."""
        chosen = (ids for profile, ids in self._ids.items() if ids and wanted(profile))
        return tuple(islice(chain.from_iterable(chosen), MOST_NAMED))
