"""What is kept of a simulated user, beside its messages in the trace."""

from typing import Literal

from tui_eval.model.record import Json, Record

AUDIT = -1
"""The `turn` of the package that asks the judges whether the user kept to its brief."""
AUDIT_RUBRIC = "simulated_user_v1"
SIMULATOR = "(the simulated user)"
"""The name that its cost is kept under, where a judge's cost has the judge's name."""


class Simulation(Record, frozen=True, kw_only=True):
    """A simulated user's part in one attempt."""

    model: str
    brief: dict[str, Json]
    ending: Literal["done", "max_turns"] | None = None
    """None if a failure or an error cut the conversation short."""
