"""The plain values in tools' results, and where each stands."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui_eval.checks.numbers import readings
from tui_eval.checks.search import find_text
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath, as_text
from tui_eval.model.trace import ToolExecution, Turn
from tui_eval.redaction import MARK

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_TOKEN = re.compile(r"(?<![\w.,-])[\w.,-]*\d[\w-]*", re.ASCII)
_SHORTEST_WORD = 3
_LONGEST_VALUE = 60


class Source(NamedTuple):
    """One value that a tool gave."""

    text: str
    keys: KeyPath
    call: ToolExecution
    turn: int
    whole: bool = True
    """False for a number or an id that is part of a longer text."""

    @property
    def field(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "")

    @property
    def path(self) -> str:
        return path_of((self.call.name, "result", *self.keys))


def path_of(keys: KeyPath) -> str:
    """The keys as JMESPath."""
    steps = []
    for key in keys:
        if isinstance(key, int):
            steps.append(f"[{key}]")
        else:
            steps.append("." + (key if _NAME.fullmatch(key) else json.dumps(key, ensure_ascii=False)))
    return "".join(steps).removeprefix(".")


def plain_values(data: Json, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, Json]]:
    """Each text and number in the data, apart from those that are masked."""
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from plain_values(item, (*keys, key))
    elif data not in (None, "") and not isinstance(data, bool) and MARK not in as_text(data):
        yield keys, data


def sources_in(turns: Sequence[Turn]) -> Iterator[Source]:
    for index, turn in enumerate(turns):
        for call in turn.tool_executions:
            if call.status == "error":
                continue
            for keys, value in plain_values(call.result):
                text = as_text(value)
                yield Source(text, keys, call, index)
                if " " in text:
                    yield from (Source(token, keys, call, index, False) for token in _TOKEN.findall(text))


class AnswerText:
    """An answer in which many values are sought."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._folded = text.casefold()
        self._numbers = {number.value for reading in readings(text) for number in reading}

    def says(self, value: str) -> bool:
        if len(value) > _LONGEST_VALUE:
            return False
        numbers = readings(value)[0]
        if numbers:
            is_possible = all(number.value in self._numbers for number in numbers)
        else:
            is_possible = len(value) >= _SHORTEST_WORD and value.casefold() in self._folded
        return is_possible and find_text(value, self._text) is not None
