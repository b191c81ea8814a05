"""Keeps a monitor's database small by deleting the runs of old rounds. The rounds keep their outcomes."""

import time

from tui_eval.store import deletion, runs, transfer
from tui_eval.store.database import Store

ROUNDS_WITH_EVIDENCE = 24
"""How many of the latest rounds keep their runs."""
OWN_RUN = "json_extract(spec, '$.origin.kind') = 'monitor' AND json_extract(spec, '$.origin.monitor') = ?1"
# Each run is looked at only until it is deleted or found to be needed, so the work does not grow.
_UNDECIDED = f"""SELECT key FROM runs WHERE key > (SELECT thinned_to FROM monitors WHERE key = ?1)
    AND {OWN_RUN} ORDER BY key DESC LIMIT -1 OFFSET ?2"""
# `instr` saves parsing every incident that there has ever been.
_IN_INCIDENT = """SELECT 1 FROM incidents WHERE monitor = ?1 AND instr(body, ?2)
    AND EXISTS (SELECT 1 FROM json_tree(body) WHERE key = 'runId' AND atom = ?2)"""
_RESTS_ON = """SELECT 1 FROM runs WHERE key > ?1 AND json_extract(spec, '$.origin.kind') IS NOT 'monitor'
    AND ?2 IN (json_extract(spec, '$.baseline'), json_extract(spec, '$.goldenFrom'),
        json_extract(spec, '$.origin.of'))"""


def thin(store: Store, monitor: int) -> None:
    """Deletes this monitor's older runs, except those that an incident, a review or another run rests on.

    The space is not given back to the disk, since the next round takes it.
    """
    with store.writing():
        old = [key for (key,) in store.execute(_UNDECIDED, monitor, ROUNDS_WITH_EVIDENCE)]
        for key in reversed(old):
            if not _is_needed(store, monitor, key):
                _keep_todays_spend(store, monitor, key)
                deletion.delete_run(store, key)
            store.execute("UPDATE monitors SET thinned_to = ? WHERE key = ?", key, monitor)
    deletion.sweep(store)


def _is_needed(store: Store, monitor: int, key: int) -> bool:
    run = runs.get(store, key)
    if run.live or key in transfer.reviewed_runs(store):
        return True
    return bool(store.value(_IN_INCIDENT, monitor, run.id) or store.value(_RESTS_ON, key, run.id))


def _today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time()))


def _keep_todays_spend(store: Store, monitor: int, run: int) -> None:
    sql = """UPDATE monitors SET thinned_day = ?3, thinned_spend = thinned_spend * (thinned_day IS ?3)
        + (SELECT total(cost) FROM spend WHERE run = ?2 AND day = ?3) WHERE key = ?1"""
    store.execute(sql, monitor, run, _today())


def spent_today(store: Store, monitor: int) -> float:
    """What the monitor's rounds have cost since midnight UTC, with those whose runs are deleted."""
    sql = f"""SELECT thinned_spend * (thinned_day IS ?2)
        + (SELECT total(cost) FROM spend CROSS JOIN runs ON runs.key = run WHERE day = ?2 AND {OWN_RUN})
        FROM monitors WHERE key = ?1"""
    return float(store.value(sql, monitor, _today()))
