"""What to expect of an answer: the values that every try gave, and never its phrasing."""

import re
from collections.abc import Iterator, Sequence

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.checks.search import find_text
from tui_eval.model.substitution import literal
from tui_eval.operations.record.tries import TurnTries
from tui_eval.operations.record.values import (
    DATE,
    ResultValue,
    is_id,
    is_moment,
    is_number,
    looks_generated,
    numbers_and_ids,
    values_from_results,
)

_MOST_VALUES = 20
_FAILURES = ("went wrong", "error occurred", "try again later")
_NEGATION = re.compile(r"\b(?:no|not|cannot|unable|only|afraid|unfortunately)\b|n['\u2019]t\b", re.IGNORECASE)


def expected_values(tries: TurnTries, hidden: HiddenValues) -> list[str]:
    """The entries of `answer.contains`. A value that the answer should have hidden is never among them."""
    answers = [turn.answer or "" for turn in tries.turns]
    if not all(answers):
        return []
    leaked = [hit.payload.text for hit in hidden.find_leaks(answers[0])]
    said = [
        values_from_results(
            answer, [c for turn in trace.turns[: tries.index + 1] for c in turn.tool_executions]
        )
        for answer, trace in zip(answers, tries.traces, strict=True)
    ]
    entries: list[str] = []
    settled = list(leaked)
    # Of equal values, one that a path can reach is taken, and then the one from the latest call.
    order = {id(value.call): position for position, value in enumerate(said[0])}
    for value in sorted(said[0], key=lambda value: (not value.whole, -order[id(value.call)])):
        if len(entries) < _MOST_VALUES and not _is_among(value.text, settled, leaked):
            settled.append(value.text)
            if entry := _entry(value, said, tries):
                entries.append(entry)
    if not tries.has_live_data:
        entries += (text for text in _steady_numbers(answers) if not _is_among(text, settled, settled))
    return list(dict.fromkeys(entries))[:_MOST_VALUES]


def _is_among(text: str, values: Sequence[str], wholes: Sequence[str]) -> bool:
    """Whether a text is one of the values, or a part of one of the wholes."""
    if any(find_text(text, value) and find_text(value, text) for value in values):
        return True
    return any(find_text(text, whole) for whole in wholes)


def _entry(value: ResultValue, said: Sequence[Sequence[ResultValue]], tries: TurnTries) -> str | None:
    text = value.text
    in_every_answer = all(any(each.text == text for each in values) for values in said)
    if in_every_answer and (tries.user_said(text) or _will_last(value, tries)):
        return str(literal(text))
    if is_moment(text, value.field) and not DATE.fullmatch(text):
        return None
    # What changes can still be held to what the tool returned in the same conversation.
    texts = [next((each.text for each in values if _is_in_place_of(each, value)), "") for values in said]
    is_further_down_a_list = any(isinstance(key, int) and key > 0 for key in value.keys)
    if not (value.whole and all(texts)) or is_further_down_a_list:
        return None
    return tries.capture(texts, only=value)


def _is_in_place_of(other: ResultValue, value: ResultValue) -> bool:
    return other.whole and other.keys == value.keys and other.call.name == value.call.name


def _will_last(value: ResultValue, tries: TurnTries) -> bool:
    if is_moment(value.text, value.field) or looks_generated(value.text):
        return False
    if tries.around.live_data or (tries.has_live_data and value.whole):
        return False
    # One try cannot show whether an id is made anew each time.
    return len(tries.turns) > 1 or not is_id(value.text, value.field)


def _steady_numbers(answers: Sequence[str]) -> Iterator[str]:
    """Numbers and ids that are in no result, such as a sum, if several tries agree on them."""
    if len(answers) < 2:
        return
    others = [numbers_and_ids(answer) for answer in answers[1:]]
    for text in numbers_and_ids(answers[0]):
        is_shared = all(text in each for each in others) and all(find_text(text, each) for each in answers)
        if is_shared and not looks_generated(text) and (is_number(text) or not text[0].isdigit()):
            yield text


def signs_of_failure(tries: TurnTries) -> list[str]:
    """The entries of `answer.omits` for an answer without values, so that an apology does not pass for it."""
    answers = "\n".join(turn.answer or "" for turn in tries.turns)
    # A right refusal may well be worded as an apology next time.
    signs = _FAILURES if _NEGATION.search(answers) else ("sorry", "apologize", *_FAILURES)
    return [sign for sign in signs if not find_text(sign, answers, inside_words=True)]
