"""One run against another, case by case. `compare`, the dashboard and reports all use this."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec.structs import replace

from tui_eval.analysis import statistics
from tui_eval.analysis.manifest import Difference, differences, manifest, oracle_of
from tui_eval.model.record import Record
from tui_eval.model.result import Judgement
from tui_eval.model.run import Run
from tui_eval.model.text import counted
from tui_eval.store.cases import histories, rows
from tui_eval.store.database import Store
from tui_eval.verdict.change import change
from tui_eval.verdict.figures import Measured
from tui_eval.verdict.outcome import trials

Conclusion = Literal["better", "worse", "cannot tell"]
_JUDGED = ("PASS", "WARN", "FAIL")
_LATENCY_NOISE_SECONDS = 0.02
_LATENCY_NOISE_SHARE = 0.05
_LESS_IS_BETTER = ("latency", "cost", "judge_cost")


class Delta(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How one metric moved between two runs, over the cases that both measured."""

    cases: int
    base: float
    candidate: float
    delta: float
    low: float
    high: float
    up: int
    down: int
    conclusion: Conclusion


class Comparison(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How a candidate run differs from a base run."""

    base: str
    candidate: str
    comparable: bool
    conclusion: Conclusion
    sentence: str
    differences: list[Difference]
    regressed: list[str]
    fixed: list[str]
    still_failing: list[str]
    new: list[str]
    removed: list[str]
    data_changed: list[str]
    no_verdict: list[str]
    paired: int
    left_out: int
    """How many of the cases that are in both runs were left out of the statistics."""
    metrics: dict[str, Delta]

    @property
    def lists(self) -> dict[str, list[str]]:
        names = ("regressed", "fixed", "still_failing", "new", "removed", "data_changed", "no_verdict")
        return {name.replace("_", " "): ids for name in names if (ids := getattr(self, name))}


def compare(store: Store, base: Run, candidate: Run, *, common: bool = False) -> Comparison:
    """With `common`, runs that are not comparable get statistics over the cases that are identical in both."""
    before = _measured(store, base)
    after = _measured(store, candidate)
    differing = differences(manifest(store, base, before), manifest(store, candidate, after))
    changed_parts = dict.fromkeys(each.field.split(".")[0] for each in differing)
    unlike = [part for part in changed_parts if part in ("dataset", "evaluator")]
    earlier = {case.row.info.id: case for case in before}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    pairs = []
    lost = 0
    for case in after:
        old = earlier.pop(case.row.info.id, None)
        moved = change(old.row.outcome if old else None, case.row.outcome, existed=old is not None)
        changed_data = old is not None and _data_changed(old, case)
        groups["data changed" if changed_data else moved].append(case.row.info.id)
        if old and old.row.outcome in _JUDGED and case.row.outcome not in _JUDGED:
            lost += 1
        if old is None or changed_data or moved == "no verdict":
            continue
        if not unlike or (common and _identical(old, case)):
            pairs.append((_values(old), _values(case)))
    names = dict.fromkeys(name for old, new in pairs for name in new if name in old)
    metrics = {
        name: paired_delta(
            name, [(old[name], new[name]) for old, new in pairs if name in old and name in new]
        )
        for name in names
    }
    if lost:
        metrics = {name: _not_better(delta) for name, delta in metrics.items()}
    return Comparison(
        base=base.id,
        candidate=candidate.id,
        comparable=not unlike,
        conclusion=metrics["pass_rate"].conclusion if metrics else "cannot tell",
        sentence=_sentence(metrics, unlike if not common else [], len(groups["regressed"]), lost),
        differences=differing,
        regressed=groups["regressed"],
        fixed=groups["fixed"],
        still_failing=groups["still failing"],
        new=groups["new"],
        removed=list(earlier),
        data_changed=groups["data changed"],
        no_verdict=groups["no verdict"],
        paired=len(pairs),
        left_out=len(after) - len(groups["new"]) - len(pairs),
        metrics=metrics,
    )


def _not_better(delta: Delta) -> Delta:
    """A gain among the cases that still have a verdict says nothing of those that lost theirs."""
    return replace(delta, conclusion="cannot tell") if delta.conclusion == "better" else delta


def _measured(store: Store, run: Run) -> list[Measured]:
    """Each row has the cost of judging it once, so that a run that was judged again is no dearer."""
    events = histories(store, run.key)
    found = []
    for row in rows(store, run.key):
        scores = [each.score for each in events[row.key] if isinstance(each, Judgement) and each.panel]
        cost = row.judge_cost / len(scores) if row.judge_cost is not None and scores else None
        found.append(
            Measured(replace(row, judge_cost=None if None in scores else cost), trials(events[row.key]))
        )
    return found


def _data_changed(old: Measured, new: Measured) -> bool:
    """A case that stopped early has fewer facts, which is no change in them."""
    before = oracle_of(old)
    after = oracle_of(new)
    moved = any(trial.attempt.facts_moved for case in (old, new) for trial in case.trials)
    return moved or any(after.get(place, facts) != facts for place, facts in before.items())


def _identical(old: Measured, new: Measured) -> bool:
    panels = {trial.judgement.panel for case in (old, new) for trial in case.trials if trial.judgement}
    return old.row.info.definition == new.row.info.definition and len(panels - {""}) < 2


def _values(case: Measured) -> dict[str, float]:
    """A case is one unit, however often it was repeated."""
    each_trial = []
    for found, attempt, judgement in case.trials:
        if found.outcome in _JUDGED:
            values: dict[str, float | None] = {"pass_rate": float(found.outcome == "PASS")}
            values.update(judgement.points if judgement else ())
            values.update(attempt.measures.scores.items())
            ran_live = case.row.info.kind not in ("recording", "artifact")
            values["latency"] = attempt.latency if ran_live else None
            values["cost"] = attempt.usage.cost if attempt.usage else None
            values["judge_cost"] = case.row.judge_cost
            each_trial.append({name: value for name, value in values.items() if value is not None})
    if len(each_trial) == 1:
        return each_trial[0]
    names = dict.fromkeys(name for trial in each_trial for name in trial)
    return {name: fmean(trial[name] for trial in each_trial if name in trial) for name in names}


def paired_delta(name: str, pairs: Sequence[tuple[float, float]]) -> Delta:
    deltas = [round(new - old, 12) for old, new in pairs]
    (low, high) = statistics.interval(deltas)
    up = sum(each > 0 for each in deltas)
    down = sum(each < 0 for each in deltas)
    sure = (low > 0 and up > down) or (high < 0 and down > up)
    # Two runs of one build differ a little in every case's latency, as the network and the machines do.
    base = fmean([old for old, _ in pairs])
    if name == "latency" and abs(fmean(deltas)) < max(_LATENCY_NOISE_SECONDS, _LATENCY_NOISE_SHARE * base):
        sure = False
    conclusion: Conclusion = "cannot tell"
    if sure and statistics.one_sided(up, down):
        better = (low > 0) != (name in _LESS_IS_BETTER)
        conclusion = "better" if better else "worse"
    return Delta(
        cases=len(pairs),
        base=base,
        candidate=fmean([new for _, new in pairs]),
        delta=fmean(deltas),
        low=low,
        high=high,
        up=up,
        down=down,
        conclusion=conclusion,
    )


def _sentence(metrics: dict[str, Delta], unlike: Sequence[str], regressed: int, lost: int) -> str:
    also = f" {counted(regressed, 'case')} regressed." if regressed else ""
    if lost:
        also += f" {counted(lost, 'case')} had a verdict before and ended in an error or unfinished."
    if unlike:
        return f"Not comparable: the {' and the '.join(unlike)} changed, so there are no statistics.{also}"
    if not metrics:
        return f"Cannot tell: no case has a verdict on the same facts in both runs.{also}"
    rate = metrics["pass_rate"]
    cases = counted(rate.cases, "case")
    points = [f"{100 * each:+.1f}" for each in (rate.delta, rate.low, rate.high)]
    opening = (
        f"Cannot tell with {cases}"
        if rate.conclusion == "cannot tell"
        else f"{rate.conclusion.capitalize()} over {cases}"
    )
    if not rate.up + rate.down:
        return f"{opening}: none went from passing to not, or back.{also}"
    few = ""
    if rate.conclusion == "cannot tell" and rate.low * rate.high > 0 and not lost:
        few = "; too few changed to rule out chance"
    return f"{opening}: the pass rate moved {points[0]} points (95% interval {points[1]} to {points[2]}){few}.{also}"
