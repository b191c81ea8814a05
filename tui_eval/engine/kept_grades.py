"""The grades that a monitor's round takes over from earlier rounds, because the judges would see the same."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, Judgement
from tui_eval.store import cases, evidence
from tui_eval.store.database import Store, encode
from tui_eval.store.thinning import ROUNDS_WITH_EVIDENCE

_EARLIER_CASES = """SELECT cases.key FROM (
        SELECT number, run_id FROM rounds WHERE monitor = ?1 ORDER BY number DESC LIMIT ?3) AS latest
    JOIN runs ON runs.id = run_id
    JOIN cases ON cases.run = runs.key AND cases.id = (SELECT id FROM cases WHERE key = ?2)
    ORDER BY number DESC"""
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


def kept_grades(
    store: Store, monitor: int, case: int, attempt: Attempt, packages: Sequence[Package], panel: str
) -> KeptGrades:
    """From the latest judging that has all the same packages, or else from the latest that has some."""
    wanted = [_as_weighed(package, attempt.at) for package in packages]
    partial = KeptGrades()
    for key, earlier, judgement in _judgings(store, monitor, case):
        if judgement.panel != panel:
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
        graded = [replace(call, usage=None, reused=True) for call in last_words.values() if call.verdict]
        if before == wanted and graded and len(graded) == len(last_words):
            return KeptGrades(graded, whole=True)
        if not partial.calls:
            partial = KeptGrades(graded)
    return partial


def _judgings(store: Store, monitor: int, case: int) -> Iterator[tuple[int, Attempt, Judgement]]:
    """The case's judged attempts in this round and the latest others, newest first, each with its case's key."""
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
