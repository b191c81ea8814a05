"""The report as one page with no script and nothing to fetch, written a case at a time."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import chain

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tui_eval.model.artifact import DIAGNOSIS
from tui_eval.model.causes import CAUSES
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.model.simulation import AUDIT
from tui_eval.model.text import counted, money, one_line, printable
from tui_eval.presentation.baseline import baseline_name
from tui_eval.presentation.blame import blame_in_words, next_step
from tui_eval.presentation.cases import (
    MARKS,
    STAGE_NAMES,
    ending_in_words,
    has_trace,
    remarks,
)
from tui_eval.presentation.figures import COLUMNS, groupings, rule_figures, rule_title, worst_groups
from tui_eval.presentation.headline import read_headline
from tui_eval.presentation.numbers import took
from tui_eval.presentation.runs import scoped_verdict
from tui_eval.presentation.waterfall import agent_time, slowest_in_words, waterfall
from tui_eval.reports.answer_changes import answer_changes
from tui_eval.reports.building import details_of, is_problem, ranked_rows, run_report
from tui_eval.reports.comparing import DELTA_HEADER, delta_row
from tui_eval.reports.model import JudgeReport
from tui_eval.store import runs
from tui_eval.store.database import Store

MOST_OPENED = 500
MOST_LISTED = 10_000
ROOM = 8_000_000
"""Characters for the cases that open. The one that crosses it is the last."""
LONGEST_TEXT = 4_000
_MOST_PROBLEMS = 20
_WIDEST_LINE = 100
_MOST_FIELDS = 8


def render(store: Store, run: Run) -> Iterator[str]:
    report = run_report(store, run)
    ranked = ranked_rows(store, run)
    rows = [row for row, _ in ranked]
    changes = {row.info.id: changed for row, changed in ranked}
    findings = [row.standing.finding for row in rows if row.standing and row.outcome != "PASS"]
    style = files("tui_eval.reports").joinpath("templates/report.css").read_text(encoding="utf-8")
    templates = _templates()
    one_case = templates.get_template("case.html")
    baseline = runs.by_id(store, run.spec.baseline)
    unopened = {row.info.id: row for row in rows}

    def opened() -> Iterator[Markup]:
        room = ROOM
        # A pass whose write was held back goes before the unfinished cases and the other passes.
        problems_first = sorted(ranked, key=lambda each: not is_problem(each[0]))
        for detail, case in details_of(store, run, problems_first[:MOST_OPENED]):
            row = detail.row
            del unopened[row.info.id]
            answers = None
            if baseline and (row.outcome != "PASS" or case.change == "fixed"):
                answers = answer_changes(store, baseline, detail)
            page = Markup(
                one_case.render(
                    case=case,
                    row=row,
                    trace=detail.evidence.trace,
                    answers=answers,
                    run=run,
                    baseline=baseline,
                )
            )
            yield page
            room -= len(page)
            if room < 0:
                return

    yield from templates.get_template("report.html").generate(
        run=run,
        report=report,
        verdict=scoped_verdict(run, report.verdict),
        headline=read_headline(store, run),
        baseline=baseline_name(store, run) or report.baseline,
        baseline_version=baseline.version if baseline else None,
        cost=str(runs.cost(store, run.key)),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        changes=changes,
        changed=Counter(changes.values()),
        blames=Counter(found.blame for found in findings if found.blame).most_common(),
        causes=_cases_by_advice(rows),
        problems=list(filter(is_problem, rows))[:_MOST_PROBLEMS],
        problem_count=len(findings),
        most_problems=_MOST_PROBLEMS,
        columns=[column for column in COLUMNS if column.read(report.figures.overall)],
        groupings=groupings(report.figures),
        opened=opened(),
        unopened=unopened,
        most_listed=MOST_LISTED,
    )


def _cases_by_advice(rows: Sequence[CaseRow]) -> dict[tuple[str, str], list[str]]:
    """The ids of the cases for each root cause and next step, in the order of the rows."""
    advised: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        found = row.standing.finding if row.standing else None
        if found and found.outcome != "PASS":
            code = found.causes[0]
            advised.setdefault((code, next_step(code, found)), []).append(row.info.id)
    return advised


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tui_eval.reports"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wording = (as_json, counted, ending_in_words, money, one_line, remarks, rule_figures, took, worst_groups)
    templates.filters |= {
        each.__name__: each
        for each in (*wording, anchor, fields_of, has_trace, grades_differ, rounds, rule_title)
    }
    templates.filters |= {
        each.__name__: each for each in (agent_time, blame_in_words, slowest_in_words, waterfall)
    }
    templates.globals |= {
        "CAUSES": CAUSES,
        "DELTA_HEADER": DELTA_HEADER,
        "AUDIT": AUDIT,
        "DIAGNOSIS": DIAGNOSIS,
        "MARKS": MARKS,
        "STAGE_NAMES": STAGE_NAMES,
        "delta_row": delta_row,
    }
    return templates


def _shown(value: object) -> str:
    """Every value in a template passes through here, and is then escaped."""
    if isinstance(value, Markup):
        return value
    text = "–" if value is None else str(value)
    cut = len(text) - LONGEST_TEXT
    note = f"… [cut: {counted(cut, 'more character')} in the JSON report]" if cut > 0 else ""
    return printable(text[:LONGEST_TEXT]) + note


def anchor(case_id: str) -> str:
    return f"case-{fingerprint(case_id)}"


def as_json(value: Json) -> str:
    encoded = msgspec.json.encode(value)
    return msgspec.json.format(encoded, indent=2 if len(encoded) > _WIDEST_LINE else 0).decode()


def fields_of(records: Sequence[Json]) -> list[str]:
    """The columns of a table of them; none if they would not fit one."""
    if not all(isinstance(record, dict) for record in records):
        return []
    fields = list(dict.fromkeys(chain.from_iterable(records)))
    return fields if len(fields) <= _MOST_FIELDS else []


def rounds(calls: Sequence[JudgeReport]) -> list[list[JudgeReport]]:
    """The replies that belong side by side, newest first."""
    grouped: dict[object, list[JudgeReport]] = {}
    for call in calls:
        grouped.setdefault((call.attempt, call.series, call.turn, call.round), []).append(call)
    return [sorted(group, key=lambda call: call.judge) for group in reversed(grouped.values())]


def grades_differ(replies: Sequence[JudgeReport], metric: str) -> bool:
    return len({reply.metrics[metric].grade for reply in replies if metric in reply.metrics}) > 1
