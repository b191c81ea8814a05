"""What `mutate` prints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tui_eval.model.text import counted, first_few, money
from tui_eval.operations.mutate.results import CaseResult, Fault, Fix, MutationReport, Untested

_MOST_NAMED = 5


def render(report: MutationReport) -> Iterator[str]:
    for case in report.cases:
        if case.missed or case.undecided:
            yield from _case_lines(case)
            yield ""
    yield from _untested_lines(report.untested)
    if report.uncovered_tools:
        yield f"No case covers these tools: {', '.join(report.uncovered_tools)}."
    counts = report.counts
    if counts.left_to_judges:
        judged = sum(bool(case.left_to_judges) for case in report.cases)
        yield (
            f"Only a judge could notice {counted(counts.left_to_judges, 'fault')} in {counted(judged, 'case')}."
            " Add --judge to find out whether it does."
        )
    if spend := report.judges:
        unpriced = f", and {spend.unpriced_calls:,} had no known cost" if spend.unpriced_calls else ""
        yield f"{counted(spend.calls, 'judge call')} cost {money(spend.cost)}{unpriced}."
    tally = [f"{counts.caught:,} caught", f"{counts.missed:,} missed"]
    if counts.left_to_judges:
        tally.append(f"{counts.left_to_judges:,} left to the judges")
    if counts.undecided:
        tally.append(f"{counts.undecided:,} undecided")
    planted = f"{counted(counts.planted, 'fault')} planted in {counted(len(report.cases), 'case')}"
    yield f"run {report.run_id} | {planted} | {', '.join(tally)}"


def _case_lines(case: CaseResult) -> Iterator[str]:
    """Faults that one line would fix are listed together, above it."""
    yield f"{case.case_id}  {case.place}"
    by_fix = defaultdict(list)
    for fault in case.missed:
        by_fix[_advice(fault.fix)].append(fault)
    for advice, faults in by_fix.items():
        yield from (f"  missed     {_described(fault)}" for fault in faults)
        if advice:
            yield f"    {advice}"
        yield from (f"    {note}" for note in dict.fromkeys(fault.note for fault in faults) if note)
    for fault in case.undecided:
        yield f"  undecided  {_described(fault)}"
        yield f"    {fault.note}"


def _advice(fix: Fix | None) -> str:
    if fix is None:
        return ""
    return f"add to turn {fix.turn}  {fix.line}" if fix.turn else f"add  {fix.line}"


def _described(fault: Fault) -> str:
    return f"in turn {fault.turn}, {fault.what}" if fault.turn and fault.turn > 1 else fault.what


def _untested_lines(untested: Sequence[Untested]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for case in untested:
        by_reason[case.reason].append(case.case_id)
    for reason, ids in by_reason.items():
        yield f"Not tested: {first_few(ids, _MOST_NAMED)} ({reason})."
