"""A scenario is stored before its case runs, so its question may hold what only a tool shows to be SENSITIVE."""

import msgspec

from tui_eval.store import erasing
from tui_eval.store.database import Store, encode
from tui_eval.suite.workspace import Workspace


def erase_typed_values(store: Store, run: int, workspace: Workspace) -> None:
    """Stores such scenarios masked. Later work reads the values from their files, as for any sealed scenario."""
    masked = {}
    for case, scenario, stored in erasing.with_masked_question(store, run):
        if (row := _masked(store, case, stored, workspace)) != stored:
            masked[scenario] = row
    if masked:
        erasing.replace_scenarios(store, masked)


def _masked(
    store: Store, case: int, stored: erasing.ScenarioRow, workspace: Workspace
) -> erasing.ScenarioRow:
    from tui_eval.engine.stored_case_masker import StoredCaseMasker

    with store.unmasked():
        masker = StoredCaseMasker(store, case, workspace)
    scenario = masker.scenario()
    if scenario == msgspec.json.decode(stored.body):
        return stored
    info = msgspec.json.decode(stored.info)
    return erasing.ScenarioRow(encode(info | {"question": masker.text(info["question"])}), encode(scenario))
