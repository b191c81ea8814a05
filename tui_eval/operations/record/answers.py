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
from tui_eval.redaction import MASKED

_MOST_VALUES = 20
_WORD = re.compile(r"[^\W\d_]{4,20}")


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
    # Longer values come first, so that the 5 of "Line 5" is not asked for again.
    for value in sorted(said[0], key=lambda value: not value.whole):
        if len(entries) < _MOST_VALUES and not _is_among(value.text, settled, leaked):
            settled.append(value.text)
            if entry := _entry(value, said, tries):
                entries.append(entry)
    if tries.around.live_data:
        return entries
    entries += (text for text in _steady_numbers(answers) if not _is_among(text, settled, settled))
    if not entries and not leaked:
        entries += _steady_word(answers)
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
    texts = [next((each.text for each in values if each.path == value.path), "") for values in said]
    return tries.capture(texts) if value.whole and all(texts) else None


def _will_last(value: ResultValue, tries: TurnTries) -> bool:
    if tries.around.live_data or is_moment(value.text, value.field) or looks_generated(value.text):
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


def _steady_word(answers: Sequence[str]) -> list[str]:
    """An answer that never varied is held to its longest word, so that an apology does not pass for it."""
    if len(answers) < 2 or len(set(answers)) > 1:
        return []
    words = [word for word in _WORD.findall(MASKED.sub(" ", answers[0])) if not word.endswith("day")]
    return [word for word in sorted(words, key=len, reverse=True) if find_text(word, answers[0])][:1]
