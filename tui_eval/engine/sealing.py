"""A run keeps its own scenarios, but no SENSITIVE value that an author wrote into one."""

from collections.abc import Collection, Sequence

import msgspec

from tui_eval.model.errors import UsageError
from tui_eval.model.fields import FieldClasses
from tui_eval.model.paths import names_in
from tui_eval.model.record import Json
from tui_eval.model.scenario import Scenario
from tui_eval.redaction import Masker
from tui_eval.suite.workspace import Workspace

_DATA = frozenset({"arguments", "params", "business_context", "facts", "equals", "value"})
_WORDS = frozenset(
    {"user", "objective", "description", "answer_requirements", "contains", "omits", "no_leak"}
)


class Sealer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._keys = FieldClasses(workspace.config, workspace.config.leakage_policies).sensitive_keys

    def seal(self, scenario: Scenario) -> str:
        """As JSON, and still a valid scenario."""
        text, masker = scenario.model_dump_json(exclude_defaults=True), self._workspace.masker
        if not masker.may_change(self._keys, text):
            return text
        data, found = msgspec.json.decode(text), list[Json]()
        _gather(data, found)
        return msgspec.json.encode(_masked(data, masker.learning(self._keys, found))).decode()

    def unseal(self, sealed: Collection[str], paths: Sequence[str]) -> dict[str, Scenario]:
        """The scenarios as their files have them, by their sealed text."""
        from tui_eval.suite.scenarios import load_cases, scenario_files

        workspace = self._workspace
        today = load_cases(workspace, scenario_files(workspace, [workspace.root / path for path in paths]))
        found = {text: case.scenario for case in today if (text := self.seal(case.scenario)) in sealed}
        if missing := next((text for text in sealed if text not in found), None):
            what = f"Case {msgspec.json.decode(missing)['id']} has an unstored sensitive value, and its file has changed."
            raise UsageError(what, "Restore the file, or start a new run.")
        return found


def _gather(value: Json, found: list[Json]) -> None:
    """Everything that is data, under the name of its field."""
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        if key == "facts" and isinstance(item, list):
            found += [{fact["field"]: fact["value"]} for fact in item]
        elif key == "equals":
            found += [{next(reversed(names_in(path)), ""): expected} for path, expected in item.items()]
        elif key in _DATA or key in _WORDS:
            found.append(item)
        elif key != "schemas":
            _gather(item, found)


def _masked(value: Json, masker: Masker) -> Json:
    if isinstance(value, list):
        return [_masked(item, masker) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item
        if key == "schemas"
        else masker.mask(item)
        if key in _DATA or key in _WORDS
        else _masked(item, masker)
        for key, item in value.items()
    }
