"""Collects the values in some data that a class or a credential's name marks."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple, get_type_hints

from tui_eval.model.config import FieldClass
from tui_eval.model.fields import HIDDEN, FieldTable
from tui_eval.model.record import Json, Record
from tui_eval.model.structure import is_structure, label_of
from tui_eval.privacy import credentials
from tui_eval.privacy.contacts import contacts_in, listed_at
from tui_eval.privacy.finder import MARK
from tui_eval.privacy.labels import labels_in, may_have_field, values_at
from tui_eval.privacy.tables import cells_in, with_header_applied, with_value_named

_PLACEHOLDER = re.compile(r"\$\{(env|capture)\.[\w.]+\}")
_NO_VALUE = re.compile(
    r"(none|null|nil|n/?a|unknown|missing|empty|true|false|hidden|private|redacted|withheld|unavailable|undefined"
    r"|not (available|found|set|provided|given|on file|known)|\[\w+\]|[*x•#_ -]+|未知|暂无|保密|未填写)\.?",
    re.IGNORECASE,
)
_TOOL_DATA = ("arguments", "result", "extra_results")
_MOST_KEYS = 2_000
_TEXTLESS = frozenset({int, float, bool, type(None)})


class Marked(NamedTuple):
    """A value of a field that has a class."""

    text: str
    kind: FieldClass
    field: str
    label: str = ""
    """For a value in plain text, what stands just before it."""


class Under(NamedTuple):
    """The field that some data stands under. `kind` is None for a name that may only be a credential's."""

    field: str
    kind: FieldClass | None

    def kind_of(self, text: str) -> FieldClass | None:
        if self.kind != "SENSITIVE" and credentials.is_credential(self.field, text):
            return "SENSITIVE"
        return self.kind


def descend(table: FieldTable, parents: tuple[str, ...], key: str, under: Under | None) -> Under | None:
    """What the value of `key` stands under. Everything inside a hidden field is hidden."""
    kind = table.kind_at(parents, key)
    if kind == "SENSITIVE" and not (under and under.kind == "SENSITIVE"):
        return Under(key, kind)
    if under and under.kind in HIDDEN:
        credential = under.kind == "INTERNAL" and credentials.names_credential(key)
        return Under(key, under.kind) if credential else under
    if kind or credentials.names_credential(key):
        return Under(key, kind)
    return under


class _Unmarking(dict[str, bool]):
    """Whether a key leaves its value unmarked wherever it stands. It is filled in as keys are met."""

    def __init__(self, table: FieldTable) -> None:
        self._table = table

    def __missing__(self, key: str) -> bool:
        if len(self) >= _MOST_KEYS:
            self.clear()
        leaves_unmarked = not (self._table.kind_by_name(key) or credentials.names_credential(key))
        self[key] = leaves_unmarked
        return leaves_unmarked


@lru_cache(maxsize=256)
def unmarking_keys(table: FieldTable) -> Mapping[str, bool]:
    """For a key that is true here, `descend` changes nothing. Most keys are, and this is quicker to ask."""
    return _Unmarking(table)


def as_written(value: Json) -> str | None:
    """A plain value's text. None for what is no value, such as null, a mask or ${env.PASSWORD}."""
    if value is None or isinstance(value, bool):
        return None
    text = str(value).removesuffix(".0") if type(value) is float else str(value)
    if not text or text.startswith(MARK) or _PLACEHOLDER.fullmatch(text):
        return None
    return text


def says_nothing(text: str) -> bool:
    """Such as "not available", which an answer may well repeat."""
    return bool(_NO_VALUE.fullmatch(text))


@cache
def data_attributes(kind: type[Record]) -> dict[str, str | None]:
    """Every attribute whose type does not say that it is structure, with the attribute that labels it."""
    types = get_type_hints(kind, include_extras=True)
    return {
        name: label_of(types[name])
        for name in kind.__struct_fields__
        if not is_structure(types[name], int, float)
    }


def harvest(data: Json, table: FieldTable, *, from_tool: bool = False) -> list[Marked]:
    """Text that is not `from_tool` is prose, in which fewer things are values."""
    harvester = _Harvester(table)
    harvester.walk(data, (), None, from_tool)
    return harvester.found


class _Harvester:
    """One walk through some data."""

    def __init__(self, table: FieldTable) -> None:
        self._table = table
        self._unmarking = unmarking_keys(table)
        self.found: list[Marked] = []

    def walk(self, value: Json, parents: tuple[str, ...], under: Under | None, from_tool: bool) -> None:
        table = self._table
        if isinstance(value, dict):
            if from_tool and ("value" in value or "Value" in value):
                value = with_value_named(value)
            for key, item in value.items():
                if under is None and self._unmarking[key]:
                    kind = type(item)
                    if kind in _TEXTLESS or (kind is str and "@" not in item and not may_have_field(item)):
                        continue
                self.walk(item, table.inside(parents, key), descend(table, parents, key, under), from_tool)
        elif isinstance(value, (list, tuple)):
            if from_tool and value and type(value[0]) is list:
                value = with_header_applied(value)
            for item in value:
                self.walk(item, parents, under, from_tool)
        elif isinstance(value, Record):
            for name, label in data_attributes(type(value)).items():
                field = descend(table, (), getattr(value, label), None) if label else None
                self.walk(getattr(value, name), (), field, name in _TOOL_DATA)
        else:
            if under and (text := as_written(value)):
                self._take(text, under)
            if type(value) is str and ("@" in value or may_have_field(value)):
                self._read(value, from_tool)

    def _take(self, text: str, under: Under, label: str = "") -> None:
        kind = under.kind_of(text)
        if kind is None or kind == "PUBLIC":
            return
        self.found.append(Marked(text, kind, under.field, label))
        if kind != "SENSITIVE" or text.isdecimal():
            return
        if credentials.names_credential(under.field):
            self.found += [Marked(part, kind, under.field) for part in credentials.parts_of(text)]
        # What follows a label may run on into a sentence about other numbers.
        elif not label:
            self.found += [Marked(part, kind, under.field) for part in contacts_in(text) if part != text]

    def _read(self, text: str, from_tool: bool) -> None:
        if "@" in text:
            passwords = filter(as_written, credentials.passwords_in_urls(text))
            self.found += [Marked(password, "SENSITIVE", "password") for password in passwords]
        if from_tool:
            for name, cell in cells_in(text, lambda name: not self._unmarking[name]):
                if as_written(cell) and (field := self._field_among([name])):
                    self._take(cell, field)
        for names, start in labels_in(text):
            if text.startswith((MARK, "${"), start) or not (under := self._field_among(names)):
                continue
            # A tool may return a help page, so a credential in text must look like one.
            in_prose = under.kind is None or not from_tool
            label = text[max(start - len(under.field) - 3, 0) : start]
            for value in filter(as_written, values_at(text, start, in_prose=in_prose)):
                self._take(value, under, label)
            if under.kind == "SENSITIVE":
                self.found += [Marked(each, under.kind, under.field) for each in listed_at(text, start)]

    def _field_among(self, names: list[str]) -> Under | None:
        for name in names:
            if kind := self._table.kind_by_name(name):
                return Under(name, kind)
        if "page" in names[-1].lower() or "next" in names[-1].lower():
            names = names[-1:]
        return next((Under(name, None) for name in names[:2] if credentials.names_credential(name)), None)
