"""What pytest is to say about each case and gate of a report."""

from dataclasses import dataclass
from typing import Literal

from tui_eval.model.run import RULES_SHOWN_BY_CASES
from tui_eval.model.text import one_line
from tui_eval.reports.model import CaseReport, RunReport

_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Result:
    """How a test ends. An `error` says that there is no verdict on the agent."""

    kind: Literal["passed", "failure", "error"]
    message: str = ""
    seconds: float = 0


def case_result(case: CaseReport, run_id: str) -> Result:
    seconds = case.seconds or 0
    if case.outcome == "PASS":
        return Result("passed", seconds=seconds)
    outcome = case.outcome or "Unfinished"
    turn = case.trace.turns[-1] if case.trace and case.trace.turns else None
    facts = {
        "Blame": case.blame,
        "Question": turn.user if turn else None,
        "Answer": turn.answer if turn else None,
        "Run": run_id,
    }
    lines = [
        f"{outcome}: {case.reason}" if case.reason else outcome,
        *(f"{cause.label}. {cause.next_step}" for cause in case.root_causes),
        *(f"{name}: {value}" for name, value in facts.items() if value),
    ]
    message = "\n".join(one_line(line, _LONGEST_LINE) for line in lines)
    return Result("failure" if case.outcome == "FAIL" else "error", message, seconds)


def gate_results(report: RunReport) -> dict[str, Result]:
    """The rules that keep the run from shipping, and that no case's own result shows."""
    results = {}
    for rule in report.rules:
        if rule.verdict != "SHIP" and rule.name not in RULES_SHOWN_BY_CASES:
            message = one_line(f"{rule.verdict}: {rule.detail}", _LONGEST_LINE)
            results[rule.name] = Result("failure" if rule.verdict == "BLOCK" else "error", message)
    return results
