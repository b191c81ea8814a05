"""A run keeps its own scenarios, but no SENSITIVE value that an author wrote into one."""

import re
from collections.abc import Collection, Sequence

import msgspec

from tui_eval.checks.masks import same_but_masked
from tui_eval.model.contact import CONTACT_KEYS
from tui_eval.model.errors import UsageError
from tui_eval.model.record import fingerprint
from tui_eval.redaction import MARK
from tui_eval.scenario.data import pieces
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace

_MASK_NUMBER = re.compile(rf"({re.escape(MARK)}[^#\]\s]*)#\d+")


class Sealer:
    """Masks scenarios for storing, and finds the files that masked ones came from."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def seal(self, scenario: Scenario) -> str:
        """The masked scenario as JSON, without its owner and runbook. It is still a valid scenario."""
        text = scenario.model_dump_json(exclude_defaults=True, exclude=set(CONTACT_KEYS))
        keys = self._workspace.sensitive_keys
        if scenario.target_parameters:
            keys |= self._workspace.target_parameters.credentials
        if not self._workspace.masker.may_change(keys, text):
            return text
        dumped = msgspec.json.decode(text)
        found = list(pieces(scenario, dumped))
        masker = self._workspace.masker.learning(keys, [piece.labelled for piece in found])
        for piece in found:
            piece.mask(masker)
        return msgspec.json.encode(dumped).decode()

    def is_same(self, sealed: str, scenario: Scenario) -> bool:
        """Whether a stored scenario is this one."""
        return _is_same(sealed, self.seal(scenario))

    def unseal(self, sealed: Collection[str], paths: Sequence[str]) -> dict[str, Scenario]:
        """The scenarios as their files have them, by their sealed text."""
        from tui_eval.suite.scenarios import read_cases, scenario_files

        workspace = self._workspace
        files = scenario_files(workspace, [workspace.root / path for path in paths])
        today = {case.scenario.id: case.scenario for case in read_cases(workspace, files)}
        found = {}
        for text in sealed:
            case = msgspec.json.decode(text)["id"]
            scenario = today.get(case)
            if scenario is None or not self.is_same(text, scenario):
                what = f"Case {case} has a sensitive value that was not stored, and its file has changed."
                raise UsageError(what, "Restore the file, or start a new run.")
            found[text] = scenario
        return found


def _is_same(stored: str, today: str) -> bool:
    """A scenario that came in an export also has masks for what only a tool showed to be SENSITIVE."""
    if stored.count(MARK) > today.count(MARK):
        return same_but_masked(msgspec.json.decode(stored), msgspec.json.decode(today))
    return _identity(stored) == _identity(today)


def _identity(sealed: str) -> str:
    """The same whichever order the keys are in, and so whichever way the masks were numbered."""
    return fingerprint(msgspec.json.decode(_MASK_NUMBER.sub(r"\1", sealed)))
