"""Deletes old runs, but none that a later decision may rest on."""

import time
from collections import Counter

from tui_eval.model.run import Run
from tui_eval.store import runs, transfer
from tui_eval.store.database import Store


def prune(store: Store, keep: int, older_than_days: float, *, dry_run: bool) -> list[Run]:
    """Returns the runs that go."""
    with store.writing():
        every = runs.recent(store)
        reviewed = transfer.reviewed_runs(store)
        newer = Counter[str]()
        shipped = set()
        kept = set[str | None]()
        for run in every:
            lineage = runs.lineage_of(run.spec)
            spec = run.spec
            next_baseline = (
                lineage not in shipped and not spec.recheck_of and runs.summary(store, run).verdict == "SHIP"
            )
            shipped.update([lineage] * next_baseline)
            recent = newer[lineage] < keep or time.time() - run.updated_at < older_than_days * 86400
            newer[lineage] += 1
            if recent or next_baseline or run.live or run.key in reviewed or spec.queue or spec.prompt_change:
                kept |= {run.id, spec.baseline, spec.golden_from, spec.recheck_of}
        gone = [run for run in every if run.id not in kept]
        if not dry_run:
            transfer.delete_runs(store, (run.key for run in gone))
    if gone and not dry_run:
        store.execute("VACUUM")
    return gone
