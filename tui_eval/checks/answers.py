"""The answer's wording."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tui_eval.checks.base import Check
from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier
from tui_eval.checks.outcomes import decided, unobservable, unusable
from tui_eval.checks.patterns import matches_every_answer
from tui_eval.checks.search import find_text
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, OneOrMore, Pattern, Settings, Text
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Turn
from tui_eval.model.user_patterns import PatternError, UserPattern
from tui_eval.model.values import shown
from tui_eval.redaction import MASKED

_RUNS_ON = re.compile(r"[\w.,'$-]*")


class Answer(Settings):
    """What the answers must say, and what they must not."""

    contains: OneOrMore[Text] = NONE_LISTED
    """In the last answer."""
    mentions: OneOrMore[Text] = NONE_LISTED
    """In any answer."""
    omits: OneOrMore[Text] = NONE_LISTED
    """In no answer."""
    matches: OneOrMore[Pattern] = NONE_LISTED
    """Regular expressions, for the last answer."""


class AnswerWording(Check):
    """The answers have the wanted text, and none of the unwanted."""

    answer: Answer

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        turns = context.scope.turns
        needs_last = self.answer.contains or self.answer.matches
        if not _answers("contains" if needs_last else "mentions", turns):
            yield unobservable("answer", "the answer")
            return
        for rule in ("contains", "mentions", "omits"):
            for text in substitute(getattr(self.answer, rule), context.names, str):
                yield _decide(f"answer.{rule}", text, _answers(rule, turns))
        answer = context.scope.answer or ""
        for pattern in substitute(self.answer.matches, context.names, re.escape):
            yield _match(pattern, answer)

    def evaluate_so_far(self, context: Context) -> Iterator[CheckResult]:
        yield from _decide_early("answer.omits", self.answer.omits, context)
        mentions = _decide_early("answer.mentions", self.answer.mentions, context)
        yield from (result for result in mentions if result.status == "passed")

    def before_next_turn(self, context: Context) -> Iterator[CheckResult]:
        return _decide_early("every_answer.omits", self.answer.omits, context)

    def can_fail(self) -> bool:
        if any(texts for rule, texts in self.answer if rule != "matches"):
            return True
        return not all(map(matches_every_answer, self.answer.matches))

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        rule = _rule(result.name)
        answers = _answers(rule, earlier.trace.turns)
        if not any(map(MASKED.search, answers)):
            return False
        clear = [piece for answer in answers for piece in _in_the_clear(answer)]
        return rule == "matches" or _find(rule, result.expected, clear) is None

    def asks_the_same(self, before: object, result: CheckResult) -> bool:
        if not isinstance(before, AnswerWording):
            return False
        rule = _rule(result.name)
        return bool(getattr(before.answer, rule) == getattr(self.answer, rule))


def _rule(name: str) -> str:
    return name.partition(".")[2]


def _answers(rule: str, turns: Sequence[Turn]) -> list[str]:
    """The answers that a rule looks at."""
    covered = turns if rule in ("mentions", "omits") else turns[-1:]
    return [turn.answer for turn in covered if turn.answer is not None]


def _find(rule: str, text: str, answers: Sequence[str]) -> str | None:
    excerpts = (find_text(text, answer, inside_words=rule == "omits") for answer in answers)
    return next((excerpt for excerpt in excerpts if excerpt is not None), None)


def _match(pattern: str, answer: str) -> CheckResult:
    forms = dict.fromkeys((answer, unicodedata.normalize("NFKC", answer)))
    try:
        found = any(map(UserPattern(pattern).search, forms))
    except PatternError as error:
        return unusable("answer.matches", error.detail)
    detail = f"answer {'matches' if found else 'does not match'} /{pattern}/"
    return decided("answer.matches", found, "answer_mismatch", detail, expected=pattern)


def _decide(name: str, text: str, answers: Sequence[str]) -> CheckResult:
    rule = _rule(name)
    excerpt = _find(rule, text, answers)
    found = excerpt is not None
    if len(answers) == 1:
        detail = f"answer {'contains' if found else 'does not contain'} {shown(text)}"
    else:
        detail = f"{'an' if found else 'no'} answer contains {shown(text)}"
    if rule != "omits":
        return decided(name, found, "answer_mismatch", detail, expected=text)
    excerpts = (excerpt,) if excerpt else ()
    return decided(name, not found, "answer_mismatch", detail, expected=text, excerpts=excerpts)


def _decide_early(name: str, templates: Sequence[str], context: Context) -> Iterator[CheckResult]:
    """For a conversation that has not ended. An entry that names a later capture has to wait."""
    answers = _answers(_rule(name), context.scope.turns)
    if not answers:
        return
    for template in templates:
        with suppress(KeyError):
            yield _decide(name, substitute(template, context.names, str), answers)


def _in_the_clear(answer: str) -> list[str]:
    """The pieces between masks. A word or a number that touches a mask may run on under it, so it is cut."""
    pieces = MASKED.split(answer)
    for index in range(len(pieces) - 1):
        pieces[index] = _RUNS_ON.sub("", pieces[index][::-1], count=1)[::-1]
        pieces[index + 1] = _RUNS_ON.sub("", pieces[index + 1], count=1)
    return pieces
