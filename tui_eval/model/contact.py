"""Who to call about a problem."""

from tui_eval.model.record import Record

CONTACT_KEYS = frozenset({"owner", "runbook"})
"""They decide nothing, so they are left out wherever scenarios or catalogs are compared."""


class Contact(Record, frozen=True, kw_only=True):
    """The owner and the runbook of a scenario or a tool."""

    owner: str | None = None
    runbook: str | None = None
