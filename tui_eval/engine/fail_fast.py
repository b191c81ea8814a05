"""Tells a runner when a run with `--fail-fast` is blocked for certain."""

from msgspec.structs import replace

from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.store import cases, jobs
from tui_eval.store.database import Store
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

STOP_REASON = "the verdict is BLOCK, and --fail-fast was given"


class BlockWatch:
    """Follows a run's verdict, counting only the cases that have no work left."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tally = Tally()
        self._known: dict[int, CaseRow] = {}
        self._revision = 0

    def is_blocked(self, store: Store) -> bool:
        # From one back, because the transaction that last looked may have gone on to change more.
        self._revision, rows = cases.changed_rows(store, self._run.key, self._revision - 1)
        for row in rows:
            # Another repeat, or a judge, may yet change the outcome.
            settled = replace(row, standing=None) if row.standing and jobs.pending(store, row.key) else row
            self._tally.replace(self._known.get(row.key), settled)
            self._known[row.key] = settled
        return decide(self._run.spec, self._run.versions, self._tally).verdict == "BLOCK"
