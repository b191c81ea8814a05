"""What to expect of a call's arguments, given what each try sent."""

import re
from collections.abc import Sequence

from tui_eval.checks.masks import has_mask
from tui_eval.checks.matchers import RULES, Comparer
from tui_eval.checks.search import find_text
from tui_eval.model.fields import field_key
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text, literal
from tui_eval.model.trace import ToolExecution
from tui_eval.model.values import same_value
from tui_eval.operations.record.tries import TurnTries
from tui_eval.operations.record.values import (
    CALENDAR_DAY,
    DATE,
    day_placeholder,
    days_after,
    is_id,
    is_moment,
    looks_generated,
    numbers_and_ids,
)
from tui_eval.redaction import MARK, MASKED

ANY_DATE = {"$matches": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}
_ANY = {"$any": True}
_FREE_TEXT_FIELD = re.compile(
    r"^q$|(?:query|queries|search|keywords?|terms?|text|question|prompt|message|reason|summary|description)$"
)
_MOST_WORDS_IN_A_NAME = 3
_USUAL_SPANS = (0, 1, 7, 14, 30, 90)
_CALENDAR_WORDS = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|this (?:week|month|quarter|year))|本[周月]|今年", re.I
)
_WORD = re.compile(r"[^\W\d_]{4,}|[^\W\d_a-zA-Z]{2,}")
_FILLERS = re.compile(
    r"about|[cw]ould|does|from|have|please|should|show|tell|th(?:at|eir|ere|is)|wh.*|with|your"
)


def expected_arguments(calls: Sequence[ToolExecution], tries: TurnTries) -> dict[str, Json]:
    """`calls` has the same call as each try made it."""
    sent = [call.arguments for call in calls]
    if not all(call.arguments_observed and isinstance(call.arguments, dict) for call in calls):
        return {}
    return _Generaliser(calls, tries).shared_keys(sent)


class _Generaliser:
    """Finds the narrowest expectation that every try of one call meets, and that tomorrow's will."""

    def __init__(self, calls: Sequence[ToolExecution], tries: TurnTries) -> None:
        self._calls = calls
        self._tries = tries

    def shared_keys(self, objects: Sequence[dict[str, Json]]) -> dict[str, Json]:
        shared = [key for key in objects[0] if _can_be_written(key) and all(key in each for each in objects)]
        return {key: self._expect([each[key] for each in objects], key) for key in shared}

    def _expect(self, values: Sequence[Json], field: str) -> Json:
        if all(isinstance(value, dict) for value in values):
            return self._object(values)
        if all(isinstance(value, list) for value in values):
            return self._list(values, field)
        if all(isinstance(value, str | int | float) and not isinstance(value, bool) for value in values):
            return self._scalar(values, field)
        return values[0] if _all_same(values) else _ANY

    def _object(self, objects: Sequence[dict[str, Json]]) -> Json:
        shared = self.shared_keys(objects)
        if all(len(each) == len(shared) for each in objects):
            return shared
        return {"$has": shared} if shared else _ANY

    def _list(self, lists: Sequence[list[Json]], field: str) -> Json:
        if len(set(map(len, lists))) > 1:
            return _ANY
        ordered = [sorted(each, key=as_text) for each in lists]
        if _all_same(ordered) and not _all_same(lists):
            return {"$unordered": self._list(ordered, field)}
        return [self._expect(items, field) for items in zip(*lists, strict=True)]

    def _scalar(self, values: Sequence[Json], field: str) -> Json:
        tries = self._tries
        texts = list(map(as_text, values))
        first = texts[0]
        same = _all_same(values)
        given = same and tries.user_said(first)
        may_change = not same or is_id(first, field) or is_moment(first, field) or has_mask(first)
        if (
            (may_change or tries.around.live_data)
            and not given
            and (captured := self._captured(values, texts))
        ):
            return captured
        if has_mask(values):
            return _ANY
        if all(map(DATE.fullmatch, texts)) and not given:
            return self._date(first) if same else ANY_DATE
        is_text = all(isinstance(value, str) for value in values)
        if is_text and _is_free_text(texts, field):
            return self._keyword(texts)
        if not given and (is_moment(first, field) or looks_generated(first)):
            return _ANY
        if same:
            return literal(values[0])
        if is_text and all(Comparer().fits({"$text": first}, text) for text in texts):
            return {"$text": literal(first)}
        return self._keyword(texts) if is_text else _ANY

    def _captured(self, values: Sequence[Json], texts: Sequence[str]) -> Json:
        placeholder = self._tries.capture(texts, self._calls)
        if placeholder and texts[0].isdecimal():
            # The result may have as a number what the argument has as text.
            return {"$text": placeholder} if isinstance(values[0], str) else placeholder
        return placeholder

    def _date(self, date: str) -> Json:
        asked = self._tries.asked
        today = self._tries.around.today
        if CALENDAR_DAY.search(asked):
            return date
        if today is None or _CALENDAR_WORDS.search(asked):
            return ANY_DATE
        days = days_after(today, date)
        if days is not None and (abs(days) in _USUAL_SPANS or self._tries.user_said(str(abs(days)))):
            return day_placeholder(days)
        return ANY_DATE

    def _keyword(self, texts: Sequence[str]) -> Json:
        """A few tries never show every wording, so only one of the user's own words is required."""
        asked = MASKED.sub(" ", self._tries.asked)
        words = [word for word in _WORD.findall(asked.lower()) if not _FILLERS.fullmatch(word)]
        for word in (*numbers_and_ids(asked), *sorted(words, key=len, reverse=True)):
            if all(find_text(word, text) for text in texts):
                return {"$contains": word}
        return _ANY


def _can_be_written(key: str) -> bool:
    """A scenario's reader would take some keys for a matcher or a merge."""
    return MARK not in key and key != "<<" and key not in RULES


def _is_free_text(texts: Sequence[str], field: str) -> bool:
    if any(len(text.split()) > _MOST_WORDS_IN_A_NAME for text in texts):
        return True
    return bool(_FREE_TEXT_FIELD.search(field_key(field)))


def _all_same(values: Sequence[Json]) -> bool:
    return all(same_value(values[0], value) for value in values)
