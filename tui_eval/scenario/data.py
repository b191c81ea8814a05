"""Where a scenario holds data that its author wrote. Everything is data unless its type says otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, get_args

from tui_eval.checks.expects import Expects
from tui_eval.model.paths import names_in
from tui_eval.model.record import Json
from tui_eval.model.settings import Settings
from tui_eval.model.structure import Holds, is_structure, label_of, marks_in
from tui_eval.model.substitution import KeyPath
from tui_eval.redaction import Masker
from tui_eval.scenario.limits import escape_masks, with_limits_back, without_limits
from tui_eval.scenario.model import Scenario

_SPELLED_OUT = ("const", "enum", "default", "examples")


@dataclass(frozen=True)
class Piece:
    """One piece of data in a scenario's JSON form."""

    owner: dict[str, Json]
    key: str
    field: str
    """The name of the field that it is a value of. Empty for words that are about no field."""
    is_pattern: bool = False

    @property
    def labelled(self) -> Json:
        return {self.field: without_limits(self.owner[self.key])}

    def mask(self, masker: Masker) -> None:
        (masked,) = masker.mask(self.labelled).values()
        masked = with_limits_back(masked, self.owner[self.key], masker)
        self.owner[self.key] = escape_masks(masked) if self.is_pattern else masked


class _Key(NamedTuple):
    """What the type of one key of a model says about it."""

    is_structure: bool
    marks: tuple[object, ...]
    label: str | None


def pieces(scenario: Scenario, dumped: dict[str, Json]) -> Iterator[Piece]:
    """`dumped` is the scenario's JSON form. Masking a piece changes it in place."""
    return _pieces(scenario, dumped, in_check=False)


def written_data(scenario: Scenario) -> list[Json]:
    """All that is data, each piece under the name of its field."""
    dumped = scenario.model_dump(mode="json", exclude_defaults=True)
    return [piece.labelled for piece in pieces(scenario, dumped)]


def is_data(location: KeyPath) -> bool:
    """Whether a place in a scenario's long form holds data. Only data can be filled in when a case runs."""
    model: type[Settings] | None = Scenario
    for name in location:
        if model and isinstance(name, str) and name in model.model_fields:
            if not _keys(model)[name].is_structure:
                return True
            model = _model_in(model.model_fields[name].annotation)
    return False


def _model_in(annotation: object) -> type[Settings] | None:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


@cache
def _keys(model: type[Settings]) -> dict[str, _Key]:
    types = {name: field.rebuild_annotation() for name, field in model.model_fields.items()}
    return {
        name: _Key(is_structure(annotation, Settings), tuple(marks_in(annotation)), label_of(annotation))
        for name, annotation in types.items()
    }


def _pieces(value: object, dumped: Json, *, in_check: bool) -> Iterator[Piece]:
    if isinstance(value, list):
        for item, dumped_item in zip(value, dumped, strict=True):
            yield from _pieces(item, dumped_item, in_check=in_check)
    if not isinstance(value, Settings):
        return
    in_check = in_check or isinstance(value, Expects)
    for name in dumped:
        key = _keys(type(value))[name]
        if key.is_structure:
            yield from _pieces(getattr(value, name), dumped[name], in_check=in_check)
        elif key.label:
            yield Piece(dumped, name, dumped[key.label])
        elif Holds.PATH in key.marks and isinstance(dumped[name], dict):
            yield from _by_path(dumped[name], are_schemas=Holds.SCHEMA in key.marks)
        elif Holds.SCHEMA in key.marks:
            yield from _in_schema(dumped[name], "")
        else:
            # A check may name its key after a field. The scenario's own keys, such as `user`, name none.
            yield Piece(dumped, name, name if in_check else "", Holds.PATTERN in key.marks)


def _by_path(values: dict[str, Json], *, are_schemas: bool) -> Iterator[Piece]:
    for path, value in values.items():
        field = next(reversed(names_in(path)), "")
        if are_schemas:
            yield from _in_schema(value, field)
        else:
            yield Piece(values, path, field)


def _in_schema(schema: Json, field: str) -> Iterator[Piece]:
    """The values that a JSON Schema spells out."""
    if isinstance(schema, list):
        for item in schema:
            yield from _in_schema(item, field)
    if not isinstance(schema, dict):
        return
    for keyword, item in schema.items():
        if keyword in _SPELLED_OUT:
            yield Piece(schema, keyword, field)
        elif keyword == "properties" and isinstance(item, dict):
            for name, part in item.items():
                yield from _in_schema(part, name)
        else:
            yield from _in_schema(item, field)
