"""A controlled task: its state and confirmation beside what was expected, and its audit timeline."""

import re

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.json_text import brief
from tui_eval.dashboard.lines import Piece, cells, line
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import DIFFERS, nothing_yet
from tui_eval.model.record import Json
from tui_eval.model.trace import Confirmation, Task
from tui_eval.model.values import same_value

_ABSENT = object()


def applies(case: CaseView) -> bool:
    return case.detail.row.info.kind == "task"


def claims(case: CaseView) -> bool:
    return any(check.cause for check in case.detail.evidence.checks)


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    trace = case.detail.evidence.trace
    if trace is None or trace.task is None:
        page.note("The service returned no task. The Summary tab says why.")
        return
    page.said("objective", "Objective", trace.turns[0].user)
    page.said(
        "context", "Context", brief(case.detail.scenario["input"]["task"].get("business_context", {}), 1000)
    )
    if trace.task.said is not None:
        page.said("outcome", "Outcome", trace.turns[0].answer or "")
    _beside_expected(page, case, trace.task)
    _timeline(page, case, trace.task)


def _beside_expected(page: Page, case: CaseView, task: Task) -> None:
    wanted = {check.name: check.expected for check in case.detail.evidence.checks}
    failed = {check.name: check.detail for check in case.detail.evidence.checks if check.status == "failed"}
    wrong_arguments = failed.get("task.arguments", "")
    prepared = task.confirmation or Confirmation()
    size = (page.width - 26) // 2

    def row(name: str, expected: Json, actual: Json, *, quoted: bool = False) -> None:
        if quoted:
            # An argument may be expected by a matcher, so its check says whether it differs.
            differs = bool(re.search(rf"(?:^|; ){re.escape(name.strip())}[ .\[]", wrong_arguments))
        else:
            differs = expected is not None and not same_value(expected, actual)
        columns = (
            (DIFFERS if differs else "", 2),
            ((name, "muted"), 18),
            (_value(expected, "", quoted=quoted), size),
            (_value(actual, "fail bold" if differs else "", quoted=quoted), size),
        )
        page.add(cells(*columns), id=name, start=differs, value=None if actual is _ABSENT else actual)

    page.heading("State and confirmation", task.id)
    page.add(
        cells(("", 22), (("EXPECTED", "muted bold"), size), (("ACTUAL", "muted bold"), size)), stop=False
    )
    actuals = {
        "state": task.state,
        "reason_code": task.reason_code,
        "tool": prepared.tool,
        "risk": prepared.risk,
        "role": prepared.role,
    }
    for field, actual in actuals.items():
        if actual or wanted.get(f"task.{field}"):
            row(field.replace("_", " "), wanted.get(f"task.{field}"), actual)
    given = prepared.arguments if isinstance(prepared.arguments, dict) else {}
    expected = wanted.get("task.arguments", given)
    for key in list(expected | given)[:100]:
        row(f"  {key}", expected.get(key, _ABSENT), given.get(key, _ABSENT), quoted=True)


def _value(value: Json, style: str, *, quoted: bool) -> Piece:
    if value is _ABSENT or (value is None and not quoted):
        return "-", "muted"
    return brief(value) if quoted else str(value), style


def _timeline(page: Page, case: CaseView, task: Task) -> None:
    failed = [
        check for check in case.detail.evidence.checks if check.cause and not check.name.startswith("task.")
    ]
    forbidden = [event for check in failed if check.name == "audit.forbidden" for event in check.actual]
    page.heading("Audit", f"{len(task.audit):,} events")
    for check in failed:
        page.hanging(("✗ ", "fail bold"), (check.detail, "fail"), start=not forbidden)
    for event in task.audit[:1000]:
        bad = event.type in forbidden
        when = (event.at or "").partition("T")[2][:12] or event.at or ""
        lead = cells(
            (DIFFERS if bad else "", 2),
            ((str(event.sequence), "muted"), -3),
            ((when, "muted"), 0 if page.narrow else 12),
            ((event.type, "fail bold" if bad else "bold"), 26),
            ((event.actor or "", "muted"), 0 if page.narrow else 14),
        )
        detail = event.detail or ""
        if not isinstance(detail, str):
            detail = brief(detail)
        page.text(f"event {event.sequence}", line(lead, "  "), detail, start=bad)
