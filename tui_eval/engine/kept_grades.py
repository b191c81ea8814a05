"""The grades that a monitor's round takes over from earlier rounds, because the judges would see the same."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, Finding, Judgement, Review
from tui_eval.store import cases, evidence
from tui_eval.store.database import Store, encode
from tui_eval.store.thinning import OWN_RUN, ROUNDS_WITH_EVIDENCE
from tui_eval.verdict.outcome import CaseHistory

_SAME_CASE = "cases.id = (SELECT id FROM cases WHERE key = ?2)"
# In the order of their last events, so that a round that was just rejudged comes before later rounds.
_EARLIER_CASES = f"""SELECT cases.key FROM (
        SELECT * FROM (SELECT run_id FROM rounds WHERE monitor = ?1 ORDER BY number DESC LIMIT ?3)
        UNION SELECT json_extract(body, '$.runId') FROM incidents WHERE monitor = ?1 AND is_open) AS kept
    CROSS JOIN runs ON runs.id = run_id
    CROSS JOIN cases ON cases.run = runs.key AND {_SAME_CASE}
    ORDER BY (SELECT max(key) FROM events WHERE case_key = cases.key) DESC"""
_REVIEWED_CASES = f"""SELECT case_key FROM events INDEXED BY reviews_by_case
    CROSS JOIN cases ON cases.key = case_key AND {_SAME_CASE}
    CROSS JOIN runs ON runs.key = run AND {OWN_RUN}
    WHERE type = 'review' GROUP BY case_key ORDER BY max(events.key) DESC"""
_BOOKKEEPING = re.compile(
    r"(x[-_])?(request|trace|span|correlation)[-_]?id|(elapsed|latency|took|duration)[-_]?ms", re.IGNORECASE
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")
_TIME_OF_DAY = re.compile(r"\d:\d\d|\d\s?[ap]\.?m\b", re.IGNORECASE)
_JUST_NOW_SECONDS = 120


class KeptGrades(NamedTuple):
    """The judges' earlier calls that hold for an attempt."""

    calls: Sequence[JudgeCall] = ()
    whole: bool = False
    """They leave nothing to ask a judge."""
    review: Finding | None = None
    """A person's decision on the same packages, which takes the place of any judging."""


class _FirstTry(NamedTuple):
    """What the judges saw and said at the first try, which a second try has to confirm."""

    weighed: Sequence[str] = ()
    gradings: Collection[tuple[str, float]] = ()
    """The judge and the time of each call, which a copy shares with its original."""

    def had(self, call: JudgeCall) -> bool:
        return (call.judge, call.at) in self.gradings


def kept_grades(
    store: Store, monitor: int, case: int, attempt: Attempt, packages: Sequence[Package], panel: str
) -> KeptGrades:
    """From the latest judging that has all the same packages, or else from the latest that has some.

    A second try takes nothing that its first try had, so that one grading cannot confirm itself.
    """
    wanted = [_as_weighed(package, attempt.at) for package in packages]
    if attempt.judged == "required" and (review := _kept_review(store, monitor, case, wanted, panel)):
        return KeptGrades(whole=True, review=review)
    first = _first_try(store, case, attempt)
    partial = KeptGrades()
    for key, earlier, judgement in _judgings(store, monitor, case):
        # The first try took the latest grades, so an older pass of the same packages is out of date.
        outdated = wanted == first.weighed and judgement.finding.outcome != "FAIL"
        if judgement.panel != panel or outdated:
            continue
        stored = evidence.of_attempt(store, key, earlier.number).packages
        before = [_as_weighed(package, earlier.at) for package in stored]
        unchanged = {package.turn for package, each in zip(stored, before, strict=True) if each in wanted}
        if not unchanged:
            continue
        # A judge that was asked twice, after a reply that could not be read, counts with its last word.
        last_words = {
            (call.judge, call.turn, call.round): call
            for call in cases.judge_calls(store, key)
            if (call.attempt, call.series) == (earlier.number, judgement.series) and call.turn in unchanged
        }
        graded = [
            replace(call, usage=None, reused=True)
            for call in last_words.values()
            if call.verdict and not first.had(call)
        ]
        if before == wanted and graded and len(graded) == len(last_words):
            return KeptGrades(graded, whole=True)
        if not partial.calls:
            partial = KeptGrades(graded)
    return partial


def _kept_review(store: Store, monitor: int, case: int, wanted: Sequence[str], panel: str) -> Finding | None:
    """A review holds only for the attempt that the reviewer was shown, which is the worst."""
    for (key,) in store.execute(_REVIEWED_CASES, monitor, case).fetchall():
        events = cases.events(store, key)
        first_review = next(at for at, event in enumerate(events) if isinstance(event, Review))
        history = CaseHistory(events[:first_review])
        shown = max(history.contenders()).state
        for event in events[first_review:]:
            history.add(event)
        same_panel = shown.judgement is not None and shown.judgement.panel == panel
        if shown.reviewed and same_panel and _weighed_in(store, key, shown.attempt) == wanted:
            return shown.review
    return None


def _first_try(store: Store, case: int, attempt: Attempt) -> _FirstTry:
    """It is empty unless the attempt is a second try."""
    for event in reversed(cases.events(store, case)):
        if isinstance(event, Attempt) and event.repeat == attempt.repeat and event.number < attempt.number:
            calls = (call for call in cases.judge_calls(store, case) if call.attempt == event.number)
            gradings = {(call.judge, call.at) for call in calls}
            return _FirstTry(_weighed_in(store, case, event) if gradings else (), gradings)
    return _FirstTry()


def _weighed_in(store: Store, case: int, attempt: Attempt) -> list[str]:
    packages = evidence.of_attempt(store, case, attempt.number).packages
    return [_as_weighed(package, attempt.at) for package in packages]


def _judgings(store: Store, monitor: int, case: int) -> Iterator[tuple[int, Attempt, Judgement]]:
    """The case's judgings, the newest first, each with its case's key.

    They are those of this round, of the latest others, and of the rounds that opened an incident that is open.
    """
    earlier = store.execute(_EARLIER_CASES, monitor, case, ROUNDS_WITH_EVIDENCE).fetchall()
    for key in (case, *(key for (key,) in earlier)):
        events = cases.events(store, key)
        attempts = {event.number: event for event in events if isinstance(event, Attempt)}
        for event in reversed(events):
            if isinstance(event, Judgement):
                yield key, attempts[event.attempt], event


def _as_weighed(package: Package, at: float) -> str:
    """The package without what differs in every round and has no bearing on the answer.

    It is text, because Python would take `true` and 1 for the same value.
    """
    content = package.content | {"deterministicChecks": None}
    if "toolEvidence" in content:
        said = encode([content.get(part) for part in ("question", "agentAnswer", "earlierTurns")])
        content["toolEvidence"] = _steady(content["toolEvidence"], "", said, at)
    return encode([package.rubric, package.turn, content])


def _steady(value: Json, key: str, said: str, at: float) -> Json:
    """Blanks tracing ids and timings, and cuts the present moment to its date, unless the answer may use them."""
    if isinstance(value, dict):
        return {name: _steady(item, name, said, at) for name, item in sorted(value.items())}
    if isinstance(value, list):
        return [_steady(item, key, said, at) for item in value]
    if _BOOKKEEPING.fullmatch(key) and not _is_quoted(value, said):
        return None
    if isinstance(value, str) and _is_just_now(value, at) and not _TIME_OF_DAY.search(said):
        return value[: len("YYYY-MM-DD")]
    return value


def _is_quoted(value: Json, said: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(str(value))}(?!\d)", said))


def _is_just_now(text: str, at: float) -> bool:
    if _MOMENT.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return abs(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - at) <= _JUST_NOW_SECONDS
    return False
