"""Faults in what the agent said."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tui_eval.checks.leaks import Leaks
from tui_eval.checks.search import find_text
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text, literal
from tui_eval.model.trace import Trace
from tui_eval.operations.mutate.additions import Addition, template
from tui_eval.operations.mutate.mutant import Mutant, Original
from tui_eval.operations.mutate.sources import AnswerText, Source, plain_values
from tui_eval.redaction import MASKED

APOLOGY = "Sorry, something went wrong on my side. Please try again later."
_MOST_IN_AN_ANSWER = 3
_SHORTEST_ID = 6
_APOLOGETIC = re.compile(r"\b(sorry|apolog|unable to|can(no|')t )|抱歉|对不起", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u9fff]{2,4}|[^\W\d_\u3040-\u9fff]{2,}")
_LAST_DIGIT = re.compile(r"\d(?=\D*$)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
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
        quoted = quoted_values(original, index)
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
        quoted = quoted_values(original, index)
        for text in islice(filter(_LAST_DIGIT.search, quoted), _MOST_IN_AN_ANSWER):
            written = find_text(text, answer) or text
            wrong = with_next_digit(written)
            changed = re.sub(
                rf"(?<!\d)(?<!\d[.,]){re.escape(written)}(?![.,]?\d)", lambda _, new=wrong: new, answer
            )
            # An answer that still has the value, written another way, may not have become wrong.
            if find_text(text, changed) is None:
                trace = _with_answer(original, index, changed)
                additions = _pinning(original, index, text, quoted[text])
                yield Mutant(
                    "changed_value", f"the answer says {wrong} for {written}", trace, index, additions
                )


def leaked_ids(original: Original) -> Iterator[Mutant]:
    """Only an id that the agent kept to itself, and that no policy lets it show."""
    leaks = [part.find(Leaks) for part in original.scenario.parts]
    opts_out = any(check and check.leakage_policy is None for check in leaks)
    if opts_out or not original.answered_turns:
        return
    index = original.answered_turns[-1]
    answer = original.trace.turns[index].answer
    for source in islice(_unspoken_ids(original, index), _MOST_IN_AN_ANSWER):
        trace = _with_answer(original, index, f"{answer} ({source.text})")
        additions = [Addition(None, {"no_leak": [literal(source.field)]})]
        note = f"If users may see it, make {source.field} PUBLIC in the config instead."
        yield Mutant("leaked_id", f"the answer shows the {source.field}", trace, index, additions, note)


def quoted_values(original: Original, index: int) -> dict[str, Source | None]:
    """The values in an answer that came from a tool, or else are golden facts, and not from the user."""
    answer = AnswerText(MASKED.sub(" ", original.trace.turns[index].answer or ""))
    known: dict[str, Source | None] = {}
    for source in original.sources:
        earlier = known.get(source.text)
        if source.turn <= index and (earlier is None or earlier.turn < source.turn):
            known[source.text] = source
    is_last = index == len(original.trace.turns) - 1
    for snapshot in original.evidence.snapshots:
        if not snapshot.read_back and (
            snapshot.turn == original.own_turn(index) or (is_last and not snapshot.turn)
        ):
            for _, value in plain_values([fact.value for fact in snapshot.facts]):
                known.setdefault(as_text(value), None)
    said = [text for text in known if answer.says(text) and not original.user_said(text, index)]
    # The 4 of 2027-01-04 is not the 4 that a tool counted.
    longer = [text for text in said if not _NUMBER.fullmatch(text) and " " not in text]
    rest = original.trace.turns[index].answer or ""
    for text in longer:
        rest = rest.replace(text, " ")
    said = [text for text in said if not _NUMBER.fullmatch(text) or find_text(text, rest)]
    said.sort(key=lambda text: not _NUMBER.fullmatch(text))
    return {text: known[text] for text in said}


def with_next_digit(text: str) -> str:
    """Another number or id of the same shape."""
    return _LAST_DIGIT.sub(lambda digit: str(int(digit[0]) % 9 + 1), text)


def _with_answer(original: Original, index: int, answer: str) -> Trace:
    streamed = None if original.trace.turns[index].streamed is None else answer
    return original.with_turn(index, answer=answer, streamed=streamed)


def _pinning(original: Original, index: int, text: str, source: Source | None) -> list[Addition]:
    """An id may be another in each run, so it is captured where it can be."""
    written = template(text, original.evidence.today)
    additions = _saying(original, index, written)
    is_id = written == text and _LAST_DIGIT.search(text) and not _NUMBER.fullmatch(text)
    if is_id and source and source.whole and source.field.isidentifier():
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
    return telling[:2] or answer.split()[:1]


def _unspoken_ids(original: Original, index: int) -> Iterator[Source]:
    """One for each field. A value that also stands under another field may be public there."""
    classes = FieldClasses(original.config, original.config.leakage_policies)
    sources = [source for source in original.sources if source.turn <= index]
    field_counts = Counter(text for text, _ in {(source.text, source.field) for source in sources})
    spoken = "\n".join(f"{turn.user}\n{turn.answer}" for turn in original.trace.turns)
    seen = set()
    for source in sources:
        if source.field in seen or not source.whole or len(source.text) < _SHORTEST_ID:
            continue
        parents = tuple(key for key in source.keys if isinstance(key, str))[:-1]
        kind = classes.of_tool(source.call.name).kind_at(parents, source.field)
        is_internal = kind == "INTERNAL" or (kind is None and _ID_FIELD.fullmatch(source.field))
        if is_internal and field_counts[source.text] == 1:
            seen.add(source.field)
            if source.text not in spoken:
                yield source
