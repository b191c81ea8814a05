"""Reads from the store what a run's figures are worked out from."""

from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Measured
from tui_eval.verdict.outcome import trials


def measured(store: Store, run: int) -> list[Measured]:
    histories = cases.histories(store, run)
    return [Measured(row, trials(histories[row.key])) for row in cases.rows(store, run)]
