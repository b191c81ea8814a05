"""Keeps count of what a run spends, against its cost limit."""

from dataclasses import dataclass

from tui_eval.model.trace import Usage


@dataclass
class Budget:
    """A run's cost limit, and what its agent and judges have cost so far."""

    limit: float | None
    spent: float

    def spend(self, usage: Usage | None) -> None:
        """Usage that has no price counts for nothing."""
        if usage and usage.cost:
            self.spent += usage.cost

    @property
    def exhausted(self) -> bool:
        return self.limit is not None and self.spent >= self.limit
