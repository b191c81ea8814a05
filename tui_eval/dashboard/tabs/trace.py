"""Each turn, with each call beside its result."""

from collections.abc import Iterator

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.lines import Span, beside, fit, joined, line
from tui_eval.dashboard.page import LABEL, Page, brief, pairs
from tui_eval.dashboard.tabs.common import answer, exchange, nothing_yet
from tui_eval.model.placement import Step
from tui_eval.model.result import CheckResult
from tui_eval.model.text import counted, one_line
from tui_eval.model.trace import ToolExecution, Turn
from tui_eval.presentation.cases import ending_in_words
from tui_eval.presentation.numbers import took
from tui_eval.verdict.steps import located_calls, step_of

_ORPHAN = "RESULT WITHOUT A CALL"
_NOT_RUN = {
    "pending": "waits for approval",
    "denied": "was denied, and did not run",
    "incomplete": "waits until another call is decided",
}


def shows_a_fault(case: CaseView) -> bool:
    """Whether the trace has a failed check or a broken turn to point at."""
    if not case.turns or case.finding is None or case.finding.outcome == "PASS":
        return False
    return bool(_wrong_checks(case)) or not all(turn.finished for turn in case.turns)


def _wrong_checks(case: CaseView) -> list[CheckResult]:
    return [check for check in case.detail.evidence.checks if check.status in ("failed", "error", "warned")]


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    trace = case.detail.evidence.trace
    if trace is None:
        exchange(page, case)
        page.gap()
        page.note("No transcript came back, so there is no trace. The summary says why.")
        return
    calls = list(located_calls(trace))
    wrong = [(step_of(check, calls, trace), check) for check in _wrong_checks(case)]
    for number, turn in enumerate(trace.turns, 1):
        objections: dict[int | None, list[CheckResult]] = {}
        for step, check in wrong:
            if step and step.turn == number:
                objections.setdefault(step.call, []).append(check)
        first_row = len(page.rows)
        _turn(page, case, number, turn, objections)
        _start_only_at_first_wrong_step(page, case, number, first_row)
    page.heading("Conversation", trace.conversation_id or "")
    for number, turn in enumerate(trace.turns, 1):
        if turn.trace_id:
            page.labelled(f"Turn {number}", f"trace id {turn.trace_id}")
    for label, who in (("Ran as", trace.caller_context), ("Logged in", case.detail.evidence.login)):
        if who:
            page.labelled(label, one_line(f"tenant {who.tenant_id}, user {who.user_id}"))


def _first_wrong_step(case: CaseView) -> Step | None:
    return case.finding.step if case.finding else None


def _start_only_at_first_wrong_step(page: Page, case: CaseView, number: int, first_row: int) -> None:
    """Takes the cursor's start from the rows of a turn that came before the first wrong step."""
    step = _first_wrong_step(case)
    if step and number < step.turn:
        page.rows[first_row:] = [row._replace(start=False) for row in page.rows[first_row:]]


def _turn(
    page: Page, case: CaseView, number: int, turn: Turn, objections: dict[int | None, list[CheckResult]]
) -> None:
    """`objections` holds the failed checks by the index of their call, and the answer's under None."""
    facts = [
        counted(len(turn.tool_executions), "call"),
        f"{turn.usage.total_tokens:,} tokens" if turn.usage else "",
        took(turn.seconds) if turn.seconds else "",
    ]
    page.heading(f"Turn {number}", " · ".join(filter(None, facts)))
    page.said(f"asked {number}", "Asked", turn.user)
    calls = list(_calls(turn))
    step = _first_wrong_step(case)
    for index, (call, role) in enumerate(calls):
        _call(
            page,
            f"call {number}.{index}",
            "" if index else "Calls",
            call,
            role,
            objections.get(index, []),
            few=len(calls) <= 3 and not objections,
            first_wrong=(step.turn, step.call) == (number, index) if step else None,
        )
    if not turn.calls_observed:
        page.labelled("", ("This target may hide calls, so there may have been others.", "warn"))
    wrong_answer = step is not None and (step.turn, step.call) == (number, None)
    answer(page, case, number, start=bool(case.excerpts(number)) or (wrong_answer and None not in objections))
    if ending := ending_in_words(turn.ending):
        said = ending + (f": {turn.error}" if turn.error else ".")
        page.said(f"ending {number}", "", f"! {said}", "error bold", start=True)
    for index, check in enumerate(objections.get(None, [])):
        page.said(f"objection {number}.{index}", "", f"✗ {check.detail}", "fail", start=True)


def _calls(turn: Turn) -> Iterator[tuple[ToolExecution, str]]:
    yield from ((call, "nested" if call.wrapper_id else "") for call in turn.tool_executions)
    yield from ((call, "wrapper") for call in turn.wrappers)
    yield from ((call, "on an abandoned branch") for call in turn.abandoned)
    yield from ((call, _ORPHAN) for call in turn.orphan_results)
    yield from ((call, _NOT_RUN[call.status]) for call in turn.not_run)


def _faults(call: ToolExecution, role: str) -> list[str]:
    faults = {
        "FAILED": call.status == "error",
        "NO RESULT": call.status == "incomplete" and role != _NOT_RUN["incomplete"],
        "DUPLICATE RESULT": bool(call.extra_results),
        _ORPHAN: role == _ORPHAN,
    }
    return [name for name, applies in faults.items() if applies]


def _mark(call: ToolExecution, *, bad: bool) -> Span:
    if bad:
        return "✗", "fail bold"
    if call.status == "success":
        return "✓", "pass"
    return "·", "muted"


def _call(
    page: Page,
    id: str,
    label: str,
    call: ToolExecution,
    role: str,
    objections: list[CheckResult],
    *,
    few: bool,
    first_wrong: bool | None,
) -> None:
    """`first_wrong` is None for a finding that names no step. The first bad call then stands in for it."""
    faults = _faults(call, role)
    bad = bool(faults or objections or first_wrong)
    only_warned = bool(objections) and not faults and all(check.status == "warned" for check in objections)
    mark = ("?", "warn bold") if only_warned else _mark(call, bad=bad)
    labels = [(f" {fault} ", "fail solid") for fault in faults]
    if first_wrong:
        labels.append(("first wrong step", "fail"))
    title = joined(
        [mark, (one_line(call.name, 60), "bold"), *labels, (role if role != _ORPHAN else "", "muted")], " "
    )
    result = f" → {brief(call.result, page.width)}" if call.result is not None else ""
    first_bad = bool(first_wrong)
    if first_wrong is None:
        first_bad = bad and not any(row.start for row in page.rows)
    whole = {"name": call.name, "callId": call.call_id, "arguments": call.arguments, "result": call.result}
    glance = (f"  {pairs(call.arguments, 50) if call.arguments else ''}{result}", "muted")
    lead = fit((label, "muted"), LABEL)
    opened = page.fold(id, lead, title, whole, opened=first_bad or few, closed=glance, start=first_bad)
    for index, check in enumerate(objections):
        colour = "warn" if check.status == "warned" else "fail"
        page.text(f"{id} objection {index}", " " * (LABEL + 4), check.detail, colour)
    if opened:
        _pair(page, id, call, role)


def _pair(page: Page, id: str, call: ToolExecution, role: str) -> None:
    """Small arguments stand beside the result; large ones, which need folding of their own, above it."""
    indent = LABEL + 2
    size = (page.width - LABEL) * 2 // 5
    sent = Page(size, page.settings, True, page.search)
    _arguments(sent, id, call, role, 0)
    if page.narrow or not page.wrapping or any(row.on_enter for row in sent.rows[1:]) or len(sent.rows) > 12:
        _arguments(page, id, call, role, indent)
        _results(page, id, call, indent)
        return
    got = Page(page.width - indent - size - 3, page.settings, True, page.search)
    _results(got, id, call, 0)
    left = [row.line for row in sent.rows]
    left[0] = tuple((text.replace("▾", " "), style) for text, style in left[0][:1]) + left[0][1:]
    for index, both in enumerate(
        beside([left, [row.line for row in got.rows]], [size, got.width], (" │ ", "frame"))
    ):
        row = got.rows[index] if index < len(got.rows) else sent.rows[index]._replace(on_enter=None)
        page.rows.append(row._replace(line=line(" " * indent, both)))


def _arguments(page: Page, id: str, call: ToolExecution, role: str, indent: int) -> None:
    if call.arguments_observed and role != _ORPHAN:
        page.tree(f"{id} arguments", ("arguments", "muted"), call.arguments, indent)
    else:
        page.add(" " * indent, ("  arguments not shown by the target", "muted"))


def _results(page: Page, id: str, call: ToolExecution, indent: int) -> None:
    if call.status == "incomplete":
        page.add(" " * indent, (f"  no result came for {call.call_id}", "fail"))
    elif not call.result_observed:
        page.add(" " * indent, ("  result not shown by the target", "muted"))
    else:
        page.tree(f"{id} result", ("result", "muted"), call.result, indent)
    for index, extra in enumerate(call.extra_results):
        page.tree(f"{id} extra {index}", ("duplicate result", "fail"), extra, indent)
