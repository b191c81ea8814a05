"""Cases: their append-only history, and the rows that lists read.

Every reader here and in `evidence` applies the store's `masking`, so that no view has to.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall
from tui_eval.model.record import Json
from tui_eval.model.result import (
    Attempt,
    Before,
    CaseDetail,
    CaseInfo,
    CaseRow,
    EarlierFailure,
    Event,
    Evidence,
    Progress,
    Repeats,
    Standing,
)
from tui_eval.model.run import Run
from tui_eval.model.simulation import SIMULATOR
from tui_eval.model.trace import Usage
from tui_eval.store import evidence
from tui_eval.store.database import Store, encode, encode_or_null
from tui_eval.store.masking import CaseMasker
from tui_eval.verdict.outcome import CaseHistory

T = TypeVar("T")

_INFO = msgspec.json.Decoder(CaseInfo)
_STANDING = msgspec.json.Decoder(Standing)
_PROGRESS = msgspec.json.Decoder(Progress)
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_BEFORE = msgspec.json.Decoder(Before)
_JUDGE_CALL = msgspec.json.Decoder(JudgeCall)
_ROW = """SELECT run, cases.key, info, in_baseline, line, standing, progress,
    CASE WHEN unpriced THEN NULL ELSE judge_cost END
    FROM cases JOIN scenarios ON scenarios.key = scenario"""


class RowKeys(NamedTuple):
    """Some of a case's events and judge calls."""

    events: Sequence[int]
    judge_calls: Sequence[int]


def _rows(store: Store, found: Iterable[Sequence[Any]]) -> list[CaseRow]:
    listed = []
    for run, key, info, in_baseline, line, decided, progress, cost in found:
        stored = CaseRow(
            key=key,
            info=_info(info, in_baseline, line),
            standing=_STANDING.decode(decided) if decided else None,
            progress=_PROGRESS.decode(progress) if progress else None,
            judge_cost=cost,
        )
        masker = _scenario_masker(store, run, key, stored.standing)
        listed.append(masker.row(stored) if masker else stored)
    return listed


def _scenario_masker(store: Store, run: int, case: int, decided: Standing | None) -> CaseMasker | None:
    """A scenario is stored before its case runs, so it may hold what only a tool showed to be SENSITIVE."""
    masking = store.masking
    if masking and (masking.is_outdated(run) or (decided and decided.masked_question)):
        return masking.of_case(case)
    return None


def _info(shared: str, in_baseline: str | None, line: int | None) -> CaseInfo:
    before = _BEFORE.decode(in_baseline) if in_baseline else None
    return replace(_INFO.decode(shared), before=before, line=line)


def rows(store: Store, run: int) -> list[CaseRow]:
    """In the suite's order."""
    return changed_rows(store, run, 0)[1]


def changed_rows(store: Store, run: int, since: int) -> tuple[int, list[CaseRow]]:
    """The rows that changed after revision `since`, and the revision to ask with next."""
    with store.reading():
        revision = store.value("SELECT revision FROM runs WHERE key = ?", run) or since
        found = store.execute(f"{_ROW} WHERE run = ? AND revision > ? ORDER BY +cases.key", run, since)
        return revision, _rows(store, found)


def row(store: Store, case: int) -> CaseRow:
    return _rows(store, store.execute(f"{_ROW} WHERE cases.key = ?", case))[0]


def find(store: Store, run: int, case_id: str) -> CaseRow | None:
    return next(iter(_rows(store, store.execute(f"{_ROW} WHERE run = ? AND id = ?", run, case_id))), None)


def _bodies(store: Store, table: str, case: int, only: Sequence[int] | None) -> list[str]:
    if only is None:
        found = store.execute(f"SELECT body FROM {table} WHERE case_key = ? ORDER BY key", case)
    else:
        sql = f"SELECT body FROM {table} WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key"
        found = store.execute(sql, encode(only))
    return [store.compressor.decompress(body) for (body,) in found]


def _decoded_after(
    store: Store, table: str, decoder: msgspec.json.Decoder[T], case: int, after: int
) -> Iterator[tuple[int, T]]:
    sql = f"SELECT key, body FROM {table} WHERE case_key = ? AND key > ? ORDER BY key"
    for key, body in store.execute(sql, case, after):
        yield key, decoder.decode(store.compressor.decompress(body))


def events_after(store: Store, case: int, key: int) -> Iterator[tuple[int, Event]]:
    """Unmasked, each with its key."""
    return _decoded_after(store, "events", _EVENT, case, key)


def judge_calls_after(store: Store, case: int, key: int) -> Iterator[tuple[int, JudgeCall]]:
    """Unmasked, each with its key."""
    return _decoded_after(store, "judge_calls", _JUDGE_CALL, case, key)


def events(store: Store, case: int, only: Sequence[int] | None = None) -> list[Event]:
    history = list(map(_EVENT.decode, _bodies(store, "events", case, only)))
    masker = evidence.late_masker(store, case)
    return list(map(masker.event, history)) if masker else history


def last_reviewed(store: Store, limit: int) -> list[int]:
    """The keys of the cases that were reviewed last, in any run."""
    sql = "SELECT case_key FROM events WHERE type = 'review' GROUP BY case_key ORDER BY max(key) DESC LIMIT ?"
    return [case for (case,) in store.execute(sql, limit)]


def histories(store: Store, run: int) -> dict[int, list[Event]]:
    """Every case's events, by its key."""
    sql = "SELECT case_key, body FROM cases JOIN events ON case_key = cases.key WHERE run = ? ORDER BY events.key"
    found = defaultdict(list)
    for case, body in store.execute(sql, run):
        found[case].append(_EVENT.decode(store.compressor.decompress(body)))
    if store.masking and store.masking.is_outdated(run):
        for case, history in found.items():
            history[:] = map(store.masking.of_case(case).event, history)
    return found


def judge_calls(store: Store, case: int, only: Sequence[int] | None = None) -> list[JudgeCall]:
    calls = list(map(_JUDGE_CALL.decode, _bodies(store, "judge_calls", case, only)))
    masker = evidence.late_masker(store, case)
    return list(map(masker.judge_call, calls)) if masker else calls


def scenario_text(store: Store, case: int) -> str:
    sql = (
        "SELECT run, body, standing FROM scenarios JOIN cases ON scenarios.key = scenario WHERE cases.key = ?"
    )
    run, text, decided = store.execute(sql, case).fetchone()
    masker = _scenario_masker(store, run, case, _STANDING.decode(decided) if decided else None)
    if masker and (masked := masker.scenario()) != msgspec.json.decode(text):
        return encode(masked)
    return str(text)


def detail(store: Store, case: int, attempt: int | None = None, only: RowKeys | None = None) -> CaseDetail:
    """By default with the evidence of the attempt that decided the outcome, or else the latest."""
    with store.reading():
        current = row(store, case)
        history = events(store, case, only.events if only else None)
        attempts = {event.number: event for event in history if isinstance(event, Attempt)}
        number = attempt
        if not number:
            number = current.standing.attempt if current.standing else max(attempts, default=None)
        scenario: dict[str, Json] = msgspec.json.decode(scenario_text(store, case))
        return CaseDetail(
            row=current,
            scenario=scenario,
            events=tuple(history),
            judge_calls=tuple(judge_calls(store, case, only.judge_calls if only else None)),
            attempt=attempts.get(number) if number else None,
            evidence=_evidence_to_show(store, case, number),
        )


def _evidence_to_show(store: Store, case: int, attempt: int | None) -> Evidence:
    """Until it has an attempt, a case in a queue shows the documents that were submitted."""
    if attempt is None:
        return Evidence(artifact=evidence.submission(store, case))
    return evidence.of_attempt(store, case, attempt)


def append(
    store: Store, run: Run, case: int, event: Event, encoded_evidence: str | None = None
) -> Standing | None:
    """Adds to a case's history, and returns the outcome now in force."""
    with store.writing(), store.unmasked():
        store.execute(
            "INSERT INTO events (case_key, type, body) VALUES (?, ?, ?)",
            *(case, event.__struct_config__.tag, store.compressor.compress(encode(event))),
        )
        agent_cost = None
        if isinstance(event, Attempt):
            if encoded_evidence:
                evidence.add(store, case, event.number, encoded_evidence)
            if event.usage and run.spec.origin.asks_agent:
                agent_cost = event.usage.cost
                _spend(store, run.key, "", event.at, event.usage, unpriced=agent_cost is None)
            for usage in event.simulator_usage:
                _add_simulator_call(store, run.key, case, event.at, usage)
        return settle(store, run, case, store.open_histories.of_case(case), agent_cost)


def settle(
    store: Store, run: Run, case: int, history: CaseHistory, added_cost: float | None = None
) -> Standing | None:
    """Keeps in the case's row the outcome that follows from its history, and adds to the agent's cost."""
    decided = history.standing(repeats_in(store, run, case), _failed_before(store, run, case))
    store.execute(
        """UPDATE cases SET agent_cost = coalesce(agent_cost + ?1, agent_cost, ?1), standing = ?2,
        outcome = ?3, blame = ?4, root_cause = ?5, revision = ?6 WHERE key = ?7""",
        *(added_cost, encode_or_null(decided), *_outcome_columns(decided), store.revise(run.key), case),
    )
    return decided


def repeats(store: Store, case: int) -> Repeats | None:
    """The trials that the case's scenario asks for."""
    sql = """SELECT json_extract(info, '$.repeats') FROM cases JOIN scenarios ON scenarios.key = scenario
        WHERE cases.key = ?"""
    found = store.value(sql, case)
    return msgspec.json.decode(found, type=Repeats) if found else None


def repeats_in(store: Store, run: Run, case: int) -> Repeats:
    """The trials that the case gets in this run."""
    return repeats(store, case) or Repeats(trials=run.spec.repeat)


def _failed_before(store: Store, run: Run, case: int) -> EarlierFailure | None:
    if not run.spec.failed_before:
        return None
    return run.spec.failed_before.get(store.value("SELECT id FROM cases WHERE key = ?", case))


def _outcome_columns(decided: Standing | None) -> tuple[str | None, str | None, str | None]:
    """The outcome, the blame and the likeliest root cause."""
    if decided is None:
        return None, None, None
    finding = decided.finding
    return finding.outcome, finding.blame, next(iter(finding.causes), None)


def add_judge_call(store: Store, run: int, case: int, call: JudgeCall) -> None:
    compressed = store.compressor.compress(encode(call))
    store.execute("INSERT INTO judge_calls (case_key, body) VALUES (?, ?)", case, compressed)
    add_judge_cost(store, run, case, call)


def add_judge_cost(store: Store, run: int, case: int, call: JudgeCall) -> None:
    if call.reused:
        return
    cost = call.usage.cost if call.usage else None
    # A request that got no reply was not billed, so it leaves the total known.
    unpriced = cost is None and call.raw_output is not None
    store.execute(
        "UPDATE cases SET judge_cost = coalesce(judge_cost + ?1, judge_cost, ?1), unpriced = unpriced + ?2,"
        " revision = ?3 WHERE key = ?4",
        *(cost, unpriced, store.revise(run), case),
    )
    _spend(store, run, call.title, call.at, call.usage or Usage(input_tokens=0, output_tokens=0), unpriced)


def _add_simulator_call(store: Store, run: int, case: int, at: float, usage: Usage) -> None:
    sql = "UPDATE cases SET simulator_cost = coalesce(simulator_cost + ?1, simulator_cost, ?1) WHERE key = ?2"
    store.execute(sql, usage.cost, case)
    _spend(store, run, SIMULATOR, at, usage, unpriced=usage.cost is None)


def set_progress(store: Store, run: int, case: int, progress: Progress | None) -> None:
    sql = "UPDATE cases SET progress = ?, revision = ? WHERE key = ?"
    store.execute(sql, encode_or_null(progress), store.revise(run), case)


def _spend(store: Store, run: int, judge: str, at: float, usage: Usage, unpriced: bool) -> None:
    store.execute(
        "INSERT INTO spend VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET calls = calls + 1,"
        " input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5, cost = cost + ?6,"
        " unpriced = unpriced + ?7",
        *(run, time.strftime("%Y-%m-%d", time.gmtime(at)), judge),
        *(usage.input_tokens, usage.output_tokens, usage.cost or 0, unpriced),
    )
