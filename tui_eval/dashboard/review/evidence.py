"""The Review tab: what is in doubt, the golden facts and the whole conversation, on one page."""

from collections.abc import Sequence
from typing import NamedTuple

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.json_text import brief, pairs
from tui_eval.dashboard.lines import Piece, fit, joined, line
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.dashboard.tabs.common import answer, asked, reviews
from tui_eval.dashboard.tabs.judges import last_words, rounds_of
from tui_eval.model.exchanges import closing_turn
from tui_eval.model.grades import JudgeCall
from tui_eval.model.simulation import AUDIT
from tui_eval.model.text import one_line
from tui_eval.model.trace import Turn
from tui_eval.store import cases, runs
from tui_eval.verdict.scoring import POINTS

_MOST_FACTS = 12
_MOST_CALLS = 20


class _Graded(NamedTuple):
    """One metric of one answer, and the replies of the judges that graded it."""

    metric: str
    turn: int | None
    calls: Sequence[JudgeCall]

    @property
    def rank(self) -> tuple[float, float]:
        """The lowest grade comes first, and then the weightiest metric."""
        grades = [call.metrics[self.metric] for call in self.calls]
        return min(POINTS[each.grade] for each in grades), -grades[0].weight


def fill(page: Page, case: CaseView) -> None:
    """What is short comes first, so that a long conversation cannot push it out of sight."""
    calls = _latest_judge_calls(case)
    graded = sorted(_graded(calls), key=lambda each: each.rank)
    earlier = _earlier_failure(case)
    reviews(page, case)
    _doubts(page, case, calls, earlier)
    for worst in graded[:1]:
        _reasons(page, worst, "Judges")
    _facts(page, case)
    _conversation(page, case)
    if graded[1:]:
        page.heading("The judges' other grades")
    for other in graded[1:]:
        _reasons(page, other, "")
    if earlier:
        page.heading("The conversation that failed", f"run {earlier.run.id}")
        _turns(page, earlier)


def _label(text: str) -> Piece:
    return fit((text, "muted"), LABEL)


def _latest_judge_calls(case: CaseView) -> list[JudgeCall]:
    answers = (package.turn for package in case.detail.evidence.packages if package.turn != AUDIT)
    judged = filter(None, (rounds_of(case, turn) for turn in answers))
    return [call for rounds in judged for call in last_words(case, rounds[max(rounds)])]


def _graded(calls: Sequence[JudgeCall]) -> list[_Graded]:
    found: dict[tuple[str, int | None], list[JudgeCall]] = {}
    for call in calls:
        for metric in call.metrics:
            found.setdefault((metric, call.turn), []).append(call)
    return [_Graded(metric, turn, judges) for (metric, turn), judges in found.items()]


def _earlier_failure(case: CaseView) -> CaseView | None:
    row = case.detail.row
    failure = row.standing.failed_before if row.standing else None
    run = runs.by_id(case.store, failure.run) if failure else None
    failed = cases.find(case.store, run.key, row.info.id) if run else None
    if run is None or failed is None:
        return None
    return CaseView(case.store, run, cases.detail(case.store, failed.key))


def _doubts(page: Page, case: CaseView, calls: Sequence[JudgeCall], earlier: CaseView | None) -> None:
    for check in case.detail.evidence.checks:
        if check.status in ("failed", "error", "warned"):
            page.hanging(_label("Check"), (one_line(check.detail, 400), "warn"))
    standing = case.detail.row.standing
    if standing and standing.failed_before:
        why = earlier.finding.reason if earlier and earlier.finding else "That run is no longer stored."
        failed = f"Failed on this build in run {standing.failed_before.run}: "
        page.hanging(_label("Earlier"), line((failed, "warn"), one_line(why, 400)))
    for call in calls:
        if call.verdict is None:
            problem = f"{call.title} gave no grades: {one_line(call.error or '', 200)}"
            page.hanging(_label("Judge"), (problem, "judge_error"))


def _reasons(page: Page, graded: _Graded, label: str) -> None:
    name = f"{graded.metric}, turn {graded.turn}" if graded.turn else graded.metric
    for index, call in enumerate(graded.calls):
        grade = call.metrics[graded.metric]
        said = line(
            (grade.grade, f"{symbols.GRADE_STYLES[grade.grade]} bold"),
            (f" {name} ", "bold"),
            (f"{call.judge}: ", "muted"),
            one_line(grade.reason, 600),
        )
        page.hanging(_label("" if index else label), said, value=grade.reason)


def _facts(page: Page, case: CaseView) -> None:
    for snapshot in case.detail.evidence.snapshots:
        turn = closing_turn(case.turns, snapshot.turn)
        facts: list[Piece] = [(f"turn {turn}" if turn else "", "muted")]
        for fact in snapshot.facts[:_MOST_FACTS]:
            facts.append(line((f"{one_line(fact.field, 60)}=", "accent"), brief(fact.value, 100)))
        if rest := snapshot.facts[_MOST_FACTS:]:
            facts.append((f"and {len(rest):,} more, on the Golden tab", "warn"))
        if snapshot.facts:
            page.hanging(_label("Stored" if snapshot.read_back else "Golden"), joined(facts, "  "))
        if snapshot.answer_requirements:
            page.hanging(_label("Must"), one_line("; ".join(snapshot.answer_requirements), 600))


def _conversation(page: Page, case: CaseView) -> None:
    if page.rows:
        page.add(("─" * page.width, "frame"), stop=False)
    if not case.turns:
        page.text("asked", _label("Asked"), case.detail.row.info.question)
    _turns(page, case)


def _turns(page: Page, case: CaseView) -> None:
    doubted = {check.tool for check in case.detail.evidence.checks if check.status == "warned"}
    for number, turn in enumerate(case.turns, 1):
        asked(page, case, number)
        _calls(page, f"{case.run.key} turn {number}", turn, doubted)
        if turn.answer or turn.owes_answer:
            answer(page, case, number)


def _calls(page: Page, id: str, turn: Turn, doubted: set[str | None]) -> None:
    calls = [*turn.tool_executions, *turn.not_run]
    for index, call in enumerate(calls):
        in_doubt = call.name in doubted
        if index >= _MOST_CALLS and not in_doubt:
            continue
        name = (f"? {call.name}", "warn bold") if in_doubt else call.name
        status = "" if call.status in ("success", "unknown") else f" {call.status}"
        title = line(name, (f"({pairs(call.arguments or {})})", "muted"), (status, "warn"))
        result = (f" → {brief(call.result)}", "muted") if call.result is not None else ""
        if page.fold(f"{id} call {index}", _label(""), title, call.result, opened=False, closed=result):
            page.tree(f"{id} arguments {index}", ("arguments", "muted"), call.arguments, LABEL)
            page.tree(f"{id} result {index}", ("result", "muted"), call.result, LABEL)
    if len(calls) > _MOST_CALLS:
        page.add(_label(""), (f"The Trace tab has all {len(calls):,} calls.", "warn"))
