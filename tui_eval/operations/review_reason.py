"""Masks what a reviewer has typed, when most of the case's SENSITIVE values are no longer known."""

from contextlib import suppress

import msgspec

from tui_eval.engine.services import learn_secrets
from tui_eval.model.config import ToolEntry
from tui_eval.model.errors import UsageError
from tui_eval.model.fields import field_key
from tui_eval.model.result import CaseDetail
from tui_eval.model.substitution import placeholders
from tui_eval.operations.location import Location
from tui_eval.privacy.contacts import contacts_in
from tui_eval.privacy.finder import Finder
from tui_eval.redaction import MARK, Masker
from tui_eval.scenario.data import written_data
from tui_eval.scenario.messages import typed_values
from tui_eval.scenario.model import Scenario
from tui_eval.suite.scenarios import read_cases, scenario_files
from tui_eval.suite.workspace import Workspace

_PERHAPS_SENSITIVE = f"{MARK}review]"


def masked_reason(reason: str, detail: CaseDetail, location: Location) -> str:
    stored = msgspec.json.encode([detail.scenario, detail.evidence]).decode()
    masker = _masker(reason, detail, location)
    reason = masker.mask(reason)
    if MARK not in stored:
        return reason
    # A number or an address that the case shows in the clear is none of those that it has masked.
    contacts = Finder[str]()
    unknown = set(contacts_in(reason))
    for contact in unknown:
        contacts.add(contact, contact)
    for contact in unknown - {hit.payload for hit in contacts.find(stored)}:
        masker.remember(contact, _PERHAPS_SENSITIVE)
    return masker.mask(reason)


def _masker(reason: str, detail: CaseDetail, location: Location) -> Masker:
    """It knows the workspace's secrets, the values in the case's file, and those that the reason labels."""
    evidence = detail.evidence
    served = (ToolEntry.model_validate(entry).fields for entry in evidence.catalog.values())
    keys = frozenset(
        field_key(name) for fields in served for name, kind in fields.items() if kind == "SENSITIVE"
    )
    try:
        workspace = location.workspace()
    except UsageError:  # An exported run can be reviewed without its workspace.
        return Masker().learning(keys, [reason, evidence])
    learn_secrets(workspace)
    scenario = _as_written(detail, workspace)
    names = (name for _, name in placeholders(detail.scenario) if name.startswith("env."))
    variables = {name: workspace.variable(name.removeprefix("env.")) for name in names}
    sources = [reason, written_data(scenario), evidence]
    masker = workspace.masker.learning(keys | workspace.sensitive_keys, sources, variables)
    turns = evidence.trace.turns if evidence.trace else ()
    for value, mask in typed_values(scenario, turns, evidence.simulation):
        masker.remember(value, mask)
    return masker


def _as_written(detail: CaseDetail, workspace: Workspace) -> Scenario:
    """Only a scenario that was stored with masks is worth looking for."""
    if MARK in str(detail.scenario):
        with suppress(UsageError):
            for case in read_cases(workspace, scenario_files(workspace)):
                if case.scenario.id == detail.row.info.id:
                    return case.scenario
    return Scenario.model_validate(detail.scenario)
