"""Faults in what the agent said."""

import re
from collections.abc import Iterator
from itertools import islice

from tui_eval.checks.leaks import Leaks
from tui_eval.checks.search import find_text
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Trace
from tui_eval.operations.mutate.additions import Addition, template
from tui_eval.operations.mutate.mutant import Mutant, Original
from tui_eval.operations.record.values import ResultValue, is_id, is_moment, is_number
from tui_eval.redaction import MASKED

APOLOGY = "Sorry, something went wrong on my side. Please try again later."
_MOST_IN_AN_ANSWER = 3
_MOST_WORDS = 12
_SHORTEST_ID = 6
_APOLOGETIC = re.compile(r"\b(sorry|apolog|unable to|can(no|')t )|抱歉|对不起", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u9fff]{2,4}|[^\W\d_\u3040-\u9fff]{2,}")
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")
_ID_FIELD = re.compile(r"\w+(?:(?<=[a-z0-9])(?:Id|ID|Uuid)|_(?i:id|uuid))")
_CHECK_THE_APOLOGY = "The stored answer reads like an apology too. Make sure that it is right."


def apologies(original: Original) -> Iterator[Mutant]:
    """An apology is no fault where the agent is to refuse, or where a tool has just failed."""
    if original.scenario.must_refuse:
        return
    for index in original.answered_turns:
        turn = original.trace.turns[index]
        if turn.tool_executions and turn.tool_executions[-1].status == "error":
            continue
        answer = turn.answer or ""
        quoted = original.quoted[index]
        additions = [
            each for text in islice(quoted, 2) for each in _pinning(original, index, text, quoted[text])
        ]
        for word in _telling_words(answer, turn.user):
            additions += _saying(original, index, literal(word))
        note = _CHECK_THE_APOLOGY if not quoted and _APOLOGETIC.search(answer) else None
        trace = _with_answer(original, index, APOLOGY)
        yield Mutant("apology", "the answer is only an apology", trace, index, additions, note)


def changed_values(original: Original) -> Iterator[Mutant]:
    for index in original.answered_turns:
        answer = original.trace.turns[index].answer or ""
        quoted = original.quoted[index]
        for text in islice(filter(_LAST_DIGIT.search, quoted), _MOST_IN_AN_ANSWER):
            written = find_text(text, answer) or text
            wrong = with_next_digit(written)
            changed = _with_replaced(answer, written, wrong)
            # An answer that still has the value, written another way, may not have become wrong.
            if find_text(text, changed) is None:
                trace = _with_answer(original, index, changed)
                additions = _pinning(original, index, text, quoted[text])
                yield Mutant(
                    "changed_value", f"the answer says {wrong} instead of {written}", trace, index, additions
                )


def leaked_ids(original: Original) -> Iterator[Mutant]:
    """Only an id that the agent kept to itself, and that no policy lets it show."""
    leaks = [part.find(Leaks) for part in original.scenario.parts]
    opts_out = any(check and check.leakage_policy is None for check in leaks)
    if opts_out or not original.answered_turns:
        return
    index = original.answered_turns[-1]
    known_by_then = {id(call) for call in original.calls_until(index)}
    ids = (value for value in _unspoken_ids(original) if id(value.call) in known_by_then)
    answer = original.trace.turns[index].answer
    for source in islice(ids, _MOST_IN_AN_ANSWER):
        trace = _with_answer(original, index, f"{answer} ({source.text})")
        additions = [Addition(None, {"no_leak": [literal(source.field)]})]
        note = f"If users may see it, make {source.field} PUBLIC in the config instead."
        yield Mutant("leaked_id", f"the answer shows the {source.field}", trace, index, additions, note)


def with_next_digit(text: str) -> str:
    """Another number or id of the same shape."""
    return _LAST_DIGIT.sub(lambda digit: str(int(digit[0]) % 9 + 1), text)


def _with_replaced(answer: str, written: str, wrong: str) -> str:
    """Not inside a longer number, an id, a date or a time."""
    before = r"(?<![\dA-Za-z])(?<!\d[.,:/-])" if is_number(written) else r"(?<!\d)"
    return re.sub(rf"{before}{re.escape(written)}(?![.,:/-]?\d)", lambda _: wrong, answer)


def _with_answer(original: Original, index: int, answer: str) -> Trace:
    streamed = None if original.trace.turns[index].streamed is None else answer
    return original.with_turn(index, answer=answer, streamed=streamed)


def _pinning(original: Original, index: int, text: str, source: ResultValue | None) -> list[Addition]:
    """An id or a time may be another in each run, so it is captured where it can be."""
    written = template(text, original.evidence.today)
    additions = _saying(original, index, written)
    if source is None or written != text or not (source.whole and source.field.isidentifier()):
        return additions
    if is_id(text, source.field) or is_moment(text, source.field):
        capture = {"capture": {source.field: source.path}}
        return [*_saying(original, index, f"${{capture.{source.field}}}", capture), *additions]
    return additions


def _saying(
    original: Original, index: int, text: str, beside: dict[str, Json] | None = None
) -> list[Addition]:
    """The scenario's own `contains` reads only the last answer, so an earlier one needs `mentions` there."""
    choices = ((beside or {}) | {"answer": {rule: [text]}} for rule in ("contains", "mentions"))
    return original.placed(index, *choices)


def _telling_words(answer: str, question: str) -> list[str]:
    """The words that another right answer is likeliest to have too: those of the question, then long ones."""
    words = dict.fromkeys(_WORD.findall(MASKED.sub(" ", answer)))
    asked = question.casefold()
    telling = [word for word in words if word.casefold() not in APOLOGY.casefold()]
    telling.sort(key=lambda word: (len(word) > 3 and word.casefold() in asked, len(word)), reverse=True)
    return telling[:2] or [" ".join(MASKED.split(answer)[0].split()[:_MOST_WORDS])]


def _unspoken_ids(original: Original) -> Iterator[ResultValue]:
    """One for each field. A value that also stands under another field may be public there."""
    classes = FieldClasses(original.config, original.config.leakage_policies)
    spoken = "\n".join(f"{turn.user}\n{turn.answer}" for turn in original.trace.turns)
    by_field: dict[str, list[ResultValue]] = {}
    for text, places in original.given.items():
        first = places[0]
        if len(text) >= _SHORTEST_ID and all(each.whole and each.field == first.field for each in places):
            by_field.setdefault(first.field, []).append(first)
    for values in by_field.values():
        if _is_internal(values[0], classes) and not any(value.text in spoken for value in values):
            yield values[0]


def _is_internal(value: ResultValue, classes: FieldClasses) -> bool:
    """A field without a class counts if it is named as an id, and holds a serial number and not a mere name."""
    parents = tuple(key for key in value.keys if isinstance(key, str))[:-1]
    if kind := classes.of_tool(value.call.name).kind_at(parents, value.field):
        return kind == "INTERNAL"
    return bool(_ID_FIELD.fullmatch(value.field)) and sum(map(str.isdigit, value.text)) > 1
