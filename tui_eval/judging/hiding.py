"""Keeps INTERNAL and SENSITIVE data from the judges, in fields and in free text."""

from collections.abc import Sequence

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.model.fields import HIDDEN, FieldClasses, FieldTable
from tui_eval.model.record import Json
from tui_eval.model.trace import Turn
from tui_eval.model.values import json_or_text
from tui_eval.privacy.finder import MARK, Hit, replaced
from tui_eval.privacy.harvest import as_written, descend
from tui_eval.privacy.labels import labels_in, values_at

_OPENERS = ("{", "[")


def without_hidden(value: Json, table: FieldTable, parents: tuple[str, ...] = ()) -> Json:
    """Without hidden fields and credentials. JSON inside a string is opened, so that its fields are seen."""
    if type(value) is str and value.startswith(_OPENERS):
        value = json_or_text(value)
    if type(value) is list:
        return [without_hidden(item, table, parents) for item in value]
    if type(value) is not dict:
        return value
    return {
        key: without_hidden(item, table, table.inside(parents, key))
        for key, item in value.items()
        if not is_hidden(key, item, table, parents)
    }


def is_hidden(key: str, value: Json, table: FieldTable, parents: tuple[str, ...] = ()) -> bool:
    under = descend(table, parents, key, None)
    if under is None:
        return False
    if under.kind in HIDDEN:
        return True
    text = None if isinstance(value, dict | list) else as_written(value)
    return text is not None and under.kind_of(text) in HIDDEN


class FreeText:
    """Replaces INTERNAL values wherever they stand. SENSITIVE ones are left to the masker."""

    def __init__(self, turns: Sequence[Turn], classes: FieldClasses) -> None:
        self._values = HiddenValues(classes)
        self._values.learn(turns)
        # The judges must be able to match what was said with the evidence, and it has passed the leak check.
        said = (text for turn in turns for text in (turn.user, turn.answer) if text)
        self._said = {hit.payload.text for text in said for hit in self._values.find(text)}

    def hide(self, value: Json, table: FieldTable) -> Json:
        if type(value) is dict:
            return {self._hide_text(key, table): self.hide(item, table) for key, item in value.items()}
        if type(value) is list:
            return [self.hide(item, table) for item in value]
        return self._hide_text(value, table) if type(value) is str else value

    def _hide_text(self, text: str, table: FieldTable) -> str:
        hits = [
            Hit(start, end, f"{MARK}{marked.field}]")
            for start, end, marked in self._values.find(text)
            if marked.kind == "INTERNAL" and marked.text not in self._said
        ]
        if ":" in text or "=" in text or "：" in text:
            hits += self._labelled(text, table)
        return replaced(text, hits) if hits else text

    def _labelled(self, text: str, table: FieldTable) -> list[Hit[str]]:
        """A value that is too short to be searched for is still known by its label."""
        hits = []
        for names, start in labels_in(text):
            name = next((name for name in names if table.kind_by_name(name) == "INTERNAL"), None)
            for value in values_at(text, start, in_prose=False)[:1] if name else ():
                if value not in self._said:
                    at = text.index(value, start)
                    hits.append(Hit(at, at + len(value), f"{MARK}{name}]"))
        return hits
