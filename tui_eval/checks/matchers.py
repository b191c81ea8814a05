"""Compares a value with what is expected of it, which may be a value or a matcher such as `{$one_of: [A, B]}`."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import accumulate

from tui_eval.checks.masks import has_mask
from tui_eval.checks.search import find_text
from tui_eval.checks.sequences import follows
from tui_eval.model.record import Json
from tui_eval.model.substitution import substitute
from tui_eval.model.user_patterns import UserPattern
from tui_eval.model.values import contrast, same_value, shown

RULES = frozenset(
    {
        *("$one_of", "$not", "$optional", "$absent", "$any", "$unordered", "$has"),
        *("$text", "$contains", "$matches", "$approx", "$between", "$literal"),
    }
)
_TEXT_RULES = frozenset({"$text", "$contains", "$matches"})
_NUMBER_RULES = frozenset({"$approx", "$between"})
MISSING = object()
"""Stands for a key that is left out, which is not the same as null."""
_MEANINGFUL_MARK = re.compile(r"(?<![^\d\s(=-])\.(?=\d)|(?<![\w)])-(?=\d)|(?<=[^\W\d])#")
_Differences = Iterator[Callable[[], str]]
"""Each is put into words only when asked, since that costs more than finding it."""


def is_matcher(value: Json) -> bool:
    return isinstance(value, dict) and not RULES.isdisjoint(value)


def has_matcher(value: Json) -> bool:
    if isinstance(value, dict):
        return is_matcher(value) or any(map(has_matcher, value.values()))
    return isinstance(value, list) and any(map(has_matcher, value))


def fill(expected: Json, names: Mapping[str, Json]) -> Json:
    """Substitutes `${...}`. What is put in is never read as a matcher or as a pattern."""
    if isinstance(expected, list):
        return [fill(item, names) for item in expected]
    if isinstance(expected, dict):
        return {key: _fill_part(key, item, names) for key, item in expected.items()}
    value = substitute(expected, names)
    return {"$literal": value} if has_matcher(value) else value


def _fill_part(key: str, item: Json, names: Mapping[str, Json]) -> Json:
    if key == "$matches":
        return substitute(item, names, re.escape)
    if key in ("$text", "$contains"):
        return substitute(item, names, str)
    if key == "$literal":
        return substitute(item, names)
    return fill(item, names)


@dataclass(frozen=True)
class Comparer:
    """Finds how values differ from those expected. Each difference names the path, the value and the rule."""

    same: Callable[[Json, Json], bool] = same_value
    """When two plain values are equal."""

    def differences(self, expected: Json, actual: Json, path: str, *, others: bool = False) -> Iterator[str]:
        """With `others`, an object at this level may have more keys than are expected."""
        return (describe() for describe in self._compare(expected, actual, path, others))

    def fits(self, expected: Json, actual: Json, path: str = "value", *, others: bool = False) -> bool:
        return next(self._compare(expected, actual, path, others), None) is None

    def _compare(self, expected: Json, actual: Json, path: str, others: bool = False) -> _Differences:
        if is_matcher(expected):
            for rule in expected:
                if rule in RULES:
                    yield from self._against_rule(rule, expected, actual, path, others)
        elif isinstance(expected, dict) and isinstance(actual, dict) and (not path or has_matcher(expected)):
            yield from self._by_key(expected, actual, path, others)
        elif isinstance(expected, list) and isinstance(actual, list) and has_matcher(expected):
            yield from self._by_index(expected, actual, path)
        elif actual is MISSING or not self.same(expected, actual):
            yield partial(_unequal, expected, actual, path)

    def _by_key(
        self, expected: dict[str, Json], actual: dict[str, Json], path: str, others: bool
    ) -> _Differences:
        for key, value in expected.items():
            yield from self._compare(value, actual.get(key, MISSING), _inside(path, key))
        if not others:
            yield from (partial(_unexpected, path, key) for key in actual if key not in expected)

    def _by_index(self, expected: list[Json], actual: list[Json], path: str) -> _Differences:
        if len(actual) > len(expected):
            yield partial(_against, path, actual, f"a list of {len(expected)}")
            return
        for index, value in enumerate(expected):
            yield from self._compare(
                value, actual[index] if index < len(actual) else MISSING, f"{path}[{index}]"
            )

    def _against_rule(self, rule: str, matcher: Json, actual: Json, path: str, others: bool) -> _Differences:
        operand = matcher[rule]
        if rule == "$optional":
            if actual is not MISSING:
                yield from self._compare(operand, actual, path, others)
        elif rule == "$has" and isinstance(actual, dict) and isinstance(operand, dict):
            yield from self._by_key(operand, actual, path, True)
        elif not self._holds(rule, matcher, actual, path, others):
            yield lambda: _against(path, actual, _in_words(rule, matcher, actual))

    def _holds(self, rule: str, matcher: Json, actual: Json, path: str, others: bool) -> bool:
        operand = matcher[rule]
        if rule == "$one_of":
            return isinstance(operand, list) and any(
                self.fits(each, actual, path, others=others) for each in operand
            )
        if rule == "$absent":
            return actual is MISSING
        if actual is MISSING:
            return False
        if rule == "$any":
            return True
        if rule == "$literal":
            return self._is_literally(operand, actual, others)
        if rule == "$unordered":
            return self._in_any_order(operand, actual)
        # In a stored trace, a mask would pass these without its value having been seen.
        if has_mask(actual):
            return False
        if rule == "$not":
            read = _as_rule_reads(operand, actual)
            return _can_tell(operand, actual) and not self.fits(operand, read, path, others=others)
        if rule == "$approx":
            return self._is_near(operand, matcher.get("within"), actual)
        if rule == "$between":
            return self._is_between(operand, actual)
        return rule != "$has" and isinstance(actual, str) and _text_holds(rule, str(operand), actual)

    def _is_literally(self, value: Json, actual: Json, others: bool) -> bool:
        if others and isinstance(value, dict) and isinstance(actual, dict):
            actual = {key: item for key, item in actual.items() if key in value}
        return self.same(value, actual)

    def _in_any_order(self, items: Json, actual: Json) -> bool:
        if not (isinstance(items, list) and isinstance(actual, list) and len(items) == len(actual)):
            return False
        # Sorted, most items stand opposite their match, which is then the first one tried.
        return follows("contains", sorted(items, key=repr), sorted(actual, key=repr), self.fits, self.fits)

    def _is_near(self, wanted: Json, within: Json, actual: Json) -> bool:
        centre = as_number(wanted)
        margin = as_number(within)
        number = self._number(actual)
        if centre is None or margin is None or number is None:
            return False
        return abs(number - centre) <= margin

    def _is_between(self, bounds: Json, actual: Json) -> bool:
        if not (isinstance(bounds, list) and len(bounds) == 2):
            return False
        low, high = map(as_number, bounds)
        if low is not None and high is not None:
            number = self._number(actual)
            return number is not None and low <= number <= high
        return _not_after(bounds[0], actual) and _not_after(actual, bounds[1])

    def _number(self, actual: Json) -> Decimal | None:
        """Text counts only where it would also equal its number, as a database's decimals do."""
        number = as_number(actual)
        if number is not None and isinstance(actual, str) and not self.same(float(number), actual):
            return None
        return number


def as_number(value: Json) -> Decimal | None:
    """Text is read too, since that is how `${env.NAME}` gives a number."""
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(InvalidOperation):
            number = Decimal(str(value))
            return number if number.is_finite() else None
    return None


def as_time(value: Json) -> datetime.date | None:
    """An ISO date, or a date with a time."""
    if isinstance(value, str) and value[4:5] == "-":
        with suppress(ValueError):
            moment = datetime.datetime.fromisoformat(value)
            return moment.date() if len(value) == len("2026-01-01") else moment
    return None


def _not_after(first: Json, second: Json) -> bool:
    one = as_time(first)
    other = as_time(second)
    if one is None or other is None:
        return False
    if not (isinstance(one, datetime.datetime) and isinstance(other, datetime.datetime)):
        # A date covers its whole day.
        return one.toordinal() <= other.toordinal()
    if one.tzinfo and other.tzinfo:
        return one <= other
    return one.replace(tzinfo=None) <= other.replace(tzinfo=None)


def _can_tell(expected: Json, actual: Json) -> bool:
    """A rule for text does not look inside a list or an object, so it cannot show that the text is not there."""
    is_for_text = isinstance(expected, dict) and not _TEXT_RULES.isdisjoint(expected)
    return not (is_for_text and isinstance(actual, list | dict))


def _as_rule_reads(expected: Json, actual: Json) -> Json:
    """A number that is sent as text must not slip past a forbidden range."""
    is_for_numbers = isinstance(expected, dict) and not _NUMBER_RULES.isdisjoint(expected)
    if is_for_numbers and isinstance(actual, str) and (number := as_number(actual)) is not None:
        return float(number)
    return actual


def _in_words(rule: str, matcher: Json, actual: Json) -> str:
    words = f"{rule} {shown(matcher[rule])}"
    if rule == "$approx":
        return f"{words} within {matcher.get('within')}"
    if rule == "$not" and actual is MISSING:
        return f"{words} (put it inside $optional if it may be left out)"
    return words


def _text_holds(rule: str, wanted: str, actual: str) -> bool:
    if rule == "$text":
        return _bare(wanted) == _bare(actual) and _group_digits_alike(wanted, actual)
    if rule == "$contains":
        return find_text(wanted, actual) is not None
    return UserPattern(wanted).search(actual)


def _group_digits_alike(one: str, other: str) -> bool:
    """One text may part digits that the other joins, as in a phone number. But 1-23 is not 12-3."""
    first, second = (set(accumulate(map(len, re.findall(r"\d+", text)))) for text in (one, other))
    return first <= second or second <= first


def _bare(text: str) -> str:
    """Without case, spacing and punctuation, except marks that change a meaning, as in 12.5, -5 and C#."""
    text = unicodedata.normalize("NFKC", text).casefold()
    meaningful = {mark.start() for mark in _MEANINGFUL_MARK.finditer(text)}
    bare = "".join(
        character
        for index, character in enumerate(text)
        if index in meaningful or not (unicodedata.category(character)[0] in "PZC" or character in "^`")
    )
    # An operator such as "*" is nothing but punctuation.
    return bare or text.strip()


def _inside(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _unexpected(path: str, key: str) -> str:
    return f"{_inside(path, key)} was not expected"


def _against(path: str, actual: Json, wanted: str) -> str:
    return f"{path or 'the object'} is {'missing' if actual is MISSING else shown(actual)}, expected {wanted}"


def _unequal(expected: Json, actual: Json, path: str) -> str:
    if actual is MISSING:
        return _against(path, actual, shown(expected))
    wanted, got = contrast(expected, actual)
    return f"{path or 'the object'} is {got}, expected {wanted}"
