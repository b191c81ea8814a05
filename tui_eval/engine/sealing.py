"""A run keeps its own scenarios, but no SENSITIVE value that an author wrote into one."""

import re
from collections.abc import Collection, Iterator, Sequence

import msgspec

from tui_eval.model.errors import UsageError
from tui_eval.model.paths import names_in
from tui_eval.model.record import Json
from tui_eval.redaction import Masker
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace

_DATA = frozenset({"arguments", "params", "business_context", "facts", "equals", "value", "parameters"})
_WORDS = frozenset(
    {"user", "objective", "description", "answer_requirements", "contains", "omits", "no_leak", "tags"}
)


_IN_SCHEMA = ("const", "enum", "default", "examples")


class Sealer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def seal(self, scenario: Scenario) -> str:
        """As JSON, and still a valid scenario."""
        text = scenario.model_dump_json(exclude_defaults=True)
        masker = self._workspace.masker
        if not masker.may_change(self._workspace.sensitive_keys, text):
            return text
        data = msgspec.json.decode(text)
        masker = masker.learning(self._workspace.sensitive_keys, list(written_data(data)))
        return msgspec.json.encode(_masked(data, masker)).decode()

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


def written_data(value: Json) -> Iterator[Json]:
    """Everything in a scenario that is data, under the name of its field."""
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        if key == "facts" and isinstance(item, list):
            yield from ({fact["field"]: fact["value"]} for fact in item)
        elif key == "equals":
            yield from ({_field(path): expected} for path, expected in item.items())
        elif key == "schemas":
            for path, schema in item.items():
                yield from ({field: part[word]} for part, word, field in _literals(schema, _field(path)))
        elif key in _DATA or key in _WORDS:
            yield item
        else:
            yield from written_data(item)


def _field(path: str) -> str:
    return next(reversed(names_in(path)), "")


def _literals(schema: Json, field: str) -> Iterator[tuple[dict[str, Json], str, str]]:
    """Where a JSON Schema spells out a value: the part, its keyword, and the field that it is for."""
    if isinstance(schema, list):
        for item in schema:
            yield from _literals(item, field)
    for word, item in schema.items() if isinstance(schema, dict) else ():
        if word in _IN_SCHEMA:
            yield schema, word, field
        elif word == "properties" and isinstance(item, dict):
            for name, part in item.items():
                yield from _literals(part, name)
        else:
            yield from _literals(item, field)


def _masked(value: Json, masker: Masker) -> Json:
    if isinstance(value, list):
        return [_masked(item, masker) for item in value]
    return (
        {key: _masked_part(key, item, masker) for key, item in value.items()}
        if isinstance(value, dict)
        else value
    )


def _masked_part(key: str, item: Json, masker: Masker) -> Json:
    if key == "schemas":
        for path, schema in item.items():
            for part, word, field in _literals(schema, _field(path)):
                (part[word],) = masker.mask({field: part[word]}).values()
        return item
    if key == "matches":
        return [re.sub(r"(?<!\\)\[masked:", r"\\\g<0>", masker.mask(pattern)) for pattern in item]
    return masker.mask(item) if key in _DATA or key in _WORDS else _masked(item, masker)
