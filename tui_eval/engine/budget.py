"""Keeps count of what a run spends, against its cost limit."""

from dataclasses import dataclass

from tui_eval.model.trace import Usage
from tui_eval.store import runs
from tui_eval.store.database import Store


@dataclass
class Budget:
    """A run's cost limit, and what its agent and judges have cost so far."""

    limit: float | None
    spent: float
    applies: bool = True
    """The limit holds for the run's own work, not for a batch that is asked for later."""

    def spend(self, usage: Usage | None) -> None:
        """Usage that has no price counts for nothing."""
        if usage and usage.cost:
            self.spent += usage.cost

    def catch_up(self, store: Store, run: int) -> None:
        """Takes in what the run's other runners have spent, and a limit that one of them has set."""
        if not self.applies:
            return
        self.limit = store.value("SELECT json_extract(spec, '$.maxCost') FROM runs WHERE key = ?", run)
        if self.limit is not None:
            # This runner's latest spending may not be stored yet.
            self.spent = max(self.spent, runs.cost(store, run).known)

    @property
    def exhausted(self) -> bool:
        return self.applies and self.limit is not None and self.spent >= self.limit
