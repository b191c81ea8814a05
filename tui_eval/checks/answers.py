"""The answer's wording, and what it cost to get."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from tui_eval.checks.outcomes import decided, unobservable
from tui_eval.checks.scope import Scope
from tui_eval.checks.tools import EVERY_CALL
from tui_eval.checks.wording import as_read
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.result import CheckResult
from tui_eval.model.substitution import substitute
from tui_eval.model.values import shown
from tui_eval.scenario.model import Answer, Budget

_BOLD_OR_CODE = re.compile(r"(?<!\*)\*\*(?!\*)|`")


def check_answer(expected: Answer, answer: str | None, names: Mapping[str, Json]) -> Iterator[CheckResult]:
    if answer is None:
        yield unobservable("answer", "the answer")
        return
    normal = unicodedata.normalize("NFKC", answer)
    read = _BOLD_OR_CODE.sub("", as_read(answer))
    for rule, texts in (("contains", expected.contains), ("omits", expected.omits)):
        for text in substitute(texts, names, str):
            # Only the answer's markup is passed over, so that a rule can still ask for or forbid some.
            wanted = unicodedata.normalize("NFKC", text)
            found = wanted in normal or wanted in read
            detail = f"answer {'contains' if found else 'does not contain'} {shown(text)}"
            holds = found == (rule == "contains")
            excerpts = (text,) if found and not holds else ()
            yield decided(
                f"answer.{rule}", holds, "answer_mismatch", detail, expected=text, excerpts=excerpts
            )
    for pattern in substitute(expected.matches, names, re.escape):
        found = bool(re.search(pattern, answer) or re.search(pattern, normal))
        detail = f"answer {'matches' if found else 'does not match'} /{pattern}/"
        yield decided("answer.matches", found, "answer_mismatch", detail, expected=pattern)


def check_budget(budget: Budget, scope: Scope) -> Iterator[CheckResult]:
    for key, limit in budget:
        if limit is None:
            continue
        name = f"budget.{key}"
        used = _used(key, scope)
        if used is None:
            yield unobservable(name, {"tokens": "token usage", "latency": "timing"}.get(key, EVERY_CALL))
        else:
            detail = f"{key.replace('_', ' ')}: {round(used, 3):,} used, {limit:,g} allowed"
            yield decided(name, used <= limit, "over_budget", detail, expected=limit, actual=used)


def _used(key: str, scope: Scope) -> float | None:
    if key in ("latency", "tokens"):
        amounts = [
            turn.seconds if key == "latency" else turn.usage.total_tokens if turn.usage else None
            for turn in scope.turns
        ]
        return None if None in amounts else sum(filter(None, amounts))
    if not scope.calls_observed:
        return None
    if key == "steps":
        return len(scope.calls)
    if not all(call.arguments_observed for call in scope.calls):
        return None
    return len(scope.calls) - len({(call.name, fingerprint(call.arguments)) for call in scope.calls})
