"""The report as Markdown that fits a pull-request comment: the verdict and the worst problems first."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tui_eval.model.causes import CAUSES
from tui_eval.model.run import Run
from tui_eval.model.text import counted, one_line
from tui_eval.presentation.baseline import baseline_name
from tui_eval.presentation.blame import blame_in_words
from tui_eval.presentation.cases import causes_in_order, remarks
from tui_eval.presentation.contacts import contact_for, contact_in_words
from tui_eval.presentation.figures import COLUMNS, groupings, rule_figures, rule_title, worst_groups
from tui_eval.presentation.headline import read_headline
from tui_eval.presentation.runs import counts_in_words, scoped_verdict, skipped_in_words
from tui_eval.reports.building import is_problem, ranked_rows, reports_of, run_report
from tui_eval.reports.comparing import DELTA_HEADER, delta_row
from tui_eval.reports.model import RunReport
from tui_eval.store import runs
from tui_eval.store.database import Store

MAX_CHARACTERS = 60_000
"""GitHub takes 65,536."""
_MOST_PROBLEMS = 50
_MOST_GROUPS = 20
# Markup, and what a forge would turn into a link, a mention or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])|[<>&]|@|:(?=\S)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+.)])(?= |$)")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@\u200b", ":": ":\u200b", ".": "\u200b."}


def text(words: str, limit: int = 300) -> str:
    inert = _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), one_line(words, limit))
    return _LIST_MARK.sub(r"\1\\\2", inert)


def table(header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> Iterator[str]:
    yield f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}\n"
    for row in rows:
        yield f"| {' | '.join(text(cell) if cell else '-' for cell in row)} |\n"


def render(store: Store, run: Run, room: int = MAX_CHARACTERS) -> Iterator[str]:
    for piece in _sections(store, run):
        if (room := room - len(piece)) < 0:
            yield "\nCut short to fit a comment. The JSON report has the rest.\n"
            return
        yield piece


def _sections(store: Store, run: Run) -> Iterator[str]:
    report = run_report(store, run)
    yield f"# {scoped_verdict(run, report.verdict)}\n\n"
    if report.reasons:
        yield f"{text('; '.join(report.reasons), 1000)}.\n\n"
    yield f"**{text(read_headline(store, run).sentence)}.**\n\n"
    for line in skipped_in_words(run):
        yield f"{text(line)}\n\n"
    facts = {
        "Run": run.id,
        "target": report.target,
        "version": run.version,
        "dataset": ", ".join(report.dataset_versions),
        "baseline": baseline_name(store, run) or report.baseline,
        "judges": ", ".join(run.spec.judges),
        "cost": str(runs.cost(store, run.key)),
    }
    yield f"**{counts_in_words(runs.summary(store, run))}.** "
    yield ", ".join(f"{name} {text(value)}" for name, value in facts.items() if value) + ".\n"
    yield from _problems(store, run, report)
    if change := report.prompt_change:
        yield f"\n## Prompt change\n\n{text(change.constraint)}. Why: {text(change.why)}. "
        yield f"Meant to affect: {text(', '.join(change.affects) or 'not stated')}.\n\n{text(change.effect)}\n"
        yield from table(
            [each.capitalize() for each in DELTA_HEADER],
            (delta_row(*item) for item in change.movements.items()),
        )
    yield "\n## Gates\n"
    yield from table(
        ["Rule", "Gives", "Figure", "Threshold", "Detail", "Cases"],
        (
            [rule_title(rule), rule.verdict, *rule_figures(rule), rule.detail, ", ".join(rule.cases)]
            for rule in report.rules
        ),
    )
    yield from _figures(report)


def _problems(store: Store, run: Run, report: RunReport) -> Iterator[str]:
    problems = [(row, changed) for row, changed in ranked_rows(store, run) if is_problem(row)]
    if not problems:
        return
    yield "\n## Problems\n"
    rows = []
    for row, case in reports_of(store, run, problems[:_MOST_PROBLEMS]):
        wrong = [check.detail for check in case.deterministic.checks if check.status in ("failed", "warned")]
        outcome = ", ".join([str(case.outcome), *remarks(row.standing)])
        causes = ", ".join(cause.code for cause in case.root_causes)
        why = "; ".join(dict.fromkeys([case.reason or "", *wrong, *contact_in_words(contact_for(run, row))]))
        blame = blame_in_words(row.standing.finding) if row.standing else None
        rows.append([case.case_id, outcome, case.change, blame, causes, why])
    yield from table(["Case", "Outcome", "Against baseline", "Blame", "Root cause", "Why"], rows)
    if (hidden := sum(report.counts.values()) - report.counts["PASS"] - len(rows)) > 0:
        yield f"\nAnd {counted(hidden, 'more case')}.\n"
    yield "\n"
    counts = {code: group.cases for code, group in report.figures.by_root_cause.items()}
    for code, count in causes_in_order(counts):
        yield f"- {counted(count, 'case')}, `{code}`: {CAUSES[code].label}. {CAUSES[code].next_step}\n"


def _figures(report: RunReport) -> Iterator[str]:
    overall = report.figures.overall
    measured = [column for column in COLUMNS if column.read(overall)]
    yield "\n## Figures\n"
    yield from table(["Figure", "Value"], ([column.title, column.read(overall)] for column in measured))
    for title, groups in groupings(report.figures).items():
        worst_first = worst_groups(groups, _MOST_GROUPS)
        some = f" (the worst {len(worst_first)} of {len(groups):,})" if len(groups) > _MOST_GROUPS else ""
        yield f"\n<details><summary>By {title}{some}</summary>\n"
        rows = ([name, *(column.read(group) for column in measured)] for name, group in worst_first)
        yield (
            "".join(table([title.capitalize(), *(column.title for column in measured)], rows))
            + "\n</details>\n"
        )
