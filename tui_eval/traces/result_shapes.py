"""A tool's result as data, whatever wrapped it: text, an envelope, or columns with rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.fields import HIDDEN, FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.trace import ToolExecution, Trace, Turn
from tui_eval.model.values import MAX_DEPTH, parse_json
from tui_eval.model.wrapping import EnvelopeKey, TextForm, Wrapping
from tui_eval.traces.envelopes import data_keys, further_keys, is_text_block
from tui_eval.traces.python_repr import is_bare_fields, parse_repr

_MAY_HOLD_DATA = re.compile(r"""\s*+(?:[\[{(]|"[\[{"\\]|[A-Za-z_][\w.]*+[(=])""")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_COLUMN_KEYS = ("columns", "column_names", "columnNames", "cols", "headers", "header", "fields")
_ROW_KEYS = ("rows", "data", "values", "records", "results")
_ROW = Wrapping(form="row")
_STYLE_SAMPLE = 2000
_CONTAINERS = (dict, list)


class Reading(NamedTuple):
    """Some data, and what was taken off it."""

    data: Json
    wrapping: Wrapping | None = None


class _TooDeepError(ValueError):
    """The data would be nested more deeply than anything that we read."""


def read_result(sent: Json) -> Reading:
    try:
        return _read(sent, 0, outermost=True)
    except _TooDeepError:
        return Reading(sent)


def is_bare_record(sent: Json) -> bool:
    """Whether it is an object that is no envelope, and none of whose own fields is data written as text."""
    if not isinstance(sent, dict) or data_keys(sent):
        return False
    return not any(_MAY_HOLD_DATA.match(item) for item in sent.values() if isinstance(item, str))


def with_result_read(call: ToolExecution, classes: FieldClasses | None = None) -> ToolExecution:
    """A call that has been read before stays as it is."""
    if call.wrapping:
        return call
    data, wrapping = read_result(call.result)
    # Taking off an envelope whose own key is hidden would bare what the policy covers.
    if classes and any(classes.anywhere.kind_by_name(key) in HIDDEN for key in _envelope_keys(wrapping)):
        data, wrapping = _read(call.result, 0)
    extra = tuple(read_result(each).data for each in call.extra_results)
    return replace(call, result=data, wrapping=wrapping, extra_results=extra)


def _envelope_keys(wrapping: Wrapping | None) -> Iterator[str]:
    for layer in wrapping.inner if wrapping and wrapping.hides_data else ():
        if layer.key:
            yield layer.key
        yield from _envelope_keys(layer)


def with_results_read(turn: Turn, classes: FieldClasses) -> Turn:
    lists = ("tool_executions", "wrappers", "abandoned", "orphan_results", "not_run")
    read = {
        name: tuple(with_result_read(call, classes) for call in calls)
        for name in lists
        if (calls := getattr(turn, name))
    }
    return replace(turn, **read)


def with_outcome_read(trace: Trace) -> Trace:
    if trace.task is None:
        return trace
    return replace(trace, task=replace(trace.task, said=read_result(trace.task.said).data))


def _read(value: Json, depth: int, *, outermost: bool = False) -> Reading:
    """Only the outermost envelopes are taken off. Further in, they are part of what the tool found."""
    if isinstance(value, str):
        return _read_text(value, depth, outermost)
    if not isinstance(value, _CONTAINERS):
        return Reading(value)
    if depth >= MAX_DEPTH:
        raise _TooDeepError
    if isinstance(value, list):
        if outermost and any(map(is_text_block, value)):
            return _read_blocks(value, depth + 1)
        return _read_parts(value, depth + 1)
    if outermost and (keys := data_keys(value)):
        return _read_envelope(value, keys, depth + 1)
    return _read_object(value, depth + 1)


def _read_text(text: str, depth: int, outermost: bool) -> Reading:
    if _MAY_HOLD_DATA.match(text):
        with suppress(ValueError):
            value, form = _parsed(text)
            data, inner = _read(value, depth + 1, outermost=outermost)
            if isinstance(data, dict | list) or inner:
                escapes = text.isascii() and "\\u" in text
                return Reading(data, Wrapping(form=form, inner=_layers(inner), escapes_unicode=escapes))
    return Reading(text)


def _parsed(text: str) -> tuple[Json, TextForm]:
    try:
        value = parse_json(text)
    except ValueError:
        return parse_repr(text), "bare_fields" if is_bare_fields(text) else "repr"
    punctuation = _JSON_STRING.sub("", text[:_STYLE_SAMPLE]).strip()
    if "\n" in punctuation:
        return value, "indented_json"
    return value, "spaced_json" if " " in punctuation else "compact_json"


def _read_blocks(blocks: list[Json], depth: int) -> Reading:
    readings = [_read(block, depth, outermost=is_text_block(block)) for block in blocks]
    if len(readings) == 1:
        return Reading(readings[0].data, Wrapping(form="only_item", inner=_layers(readings[0].wrapping)))
    layers = [(position, each.wrapping) for position, each in enumerate(readings) if each.wrapping]
    return Reading([each.data for each in readings], _parts(layers))


def _read_envelope(envelope: dict[str, Json], keys: list[EnvelopeKey], depth: int) -> Reading:
    readings = {key: _read(envelope[key], depth, outermost=True) for key in keys}
    readings |= {key: _read(envelope[key], depth) for key in further_keys(envelope)}
    data = readings[keys[0]].data
    moved = tuple(key for key, each in readings.items() if each.data != data)
    has_room = isinstance(data, dict) and data.keys().isdisjoint(moved)
    is_own_field = keys == ["result"] and isinstance(data, str)
    if is_own_field or (moved and not has_room):
        whole = {key: Reading(item) for key, item in envelope.items()} | readings
        parts = list(whole.values())
        layers = [(position, each.wrapping) for position, each in enumerate(parts) if each.wrapping]
        return Reading({key: each.data for key, each in whole.items()}, _parts(layers))
    if moved:
        data = data | {key: readings[key].data for key in moved}
    shell = {key: None if key in readings else item for key, item in envelope.items()}
    inner = tuple(replace(each.wrapping or Wrapping(), key=key) for key, each in readings.items())
    return Reading(data, Wrapping(form="envelope", shell=shell, moved=moved, inner=inner))


def _read_object(value: dict[str, Json], depth: int) -> Reading:
    parts, wrapping = _read_parts(list(value.values()), depth)
    if wrapping:
        value = dict(zip(value, parts, strict=True))
    names = _column_names(value)
    rows_key = next((key for key in _ROW_KEYS if _are_rows(value.get(key))), None) if names else None
    if rows_key is None:
        return Reading(value, wrapping)
    rows = value[rows_key]
    names = _distinct([*names, *map(str, range(len(names), max(map(len, rows))))])
    value = value | {rows_key: [dict(zip(names, row, strict=False)) for row in rows]}
    every_row = Wrapping(
        form="parts", inner=(replace(_ROW, count=len(rows)),), position=list(value).index(rows_key)
    )
    # The rows become lists again before anything in them is wrapped.
    return Reading(value, Wrapping(form="parts", inner=(every_row, *(wrapping.inner if wrapping else ()))))


def _read_parts(parts: list[Json], depth: int) -> Reading:
    layers = []
    read = parts.copy()
    for position, part in enumerate(parts):
        if _MAY_HOLD_DATA.match(part) if isinstance(part, str) else isinstance(part, _CONTAINERS):
            data, wrapping = _read(part, depth)
            if wrapping:
                read[position] = data
                layers.append((position, wrapping))
    return Reading(read, _parts(layers)) if layers else Reading(parts)


def _parts(layers: Iterable[tuple[int, Wrapping]]) -> Wrapping | None:
    """Neighbours that were wrapped alike share one layer, so that it does not grow with the rows."""
    runs: list[Wrapping] = []
    previous = None
    for position, layer in layers:
        if layer == previous and position == runs[-1].position + runs[-1].count:
            runs[-1] = replace(runs[-1], count=runs[-1].count + 1)
        else:
            runs.append(replace(layer, position=position))
        previous = layer
    return Wrapping(form="parts", inner=tuple(runs)) if runs else None


def _layers(wrapping: Wrapping | None) -> tuple[Wrapping, ...]:
    return (wrapping,) if wrapping else ()


def _column_names(value: dict[str, Json]) -> list[str]:
    if value.keys().isdisjoint(_COLUMN_KEYS):
        return []
    for columns in map(value.get, _COLUMN_KEYS):
        if isinstance(columns, list) and columns:
            names: list[Json] = [each.get("name") if isinstance(each, dict) else each for each in columns]
            if all(isinstance(name, str) for name in names):
                return names
    return []


def _are_rows(rows: Json) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, list) for row in rows)


def _distinct(names: list[str]) -> list[str]:
    """A join may repeat a column. With underscores added, it is still the same field to a policy."""
    latest: dict[str, str] = {}
    taken: dict[str, None] = {}
    for name in names:
        free = latest.get(name, name)
        while free in taken:
            free += "_"
        latest[name] = free
        taken[free] = None
    return list(taken)
