"""Deletes old runs, but none that a later decision may rest on."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from tui_eval.model.errors import UsageError
from tui_eval.model.run import Run
from tui_eval.store import deletion, monitors, runs, transfer
from tui_eval.store.database import Store

_SECONDS_A_DAY = 86_400


def prune(store: Store, keep: int, older_than_days: float, *, dry_run: bool) -> list[Run]:
    """Returns the runs that are deleted, or that would be."""
    with store.reading():
        newest_first = runs.recent(store)
        needed = [
            *_recent(newest_first, keep, older_than_days),
            *_next_baselines(store, newest_first),
            *_lasting(store, newest_first),
        ]
    kept = {run_id for run in needed for run_id in _with_its_sources(run)}
    unneeded = [run for run in newest_first if run.id not in kept]
    if dry_run:
        return unneeded
    try:
        return _delete(store, unneeded, last_key=max((run.key for run in newest_first), default=0))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
            raise
        raise UsageError(
            f"The disk that holds {store.path} is too full to finish pruning. No run is left half deleted.",
            "Free a megabyte on it, and prune again.",
        ) from None


def _delete(store: Store, newest_first: Sequence[Run], last_key: int) -> list[Run]:
    """Other commands go on meanwhile, so a run stays if it has changed or a new run rests on it."""
    deleted = []
    needed: set[str | None] = set()
    deletion.sweep(store)  # An earlier prune may have been interrupted.
    for run in newest_first:
        with store.writing():
            for (key,) in store.execute(
                "SELECT key FROM runs WHERE key > ? ORDER BY key", last_key
            ).fetchall():
                needed |= _with_its_sources(runs.get(store, key))
                last_key = key
            if run.id in needed or runs.by_id(store, run.id) != run:
                needed |= _with_its_sources(run)
                continue
            deletion.delete_run(store, run.key)
        deleted.append(run)
        deletion.sweep(store)
    deletion.shrink_file(store)
    return deleted


def _recent(newest_first: Sequence[Run], keep: int, days: float) -> Iterator[Run]:
    """The last `keep` runs of each lineage, and every run that changed within `days`."""
    newer = Counter[str]()
    for run in newest_first:
        lineage = runs.lineage_of(run.spec)
        if newer[lineage] < keep or time.time() - run.updated_at < days * _SECONDS_A_DAY:
            yield run
        newer[lineage] += 1


def _next_baselines(store: Store, newest_first: Sequence[Run]) -> Iterator[Run]:
    """The latest run that shipped in each lineage."""
    found = set()
    for run in newest_first:
        lineage = runs.lineage_of(run.spec)
        if lineage in found or not run.spec.origin.can_be_baseline:
            continue
        if runs.summary(store, run).verdict == "SHIP":
            found.add(lineage)
            yield run


def _lasting(store: Store, every: Sequence[Run]) -> Iterator[Run]:
    """The runs that are kept whatever their age."""
    reviewed = transfer.reviewed_runs(store)
    evidence = {
        case.run_id
        for monitor in monitors.recent(store)
        for incident in monitors.open_incidents(store, monitor.key)
        for case in incident.cases
    }
    for run in every:
        if run.id in evidence:
            yield run
        if run.live or run.key in reviewed or run.spec.prompt_change or not run.spec.origin.can_be_pruned:
            yield run


def _with_its_sources(run: Run) -> set[str | None]:
    failed_on_its_build = (failure.run for failure in run.spec.failed_before.values())
    return {run.id, run.spec.baseline, run.spec.golden_from, run.spec.origin.replays, *failed_on_its_build}
