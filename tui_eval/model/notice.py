"""What the webhook is told, whichever service is behind it."""

from typing import Literal

from tui_eval.model.record import Json, Record

AlertAction = Literal["trigger", "resolve"]


class Alert(Record, frozen=True, kw_only=True):
    """What a notice asks of a pager. A `resolve` closes what was triggered with the same key."""

    action: AlertAction
    key: str


class Notice(Record, frozen=True, kw_only=True):
    """One event. Its words and facts are already masked."""

    event: str
    lines: tuple[str, ...]
    """Plain text for people, with the headline first. A chat with a short limit loses the last lines."""
    facts: dict[str, Json]
    """The fields for programs, beside `event` and `text`."""
    alert: Alert | None = None
    """Without one, a pager is not told."""
