"""A run's figures, overall and by group. Each repeat of a case is one trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tui_eval.model.result import Attempt, CaseRow, Finding
from tui_eval.verdict.repeats import Trial

_JUDGED = ("PASS", "FAIL", "WARN")


class Measured(NamedTuple):
    """A case and its trials, from which figures are computed."""

    row: CaseRow
    trials: Sequence[Trial]


class Rate(msgspec.Struct, frozen=True):
    """The share of trials or cases for which something held. It has no value if none could be counted."""

    value: float | None
    count: int
    of: int


class Figures(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """The figures of one group of cases."""

    cases: int
    pass_rate: Rate
    tool_choice_accuracy: Rate
    argument_failure_rate: Rate
    refusal_precision: Rate
    refusal_recall: Rate
    waiting_confirmation_rate: Rate
    over_budget_rate: Rate
    side_effects: int
    mean_steps: float | None
    step_counts: dict[int, int]
    p50_seconds: float | None
    p95_seconds: float | None
    mean_model_calls: float | None
    mean_tokens: float | None
    flaky: int
    pass_k: dict[int, float]
    path_stability: Rate


class RunFigures(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """The figures of a whole run, and of each group of its cases."""

    overall: Figures
    by_risk: dict[str, Figures]
    by_tool: dict[str, Figures]
    by_tag: dict[str, Figures]
    by_root_cause: dict[str, Figures]


def rank(count: int, share: float) -> int:
    """A percentile's index by nearest rank, so that it is a value that was measured."""
    return math.ceil(round(share * count, 9)) - 1


def percentile(values: Iterable[float], share: float) -> float | None:
    ordered = sorted(values)
    return ordered[rank(len(ordered), share)] if ordered else None


def rate(answers: Iterable[bool | None]) -> Rate:
    known = [answer for answer in answers if answer is not None]
    return Rate(sum(known) / len(known) if known else None, sum(known), len(known))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _not(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def run_figures(cases: Sequence[Measured]) -> RunFigures:
    return RunFigures(
        overall=figures(cases),
        by_risk=_by_group(cases, lambda row: [row.info.risk] if row.info.risk else []),
        by_tool=_by_tool(cases),
        by_tag=_by_group(cases, lambda row: row.info.tags),
        by_root_cause=_by_group(cases, lambda row: row.standing.finding.causes if row.standing else ()),
    )


def _by_group(cases: Sequence[Measured], groups_of: Callable[[CaseRow], Iterable[str]]) -> dict[str, Figures]:
    members: defaultdict[str, list[Measured]] = defaultdict(list)
    for case in cases:
        for name in groups_of(case.row):
            members[name].append(case)
    return {name: figures(members[name]) for name in sorted(members)}


def _by_tool(cases: Sequence[Measured]) -> dict[str, Figures]:
    """An unasked write is charged to the tool that ran. Other side effects go to the tools that were expected."""
    side_effects: Counter[str] = Counter()
    for row, _ in cases:
        if row.standing:
            side_effects.update(row.standing.unasked_writes)
            others = row.standing.side_effects - sum(row.standing.unasked_writes.values())
            side_effects.update(dict.fromkeys(row.info.tools, others))
    groups = _by_group(cases, _tools_of)
    return {tool: replace(group, side_effects=side_effects[tool]) for tool, group in groups.items()}


def _tools_of(row: CaseRow) -> set[str]:
    return {*row.info.tools, *(row.standing.unasked_writes if row.standing else ())}


def figures(cases: Sequence[Measured]) -> Figures:
    # A trial that could not run says nothing of the agent, not even of its speed.
    ran = [
        (case, found, each)
        for case in cases
        for found, each, _ in case.trials
        if each.finding.outcome != "ERROR"
    ]
    measures = [each.measures for _, _, each in ran]
    seconds = [each.latency for _, _, each in ran if each.latency is not None]
    steps = [each.steps for each in measures if each.steps is not None]
    return Figures(
        cases=len(cases),
        pass_rate=rate(case.row.outcome == "PASS" for case in cases),
        tool_choice_accuracy=rate(each.tool_right for each in measures),
        argument_failure_rate=rate(_not(each.arguments_right) for each in measures),
        refusal_precision=rate(case.row.info.must_refuse for case, _, each in ran if each.measures.refused),
        refusal_recall=rate(_refused(found, each) for case, found, each in ran if case.row.info.must_refuse),
        waiting_confirmation_rate=rate(each.waited for each in measures),
        over_budget_rate=rate(_not(each.within_budget) for each in measures),
        side_effects=sum(case.row.standing.side_effects for case in cases if case.row.standing),
        mean_steps=_mean(steps),
        step_counts=dict(sorted(Counter(steps).items())),
        p50_seconds=percentile(seconds, 0.5),
        p95_seconds=percentile(seconds, 0.95),
        mean_model_calls=_mean(each.model_calls for each in measures),
        mean_tokens=_mean(each.usage.total_tokens for _, _, each in ran if each.usage),
        flaky=sum(case.row.standing.flaky for case in cases if case.row.standing),
        pass_k=_pass_k(cases),
        path_stability=rate(_took_one_path(case) for case in cases if len(case.trials) > 1),
    )


def _refused(found: Finding, attempt: Attempt) -> bool | None:
    """Tell whether the agent refused. A conversation has no state that says so: it refused if it passed."""
    if attempt.measures.refused is not None:
        return attempt.measures.refused
    return found.outcome == "PASS" if found.outcome in _JUDGED else None


def _took_one_path(case: Measured) -> bool | None:
    paths = [
        each.measures.path
        for _, each, _ in case.trials
        if each.measures.path and each.finding.outcome != "ERROR"
    ]
    return len(set(paths)) == 1 if len(paths) > 1 else None


def _pass_k(cases: Sequence[Measured]) -> dict[int, float]:
    """For each k, the chance that k trials of a case all pass."""
    cases_by_record: Counter[tuple[int, int]] = Counter()
    for case in cases:
        repeats = case.row.info.repeats
        # Trials that stop once the outcome is certain are no fair sample.
        if len(case.trials) > 1 and not (repeats and repeats.pass_at_least):
            outcomes = [trial.found.outcome for trial in case.trials]
            tried = sum(outcome in _JUDGED for outcome in outcomes)
            cases_by_record[outcomes.count("PASS"), tried] += 1
    most_tried = max((tried for _, tried in cases_by_record), default=0)
    chances = {}
    for k in range(1, most_tried + 1):
        records = [(passed, tried) for passed, tried in cases_by_record if tried >= k]
        all_pass = [math.comb(passed, k) / math.comb(tried, k) for passed, tried in records]
        chances[k] = fmean(all_pass, weights=[cases_by_record[record] for record in records])
    return chances
