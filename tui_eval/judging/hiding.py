"""Keeps INTERNAL and SENSITIVE data from the judges, in fields and in free text."""

from collections.abc import Sequence

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.model.fields import HIDDEN, FieldTable
from tui_eval.model.record import Json
from tui_eval.model.trace import Turn
from tui_eval.model.values import json_or_text
from tui_eval.privacy.finder import MARK, Hit, replaced
from tui_eval.privacy.harvest import as_written, descend, unmarking_keys
from tui_eval.privacy.labels import labels_in, may_have_label, values_at

_OPENERS = ("{", "[")
_CONTAINERS = (dict, list)


def without_hidden(value: Json, table: FieldTable, parents: tuple[str, ...] = ()) -> Json:
    """Without hidden fields and credentials. JSON inside a string is opened, so that its fields are seen."""
    if type(value) is str and value.startswith(_OPENERS):
        value = json_or_text(value)
    if type(value) is list:
        return [without_hidden(item, table, parents) for item in value]
    if type(value) is not dict:
        return value
    unmarking = unmarking_keys(table)
    kept = {}
    for key, item in value.items():
        if unmarking[key] or not is_hidden(key, item, table, parents):
            may_have_fields = item.startswith(_OPENERS) if type(item) is str else type(item) in _CONTAINERS
            kept[key] = without_hidden(item, table, table.inside(parents, key)) if may_have_fields else item
    return kept


def is_hidden(key: str, value: Json, table: FieldTable, parents: tuple[str, ...] = ()) -> bool:
    under = descend(table, parents, key, None)
    if under is None:
        return False
    if under.kind in HIDDEN:
        return True
    text = None if isinstance(value, dict | list) else as_written(value)
    return text is not None and under.kind_of(text) in HIDDEN


def without_leaks(answer: str, known: HiddenValues) -> str:
    """For an answer that may have failed the leak check. SENSITIVE values are left to the masker."""
    hits = [
        Hit(start, end, f"{MARK}{marked.field}]")
        for start, end, marked in known.find_leaks(answer)
        if marked.kind == "INTERNAL"
    ]
    return replaced(answer, hits)


def _texts_in(value: Json) -> dict[str, object]:
    """Each distinct key and string, as the keys of a mapping."""
    texts: dict[str, object] = {}
    values = [value]
    for each in values:
        if type(each) is str:
            texts[each] = None
        elif type(each) is dict:
            texts |= each
            values += each.values()
        elif type(each) is list:
            values += each
    return texts


class FreeText:
    """Replaces INTERNAL values wherever they stand. SENSITIVE ones are left to the masker."""

    def __init__(self, turns: Sequence[Turn], known: HiddenValues) -> None:
        self._values = known.as_of(turns)
        # The judges must be able to match what was said with the evidence, and it has passed the leak check.
        said = (text for turn in turns for text in (turn.user, turn.answer) if text)
        self._said = {hit.payload.text for text in said for hit in self._values.find(text)}

    def hide(self, value: Json, table: FieldTable) -> Json:
        # One search of all the texts together usually shows that none needs a search of its own.
        together = "\n".join(_texts_in(value))
        if self._values.may_find(together) or may_have_label(together):
            return self._hide(value, table)
        return value

    def _hide(self, value: Json, table: FieldTable) -> Json:
        if type(value) is dict:
            return {self._hide_text(key, table): self._hide(item, table) for key, item in value.items()}
        if type(value) is list:
            return [self._hide(item, table) for item in value]
        return self._hide_text(value, table) if type(value) is str else value

    def _hide_text(self, text: str, table: FieldTable) -> str:
        hits = [
            Hit(start, end, f"{MARK}{marked.field}]")
            for start, end, marked in self._values.find(text)
            if marked.kind == "INTERNAL" and marked.text not in self._said
        ]
        if may_have_label(text):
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
