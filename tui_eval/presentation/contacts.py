"""Whose problem a case is."""

from tui_eval.model.contact import Contact
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.model.trace import bare_name

_NOBODY = Contact()


def contact_for(run: Run, row: CaseRow) -> Contact:
    """The contact of the tool that is blamed. The scenario's own fills in whatever that leaves open."""
    own = row.info.contact or _NOBODY
    found = row.standing.finding if row.standing else None
    if found is None or found.blame != "tool" or not found.tool:
        return own
    known = run.spec.tool_contacts
    of_tool = known.get(found.tool) or known.get(bare_name(found.tool)) or _NOBODY
    return Contact(owner=of_tool.owner or own.owner, runbook=of_tool.runbook or own.runbook)


def contact_in_words(contact: Contact) -> list[str]:
    named = {"owner": contact.owner, "runbook": contact.runbook}
    return [f"{name} {value}" for name, value in named.items() if value]
