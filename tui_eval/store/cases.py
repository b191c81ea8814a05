"""Cases: their append-only history, and the rows that lists read."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tui_eval.model.grades import JudgeCall
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, CaseDetail, CaseInfo, CaseRow, Event, Evidence, Progress, Standing
from tui_eval.model.run import Run
from tui_eval.model.trace import Usage
from tui_eval.store.database import Store, encode
from tui_eval.verdict.outcome import standing

_INFO = msgspec.json.Decoder(CaseInfo)
_STANDING = msgspec.json.Decoder(Standing)
_PROGRESS = msgspec.json.Decoder(Progress)
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_EVIDENCE = msgspec.json.Decoder(Evidence)
_JUDGE_CALL = msgspec.json.Decoder(JudgeCall)
_ROW = "SELECT key, info, standing, progress, CASE WHEN unpriced THEN NULL ELSE judge_cost END FROM cases"


def _rows(found: Iterable[Sequence[Any]]) -> list[CaseRow]:
    return [
        CaseRow(
            key=key,
            info=_INFO.decode(info),
            standing=_STANDING.decode(decided) if decided else None,
            progress=_PROGRESS.decode(progress) if progress else None,
            judge_cost=cost,
        )
        for key, info, decided, progress, cost in found
    ]


def rows(store: Store, run: int) -> list[CaseRow]:
    """In the suite's order."""
    return changed_rows(store, run, 0)[1]


def changed_rows(store: Store, run: int, since: int) -> tuple[int, list[CaseRow]]:
    """The rows that changed after revision `since`, and the revision to ask with next."""
    with store.reading():
        revision = store.value("SELECT revision FROM runs WHERE key = ?", run) or since
        found = store.execute(f"{_ROW} WHERE run = ? AND revision > ? ORDER BY +key", run, since)
        return revision, _rows(found)


def row(store: Store, case: int) -> CaseRow:
    return _rows(store.execute(f"{_ROW} WHERE key = ?", case))[0]


def find(store: Store, run: int, case_id: str) -> CaseRow | None:
    return next(iter(_rows(store.execute(f"{_ROW} WHERE run = ? AND id = ?", run, case_id))), None)


def events(store: Store, case: int) -> list[Event]:
    found = store.execute("SELECT body FROM events WHERE case_key = ? ORDER BY key", case)
    return [_EVENT.decode(body) for (body,) in found]


def histories(store: Store, run: int) -> dict[int, list[Event]]:
    """Every case's events, by its key."""
    sql = "SELECT case_key, body FROM cases JOIN events ON case_key = cases.key WHERE run = ? ORDER BY events.key"
    found = defaultdict(list)
    for case, body in store.execute(sql, run):
        found[case].append(_EVENT.decode(body))
    return found


def judge_calls(store: Store, case: int) -> list[JudgeCall]:
    found = store.execute("SELECT body FROM judge_calls WHERE case_key = ? ORDER BY key", case)
    return [_JUDGE_CALL.decode(body) for (body,) in found]


def encoded_evidence(store: Store, case: int, attempt: int) -> str | None:
    body: str | None = store.value(
        "SELECT body FROM evidence WHERE case_key = ? AND attempt = ?", case, attempt
    )
    return body


def evidence(store: Store, case: int, attempt: int) -> Evidence:
    body = encoded_evidence(store, case, attempt)
    return _EVIDENCE.decode(body) if body else Evidence()


def scenario_text(store: Store, case: int) -> str:
    return str(store.value("SELECT body FROM scenarios JOIN cases ON hash = scenario WHERE key = ?", case))


def detail(store: Store, case: int, attempt: int | None = None) -> CaseDetail:
    """By default with the evidence of the attempt that decided the outcome, or else the latest."""
    with store.reading():
        current = row(store, case)
        history = events(store, case)
        attempts = {event.number: event for event in history if isinstance(event, Attempt)}
        number = attempt or (current.standing.attempt if current.standing else max(attempts, default=0))
        scenario: dict[str, Json] = msgspec.json.decode(scenario_text(store, case))
        return CaseDetail(
            row=current,
            scenario=scenario,
            events=tuple(history),
            judge_calls=tuple(judge_calls(store, case)),
            attempt=attempts.get(number),
            evidence=evidence(store, case, number),
        )


def append(
    store: Store, run: Run, case: int, event: Event, encoded_evidence: str | None = None
) -> Standing | None:
    """Adds to a case's history, and returns the outcome now in force."""
    with store.writing():
        decided = standing([*events(store, case), event], run.spec.repeat)
        store.execute("INSERT INTO events (case_key, body) VALUES (?, ?)", case, encode(event))
        if isinstance(event, Attempt):
            if encoded_evidence:
                add_evidence(store, case, event.number, encoded_evidence)
            if event.usage and run.spec.origin.asks_agent:
                _spend(store, run.key, "", event.at, event.usage, unpriced=event.usage.cost is None)
        sql = "UPDATE cases SET standing = ?, revision = ? WHERE key = ?"
        store.execute(sql, decided and encode(decided), store.revise(run.key), case)
        return decided


def add_evidence(store: Store, case: int, attempt: int, encoded: str) -> None:
    """Attempt 0 holds what was submitted to a queue."""
    store.execute("INSERT INTO evidence (case_key, attempt, body) VALUES (?, ?, ?)", case, attempt, encoded)


def add_judge_call(store: Store, run: int, case: int, call: JudgeCall) -> None:
    cost = call.usage.cost if call.usage else None
    store.execute("INSERT INTO judge_calls (case_key, body) VALUES (?, ?)", case, encode(call))
    if call.reused:
        return
    # A request that got no reply was not billed, so it leaves the total known.
    unpriced = cost is None and call.raw_output is not None
    store.execute(
        "UPDATE cases SET judge_cost = coalesce(judge_cost + ?1, judge_cost, ?1), unpriced = unpriced + ?2,"
        " revision = ?3 WHERE key = ?4",
        *(cost, unpriced, store.revise(run), case),
    )
    _spend(store, run, call.title, call.at, call.usage or Usage(input_tokens=0, output_tokens=0), unpriced)


def set_progress(store: Store, run: int, case: int, progress: Progress | None) -> None:
    sql = "UPDATE cases SET progress = ?, revision = ? WHERE key = ?"
    store.execute(sql, progress and encode(progress), store.revise(run), case)


def _spend(store: Store, run: int, judge: str, at: float, usage: Usage, unpriced: bool) -> None:
    store.execute(
        "INSERT INTO spend VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET calls = calls + 1,"
        " input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5, cost = cost + ?6,"
        " unpriced = unpriced + ?7",
        *(run, time.strftime("%Y-%m-%d", time.gmtime(at)), judge),
        *(usage.input_tokens, usage.output_tokens, usage.cost or 0, unpriced),
    )
