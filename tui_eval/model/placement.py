"""Where in a trace something went wrong, and how sure it is whose fault that was."""

from typing import Literal

from tui_eval.model.record import Record

Confidence = Literal["high", "low"]
Doubt = Literal["arguments", "error", "caller", "earlier_write", "unlisted_tool", "data"]
"""What the evidence leaves open when the confidence in a blame is low."""


class Step(Record, frozen=True, kw_only=True):
    """A call in a trace, or a turn's answer."""

    turn: int
    """From 1."""
    call: int | None = None
    """The index in the turn's `every_call`. None means the answer."""
    number: int | None = None
    """Its number in the whole conversation, if the trace has numbered steps."""


class Placement(Record, frozen=True, kw_only=True):
    """Whose fault a failed call or a call's wrong data is."""

    blame: Literal["agent", "tool"]
    doubt: Doubt | None = None
    step: Step | None = None
    tool: str | None = None
