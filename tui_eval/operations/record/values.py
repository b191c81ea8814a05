"""The values in tools' results, and which of them an answer repeats."""

import datetime
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tui_eval.checks.search import find_text
from tui_eval.checks.wording import as_read
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath, as_text
from tui_eval.model.trace import ToolExecution
from tui_eval.redaction import MARK, MASKED

DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*(?:ry|ch|il|ust|ber)|[ety])?\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
CALENDAR_DAY = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\b\d\d?[/.]\d\d?[/.]\d{{2,4}}|(?:\d{{4}}年)?\d\d?月\d\d?[日号]"
    rf"|\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})(?:,? \d{{4}})?|\b{_MONTH} \d{{4}}",
    re.IGNORECASE,
)
_MOMENT = re.compile(
    rf"{CALENDAR_DAY.pattern}|T?\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?|\b\d\d? ?[ap]m\b",
    re.IGNORECASE,
)
_TIME_FIELD = re.compile(r"(?:^|_)(?:at|ms|ts|now|time|timestamp|took|elapsed|latency|uptime|age|ago)$")
_GENERATED = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8}|20\d\d[01]\d[0-3]\d|^1\d{9}(?:\d{3})?$", re.I)
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:(?:[_-]|(?<=\d)[.,](?=\d))[A-Za-z0-9]+)*")
_NUMBER = re.compile(r"-?[\d.,]+")
_SAYS_NOTHING = frozenset({"ok", "yes", "no", "true", "false", "none", "null", "success", "done", "text"})
_MOST_WORDS_IN_A_VALUE = 3
_LONGEST_VALUE = 60


class ResultValue(NamedTuple):
    """A number, an id or a short text in a tool's result."""

    text: str
    call: ToolExecution
    keys: KeyPath
    """Where it stands in the result."""
    whole: bool = True
    """False for a number or an id inside a longer text, which no path can pick out."""
    row_tests: tuple[tuple[int, str], ...] = ()
    """The conditions that pick a row out of its list, each with the place in `keys` of the row's index."""

    @property
    def field(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "result")

    @property
    def path(self) -> str:
        """The JMESPath that finds it in the last call of its tool."""
        steps = list(map(_step, self.keys))
        for place, test in self.row_tests:
            steps[place] = f"[?{test}] | [0]"
        return path_of((self.call.name, "result")) + "".join(steps)

    def by_what_was_said(self, was_said: Callable[[str], bool]) -> "ResultValue":
        """With each row known by a value that the user gave, since a tool may reorder its rows."""
        tests = []
        data = self.call.result
        for place, key in enumerate(self.keys):
            if isinstance(key, int) and (test := _test_for_row(data, key, was_said)):
                tests.append((place, test))
            data = data[key]
        return self._replace(row_tests=tuple(tests))


def _test_for_row(rows: list[Json], index: int, was_said: Callable[[str], bool]) -> str | None:
    row = rows[index]
    if not all(isinstance(each, dict) for each in rows):
        return None
    for key, value in row.items():
        if (
            type(value) in (str, int)
            and _is_telling(str(value))
            and len(str(value)) > 1
            and was_said(str(value))
        ):
            is_only_one = sum(each.get(key) == value for each in rows) == 1
            if is_only_one and (written := _as_literal(value)):
                return f"{_identifier(key)} == {written}"
    return None


def _as_literal(value: str | int) -> str | None:
    """As JMESPath. None for text that would need escapes."""
    if isinstance(value, int):
        return f"`{value}`"
    return None if re.search(r"['\\\n]", value) else f"'{value}'"


def path_of(keys: KeyPath) -> str:
    """The keys as JMESPath."""
    return "".join(map(_step, keys)).removeprefix(".")


def _step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{_identifier(key)}"


def result_values(calls: Sequence[ToolExecution]) -> Iterator[ResultValue]:
    """Every value in the results of the calls that did not fail."""
    for call in calls:
        if call.status == "error":
            continue
        for keys, value in leaves(call.result, ()):
            text = as_text(value).strip()
            if len(text) <= _LONGEST_VALUE and len(text.split()) <= _MOST_WORDS_IN_A_VALUE:
                yield ResultValue(text, call, keys)
            if isinstance(value, str) and _TOKEN.fullmatch(text) is None:
                yield from (ResultValue(token, call, keys, whole=False) for token in numbers_and_ids(text))


def values_from_results(answer: str, calls: Sequence[ToolExecution]) -> list[ResultValue]:
    """The values of these calls' results that the answer has, as `answer.contains` would find them."""
    in_the_clear = MASKED.sub(" ", answer)
    # A year or an hour that equals some count is a coincidence.
    timeless = _MOMENT.sub(" ", in_the_clear)
    is_said: dict[str, bool] = {}
    found = []
    for value in result_values(calls):
        if value.text not in is_said:
            searched = timeless if is_number(value.text) else in_the_clear
            is_said[value.text] = _is_telling(value.text) and find_text(value.text, searched) is not None
        if is_said[value.text]:
            found.append(value)
    return found


def numbers_and_ids(text: str) -> list[str]:
    """The words of a text that have a digit, apart from dates, times and masks."""
    tokens = _TOKEN.findall(_MOMENT.sub(" ", MASKED.sub(" ", as_read(text))))
    return list(dict.fromkeys(token for token in tokens if any(map(str.isdigit, token))))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_id(text: str, field: str) -> bool:
    if not text or any(map(str.isspace, text)) or _MOMENT.search(text):
        return False
    if _snake_case(field).rpartition("_")[2] in ("id", "ids", "no", "ref", "uuid", "token", "cursor"):
        return True
    return any(map(str.isdigit, text)) and not is_number(text)


def is_moment(text: str, field: str) -> bool:
    """Whether a value is a date, a time or a duration that was measured."""
    return bool(_MOMENT.search(text) or (is_number(text) and _TIME_FIELD.search(_snake_case(field))))


def days_after(today: str, date: str) -> int | None:
    """None if either is no day of the calendar."""
    try:
        return (datetime.date.fromisoformat(date) - datetime.date.fromisoformat(today)).days
    except ValueError:
        return None


def day_placeholder(days: int) -> str:
    """How a scenario writes the date that is so many days after today."""
    return f"${{today{days:+}d}}" if days else "${today}"


def looks_generated(text: str) -> bool:
    """Whether a value has a random or a dated part, so that tomorrow's will be another."""
    return bool(_GENERATED.search(text))


def _is_telling(text: str) -> bool:
    if MARK in text or text.casefold() in _SAYS_NOTHING or not any(map(str.isalnum, text)):
        return False
    return len(text) > 2 or not (text.isascii() and text.isalpha())


def leaves(value: Json, keys: KeyPath) -> Iterator[tuple[KeyPath, Json]]:
    """Each text and number in some data, with the keys that lead to it."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*keys, key))
    elif value is not None and not isinstance(value, bool):
        yield keys, value


def _identifier(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
