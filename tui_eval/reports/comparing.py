"""Comparisons, the prompt-change ledger and calibrations, as plain lines and tables."""

from collections.abc import Iterator, Mapping

from tui_eval.analysis.calibration import GRADES, Accuracy, Calibration, changes
from tui_eval.analysis.comparison import Comparison, Delta, compare
from tui_eval.model.record import Json
from tui_eval.model.text import counted, first_few, money, one_line
from tui_eval.model.values import shown
from tui_eval.presentation.judges import disagreement_cells
from tui_eval.reports.plain import table, when
from tui_eval.store import runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Rate

DELTA_HEADER = ("METRIC", "CASES", "BASE", "CANDIDATE", "DELTA", "95% INTERVAL", "UP/DOWN", "READING")
_MOST_NAMED = 30


def _number_format(metric: str) -> str:
    if metric == "pass_rate":
        return "z.1%"
    return "z.5f" if metric.endswith("cost") else "z.3f"


def delta_row(name: str, each: Delta) -> list[str]:
    pattern = _number_format(name)
    return [
        "latency (s)" if name == "latency" else name,
        f"{each.cases:,}",
        f"{each.base:{pattern}}",
        f"{each.candidate:{pattern}}",
        f"{each.delta:+{pattern}}",
        f"{each.low:+{pattern}} to {each.high:+{pattern}}",
        f"{each.up:,}/{each.down:,}",
        each.conclusion if each.up + each.down else "no change",
    ]


def stated(value: Json) -> str:
    if value is None:
        return "unknown"
    return one_line(value, 60) if isinstance(value, str) else shown(value, 60)


def comparison_lines(compared: Comparison) -> Iterator[str]:
    yield f"{compared.base} -> {compared.candidate}"
    for each in compared.differences:
        yield f"  {one_line(each.field)}: {stated(each.base)} -> {stated(each.candidate)}"
    yield ""
    for title, ids in compared.lists.items():
        yield f"{title} ({len(ids):,}): {first_few(ids, _MOST_NAMED)}"
    if compared.metrics:
        yield ""
        yield from table(DELTA_HEADER, [delta_row(*item) for item in compared.metrics.items()])
        yield f"{counted(compared.paired, 'case')} paired, {compared.left_out:,} left out."
    yield f"\n{compared.sentence}"
    if not compared.comparable and not compared.metrics:
        yield "--common gives them over the cases that are identical in both."


def ledger_lines(store: Store, limit: int | None) -> Iterator[str]:
    declared = [(run, run.spec.prompt_change) for run in runs.recent(store) if run.spec.prompt_change][:limit]
    for run, change in declared:
        yield f"{run.id}  {when(run.created_at)}  {one_line(change.constraint)}"
        yield f"  Why: {one_line(change.why)}"
        if base := runs.by_id(store, run.spec.baseline):
            compared = compare(store, base, run, common=True)
            yield f"  Against {base.id}: {compared.sentence}"
            for name, each in compared.metrics.items():
                if name in change.affects or each.conclusion != "cannot tell":
                    row = delta_row(name, each)
                    yield f"  {name}{' (meant)' if name in change.affects else ''}: {row[2]} -> {row[3]}, {row[-1]}"
        else:
            yield "  It has no baseline."
    if not declared:
        yield "No run has declared a prompt change. Use `run --prompt-change TEXT --why TEXT`."


def disagreement_rows(rates: Mapping[tuple[str, str], Rate]) -> list[list[str]]:
    return [[*key, *disagreement_cells(rate)] for key, rate in rates.items()]


def calibration_lines(now: Calibration, before: Calibration | None) -> Iterator[str]:
    yield f"{one_line(now.name)}: {counted(now.packages, 'package')}, cost {money(now.cost)}"
    if before:
        yield f"In brackets: {when(before.at)}. Changed since: {', '.join(changes(before, now)) or 'nothing'}."
    for name, each in now.graders.items():
        yield from _accuracy_lines(name, each, before.graders.get(name) if before else None)
    if now.first_error:
        yield f"\nErrors count as neither right nor wrong. The first: {one_line(now.first_error, 500)}"


def _accuracy_lines(name: str, now: Accuracy, before: Accuracy | None) -> Iterator[str]:
    def one(accuracy: Accuracy, field: str, metric: str | None) -> str:
        value = getattr(accuracy, field)
        if metric is None:
            return str(value)
        return "-" if value.get(metric) is None else f"{value[metric]:.2f}"

    def both(field: str, metric: str | None = None) -> str:
        text = one(now, field, metric)
        return f"{text} ({one(before, field, metric)})" if before else text

    yield (
        f"\n{one_line(name)}: false passes {both('false_pass')} of {now.should_fail}, "
        f"false blocks {both('false_block')} of {now.should_pass}, WARN {both('warned')}, errors {both('errors')}"
    )
    rows = [
        [
            metric,
            both("agreement", metric),
            both("kappa", metric),
            *("/".join(map(str, got.values())) for got in confusion.values()),
        ]
        for metric, confusion in now.confusion.items()
    ]
    if rows:
        yield from table(["METRIC", "AGREEMENT", "KAPPA", *(f"{label} GOT G/P/B" for label in GRADES)], rows)
    for title, ids in (("Passed wrongly", now.false_pass_ids), ("Blocked wrongly", now.false_block_ids)):
        if ids:
            yield f"{title}: {one_line(', '.join(ids), 300)}"
