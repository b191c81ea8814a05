"""Plain lines for CI logs and pipes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tui_eval.model.causes import CAUSES
from tui_eval.model.result import OUTCOMES, CaseRow, Outcome, Standing
from tui_eval.model.run import Run, Summary, Verdict
from tui_eval.model.text import counted, first_few, one_line
from tui_eval.presentation.baseline import baseline_name
from tui_eval.presentation.blame import blame_in_words, next_step, step_in_words, would_settle
from tui_eval.presentation.cases import remarks, severity
from tui_eval.presentation.contacts import contact_for, contact_in_words
from tui_eval.presentation.headline import Headline, read_headline
from tui_eval.presentation.numbers import took
from tui_eval.presentation.runs import counts_in_words, scoped_verdict, skipped_in_words, verdict_so_far
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import Change

ASCII_MARKS: dict[Outcome, str] = {"PASS": "+", "FAIL": "x", "WARN": "?", "ERROR": "!", "JUDGE_ERROR": "~"}
_MOST_NAMED = 3


def opening(store: Store, run: Run) -> str:
    spec = run.spec
    parts = [f"run {run.id}", f"target {spec.target}", spec.scope or counted(spec.case_count, "case")]
    if spec.origin.replays:
        parts.append(f"{spec.origin.label} of {spec.origin.replays}")
    if spec.repeat > 1:
        parts.append(f"{spec.repeat} repeats")
    if spec.judges and not spec.no_judge:
        parts.append(f"judges {', '.join(spec.judges)}")
    if baseline := baseline_name(store, run):
        parts.append(f"baseline {baseline}")
    return one_line(" | ".join(parts), 400)


def result_line(case_id: str, standing: Standing, changed: Change | None) -> str | None:
    """None for a pass that needs no remark."""
    found = standing.finding
    if found.outcome == "PASS" and not (standing.held_back or standing.trials):
        return None
    mark = f"{ASCII_MARKS[found.outcome]} {found.outcome:<5}"
    line = f"{mark} {one_line(case_id)} [{result_notes(standing, changed)}]"
    where = f" (at {step_in_words(found.step)})" if found.step else ""
    return f"{line} {one_line(found.reason, 500)}{where}".rstrip()


def result_notes(standing: Standing, changed: Change | None) -> str:
    found = standing.finding
    notes = [f"blame: {blame_in_words(found)}"] if found.blame else []
    if changed in ("regressed", "still failing"):
        notes.append(changed)
    return ", ".join([*notes, *remarks(standing)])


def _advice(run: Run, rows: Sequence[CaseRow]) -> Iterator[str]:
    """Each piece of advice once, after the cases that it is for. The worst come first."""
    problems = [(row, row.standing.finding) for row in rows if row.standing and row.standing.finding.causes]
    problems.sort(key=lambda each: severity(run, each[0], None))
    advised = defaultdict[str, list[str]](list)
    for row, found in problems:
        code = found.causes[0]
        contact = ", ".join(contact_in_words(contact_for(run, row)))
        ask = f" ({one_line(contact, 500)})" if contact else ""
        advised[f"{CAUSES[code].label} ({code}). {next_step(code, found)}{ask}"].append(row.info.id)
    for row, found in problems:
        if settling := would_settle(found):
            advised[f"The blame is unsure. {settling}"].append(row.info.id)
    for advice, case_ids in advised.items():
        yield f"- {first_few(case_ids, _MOST_NAMED)}: {advice}"


def _version_line(store: Store, run: Run) -> str:
    version = f"Agent version {run.version}" if run.version else "Agent version unknown"
    if not run.version and run.versions.error:
        version += f" ({one_line(run.versions.error, 150)})"
    baseline = runs.by_id(store, run.spec.baseline)
    if baseline and baseline.version:
        version += f", baseline {baseline.version}"
    return one_line(version, 400)


def closing(
    store: Store,
    run: Run,
    began: float | None = None,
    next_command: Callable[[Verdict, Sequence[CaseRow]], str] | None = None,
) -> Iterator[str]:
    """With how long the work took, if the caller began it. The verdict is always the last line."""
    rows = cases.rows(store, run.key)
    summary = runs.summarise(run, rows)
    if advice := list(_advice(run, rows)):
        yield ""
        yield from advice
    held_back = sum(bool(row.standing and row.standing.held_back) for row in rows)
    totals = [counts_in_words(summary)]
    if held_back:
        totals.append(f"write held back in {counted(held_back, 'case')}")
    if began and began < run.updated_at:
        totals.append(took(run.updated_at - began))
    totals.append(f"cost {runs.cost(store, run.key)}")
    yield ""
    yield " | ".join(totals)
    yield from (one_line(line, 500) for line in skipped_in_words(run))
    if error := runs.webhook_error(store, run.key):
        yield f"The webhook failed: {error}"
    if run.spec.prompt_change:
        yield "This run tried a prompt change. `tui-eval changes` shows how the grades moved."
    yield from (one_line(rule.detail, 500) for rule in summary.rules if rule.name in ("allowed", "waiver"))
    if run.state in ("stopped", "died"):
        why = one_line(run.stop_reason or "its runner died", 500)
        yield f"Stopped: {why}."
    if summary.verdict != "SHIP":
        yield from _headline_lines(read_headline(store, run))
    then = f". Next: {next_command(summary.verdict, rows)}" if next_command else ""
    yield _version_line(store, run) + then
    yield verdict_line(run, summary)


def _headline_lines(headline: Headline) -> Iterator[str]:
    """In ASCII, like the other plain lines."""
    yield one_line(with_plain_arrows(headline.sentence), 500)
    if headline.facts:
        yield one_line(" | ".join(headline.facts), 500)


def verdict_line(run: Run, summary: Summary) -> str:
    reasons = f": {one_line('; '.join(summary.reasons), 1000)}" if summary.reasons else ""
    return scoped_verdict(run, summary.verdict) + reasons


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    from rich.cells import cell_len

    lines = [header, *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()


def when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def history(store: Store, limit: int) -> Iterator[str]:
    rows = []
    for run in runs.recent(store, limit):
        summary = runs.summary(store, run)
        rows.append(
            [
                run.id,
                when(run.created_at),
                run.spec.target,
                run.version or "-",
                verdict_so_far(run, summary),
                run.spec.scope or f"{run.spec.case_count:,}",
                *(str(summary.counts[outcome]) for outcome in OUTCOMES),
                str(runs.cost(store, run.key)),
                run.state,
            ]
        )
    return table(
        ["RUN", "STARTED", "TARGET", "VERSION", "VERDICT", "CASES", *OUTCOMES, "COST", "STATE"], rows
    )


def with_plain_arrows(advice: str) -> str:
    return advice.replace("→", "->")
