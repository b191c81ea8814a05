"""The report as JUnit XML, which is green exactly when the run ships."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from tui_eval.model.result import CaseRow, Outcome
from tui_eval.model.run import RULES_SHOWN_BY_CASES, Rule, Run
from tui_eval.model.text import counted, one_line
from tui_eval.presentation.cases import has_trace, trials_in_words
from tui_eval.presentation.runs import scoped_verdict
from tui_eval.reports.building import case_reports, run_report
from tui_eval.reports.model import CaseReport, RunReport
from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.verdict.gates import allowed
from tui_eval.verdict.tally import MOST_NAMED, classify

_Mark = Literal["failure", "error", "skipped"]
_MARKS: dict[Outcome | None, _Mark] = {
    "FAIL": "failure",
    "WARN": "failure",
    "ERROR": "error",
    "JUDGE_ERROR": "error",
    None: "error",
}
_MOST_LINES = 20
# All that XML forbids and `one_line` lets through.
_NONCHARACTERS = re.compile("[\ufffe\uffff]")


def render(store: Store, run: Run) -> Iterator[str]:
    report = run_report(store, run)
    broken = [rule for rule in report.rules if rule.verdict != "SHIP"]
    rows = cases.rows(store, run.key)
    marks = [_mark(row, run, broken) for row in rows]
    gates = list(_gates(run, broken))
    counts = Counter([*marks, *(gate[0].tag for gate in gates)])
    totals = {
        "tests": counts.total(),
        "failures": counts["failure"],
        "errors": counts["error"],
        "time": f"{sum(row.standing.seconds for row in rows if row.standing):.3f}",
    }
    headline = f"tui-eval: {scoped_verdict(run, report.verdict)}"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield _opening("testsuites", name=headline, **totals)
    # Jenkins' xUnit schema allows `skipped` on a suite, but not on the root.
    name = f"tui-eval {report.target}"
    yield _opening("testsuite", name=name, timestamp=report.created_at, skipped=counts["skipped"], **totals)
    yield _written(_properties(run, report))
    yield from map(_written, gates)
    for row, case, mark in zip(rows, case_reports(store, run), marks, strict=True):
        yield _written(_case(row, case, mark))
    yield "</testsuite>\n</testsuites>\n"


def _mark(row: CaseRow, run: Run, broken: Sequence[Rule]) -> _Mark | None:
    if row.outcome == "PASS":
        return None
    # A rule whose list of cases is full may stand on this one too.
    in_the_way = any(row.info.id in rule.cases or len(rule.cases) == MOST_NAMED for rule in broken)
    return "skipped" if allowed(classify(row), run.spec.gate) and not in_the_way else _MARKS[row.outcome]


def _gates(run: Run, broken: Sequence[Rule]) -> Iterator[Element]:
    """As tests, because most readers show nothing else."""
    for rule in broken:
        if rule.name not in RULES_SHOWN_BY_CASES:
            test = _element("testcase", classname="gate", name=rule.name)
            mark: _Mark = "failure" if rule.verdict == "BLOCK" else "error"
            yield _marked(test, mark, rule.verdict, rule.detail, rule.cases)
    for case, reason in run.spec.skipped.items():
        yield _marked(_element("testcase", classname="skipped", name=case), "skipped", "skip", reason, [])
    if run.spec.scope:
        left_out = counted(run.spec.suite_count - run.spec.case_count, "case")
        test = _element("testcase", classname="gate", name="scope")
        yield _marked(test, "skipped", "scope", f"{run.spec.scope}; {left_out} left out", [])


def _properties(run: Run, report: RunReport) -> Element:
    facts = {
        "verdict": report.verdict,
        "reasons": "; ".join(report.reasons),
        "scope": run.spec.scope or counted(run.spec.case_count, "case"),
        "selection": report.scope.selection,
        "run": report.run_id,
        "version": run.version,
        "baseline": report.baseline,
    }
    properties = Element("properties")
    properties.extend(_element("property", name=name, value=value) for name, value in facts.items() if value)
    return properties


def _case(row: CaseRow, case: CaseReport, mark: _Mark | None) -> Element:
    test = _element("testcase", classname=case.layer, name=case.case_id)
    if case.seconds is not None:
        test.set("time", f"{case.seconds:.3f}")
    trials = trials_in_words(case.trials) if case.trials else None
    if mark is None:
        notes = [f"Trials: {trials}."] if trials else []
        if case.write_held_back:
            notes.append("A write was held back: only the turns before it ran.")
        if notes:
            SubElement(test, "system-out").text = " ".join(notes)
        return test
    outcome = case.outcome or "unfinished"
    lead = f"{outcome}, excused by the gate" if mark == "skipped" else outcome
    trace = case.trace if has_trace(row) else None
    facts = {
        "Blame": case.blame,
        "Owner": case.owner,
        "Runbook": case.runbook,
        "Low confidence": case.would_settle_blame,
        "Stage": case.stage,
        "Trials": trials,
        "Write": "held back" if case.write_held_back else None,
        "Against baseline": case.change,
        "Question": trace.turns[-1].user if trace and trace.turns else None,
        "Answer": trace.answer_text if trace else None,
        "Trace id": trace.turns[-1].trace_id if trace and trace.turns else None,
        "Artifact": case.artifact.artifact if case.artifact else None,
    }
    lines = [
        *(f"{name}: {value}" for name, value in facts.items() if value),
        *(f"Cause: {cause.label} ({cause.code}). {cause.next_step}" for cause in case.root_causes),
        *(
            f"Check {check.name}: {check.detail}"
            for check in case.deterministic.checks
            if check.status in ("failed", "error", "warned")
        ),
    ]
    return _marked(test, mark, outcome, f"{lead}: {case.reason}" if case.reason else lead, lines)


def _marked(test: Element, mark: _Mark, kind: str, message: str, lines: Sequence[str]) -> Element:
    """None of it goes in system-out, where some readers take `[[ATTACHMENT|path]]` for a file to publish."""
    child = SubElement(test, mark, message=_text(message))
    if mark != "skipped":
        child.set("type", kind)
    more = [f"And {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
    child.text = "\n".join(map(_text, [message, *lines[:_MOST_LINES], *more]))
    return test


def _text(words: str) -> str:
    return _NONCHARACTERS.sub(lambda match: ascii(match[0])[1:-1], one_line(words, 1000))


def _element(tag: str, /, **attributes: object) -> Element:
    return Element(tag, {name: _text(str(value)) for name, value in attributes.items()})


def _written(element: Element) -> str:
    return tostring(element, encoding="unicode") + "\n"


def _opening(tag: str, /, **attributes: object) -> str:
    return _written(_element(tag, **attributes)).removesuffix(" />\n") + ">\n"
