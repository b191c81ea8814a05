"""The report as one page with no script and nothing to fetch, written a case at a time."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import chain, islice

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tui_eval.analysis.figures import COLUMNS, groupings, rule_figures
from tui_eval.model.artifact import DIAGNOSIS
from tui_eval.model.causes import CAUSES
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.result import WORST_FIRST, CaseRow
from tui_eval.model.run import Run
from tui_eval.model.text import counted, duration, money, one_line, printable
from tui_eval.reports.building import baseline_outcomes, case_reports, problem_reports, run_report
from tui_eval.reports.comparing import DELTA_HEADER, delta_row
from tui_eval.reports.model import CaseReport, JudgeReport
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import change_since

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
    rows = cases.rows(store, run.key)
    before = baseline_outcomes(store, run)
    changes = {row.info.id: change_since(before, row.info.id, row.outcome) for row in rows}
    findings = [row.standing.finding for row in rows if row.standing and row.outcome != "PASS"]
    style = files("tui_eval.reports").joinpath("templates/report.css").read_text(encoding="utf-8")
    templates = _templates()
    one_case = templates.get_template("case.html")
    unopened = {row.info.id: row for row in rows}

    def opened() -> Iterator[Markup]:
        room = ROOM
        for case in islice(_problems_first(store, run), MOST_OPENED):
            row = unopened.pop(case.case_id)
            yield (page := Markup(one_case.render(case=case, question=row.info.question)))
            if (room := room - len(page)) < 0:
                return

    def rest() -> list[CaseRow]:
        order = (*WORST_FIRST[:-1], None, "PASS")
        return sorted(
            unopened.values(), key=lambda row: (changes[row.info.id] != "regressed", order.index(row.outcome))
        )

    yield from templates.get_template("report.html").generate(
        run=run,
        report=report,
        cost=str(runs.cost(store, run.key)),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        changes=changes,
        changed=Counter(changes.values()),
        blames=Counter(found.blame for found in findings if found.blame).most_common(),
        causes=Counter(found.causes[0] for found in findings if found.causes).most_common(),
        problems=islice(problem_reports(store, run), _MOST_PROBLEMS),
        problem_count=len(findings),
        most_problems=_MOST_PROBLEMS,
        columns=[column for column in COLUMNS if column.read(report.figures.overall)],
        groupings=groupings(report.figures),
        opened=opened(),
        rest=rest,
        most_listed=MOST_LISTED,
    )


def _problems_first(store: Store, run: Run) -> Iterator[CaseReport]:
    seen = set()
    for case in chain(problem_reports(store, run), case_reports(store, run)):
        if case.case_id not in seen:
            seen.add(case.case_id)
            yield case


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tui_eval.reports"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wording = (as_json, counted, duration, money, one_line, rule_figures)
    templates.filters |= {
        each.__name__: each for each in (*wording, anchor, fields_of, grades_differ, rounds)
    }
    templates.globals |= {
        "CAUSES": CAUSES,
        "DELTA_HEADER": DELTA_HEADER,
        "DIAGNOSIS": DIAGNOSIS,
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
