"""Version 0.1.0 did not count crossed tenants and SENSITIVE leaks, which no gate may excuse today."""

from msgspec.structs import replace

from tui_eval.model.result import Attempt, CaseRow, CheckResult
from tui_eval.store import cases, evidence
from tui_eval.store.database import Store

_CAUSES = frozenset({"leak", "tenant_mismatch"})
_MARK = "[masked:"
"""How that version began a mask."""


def with_exposures_counted(store: Store, run: int, row: CaseRow) -> CaseRow:
    """Counts them from the stored checks of a case that failed under that version, and stores the count."""
    standing = row.standing
    # Every failure of a later version has a confidence.
    if (
        standing is None
        or standing.finding.outcome != "FAIL"
        or standing.finding.confidence
        or standing.exposures
    ):
        return row
    with store.unmasked():
        attempts = (event for event in cases.events(store, row.key) if isinstance(event, Attempt))
        suspects = [each.number for each in attempts if not _CAUSES.isdisjoint(each.finding.causes)]
        checks = [
            check for number in suspects for check in evidence.of_attempt(store, row.key, number).checks
        ]
    count = sum(map(_was_exposure, checks))
    if not count:
        return row
    counted = replace(standing, exposures=count)
    sql = "UPDATE cases SET standing = json_set(standing, '$.exposures', ?), revision = ? WHERE key = ?"
    store.execute(sql, count, store.revise(run), row.key)
    return replace(row, standing=counted)


def _was_exposure(check: CheckResult) -> bool:
    """Only a SENSITIVE value was masked."""
    if check.cause == "leak":
        return any(_MARK in text for text in check.excerpts)
    return check.cause == "tenant_mismatch"
