"""The answer's wording."""

import re
import unicodedata
from collections.abc import Iterator

from tui_eval.checks.base import Check
from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier
from tui_eval.checks.outcomes import decided, unobservable
from tui_eval.checks.patterns import matches_every_answer
from tui_eval.checks.wording import as_read
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, OneOrMore, Pattern, Settings, Text
from tui_eval.model.substitution import substitute
from tui_eval.model.values import shown
from tui_eval.redaction import MASKED

_BOLD_OR_CODE = re.compile(r"(?<!\*)\*\*(?!\*)|`")


class Answer(Settings):
    """What the answer must say, and what it must not."""

    contains: OneOrMore[Text] = NONE_LISTED
    omits: OneOrMore[Text] = NONE_LISTED
    matches: OneOrMore[Pattern] = NONE_LISTED
    """Regular expressions."""


class AnswerWording(Check):
    """The last answer has the wanted text, and none of the unwanted."""

    answer: Answer

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        answer = context.scope.answer
        if answer is None:
            yield unobservable("answer", "the answer")
            return
        normal = _normal(answer)
        read = _BOLD_OR_CODE.sub("", as_read(answer))
        for rule, texts in (("contains", self.answer.contains), ("omits", self.answer.omits)):
            for text in substitute(texts, context.names, str):
                # Only the answer's markup is passed over, so that a rule can still ask for or forbid some.
                found = _normal(text) in normal or _normal(text) in read
                detail = f"answer {'contains' if found else 'does not contain'} {shown(text)}"
                holds = found == (rule == "contains")
                evidence = {"expected": text, "excerpts": (text,) if found and not holds else ()}
                yield decided(f"answer.{rule}", holds, "answer_mismatch", detail, **evidence)
        for pattern in substitute(self.answer.matches, context.names, re.escape):
            found = bool(re.search(pattern, answer) or re.search(pattern, normal))
            detail = f"answer {'matches' if found else 'does not match'} /{pattern}/"
            yield decided("answer.matches", found, "answer_mismatch", detail, expected=pattern)

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        pieces = MASKED.split(_normal(earlier.trace.answer_text or ""))
        if len(pieces) == 1:
            return False
        in_the_clear = any(_normal(result.expected) in piece for piece in pieces)
        return result.name == "answer.matches" or not in_the_clear

    def can_fail(self) -> bool:
        if any(texts for rule, texts in self.answer if rule != "matches"):
            return True
        return not all(map(matches_every_answer, self.answer.matches))

    def asks_the_same(self, before: object, result: CheckResult) -> bool:
        rule = result.name.removeprefix("answer.")
        return isinstance(before, AnswerWording) and getattr(before.answer, rule) == getattr(
            self.answer, rule
        )


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
