"""SHIP, HOLD or BLOCK. The banner, the reports and the exit code all come from here."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tui_eval.model.gate import Gate, GroupRule
from tui_eval.model.result import OUTCOMES, CaseRow, Outcome
from tui_eval.model.run import Rule, RunSpec, Summary, Verdict, Versions
from tui_eval.model.text import counted

SIDE_EFFECTS = frozenset({"unexpected_write"})
_NO_VERDICT = (None, "ERROR", "JUDGE_ERROR")
_WORST_FIRST: tuple[Verdict, ...] = ("BLOCK", "HOLD", "SHIP")
_OBSTACLES: dict[Outcome | None, tuple[Verdict, str]] = {
    "FAIL": ("BLOCK", "failed"),
    "ERROR": ("HOLD", "could not run"),
    "JUDGE_ERROR": ("HOLD", "could not be judged"),
    "WARN": ("HOLD", "to review"),
    None: ("HOLD", "unfinished"),
}


class _Class(NamedTuple):
    """All that the gate needs to know about a case."""

    stability: str
    risk: str | None
    outcome: Outcome | None
    side_effect: bool


class Tally:
    """A run's cases, counted so that a live view can update it one row at a time."""

    def __init__(self, rows: Iterable[CaseRow] = ()) -> None:
        self.classes = Counter(map(_classify, rows))

    def replace(self, old: CaseRow | None, new: CaseRow) -> None:
        if old:
            self.classes[_classify(old)] -= 1
        self.classes[_classify(new)] += 1


def _classify(row: CaseRow) -> _Class:
    if row.standing is None:
        return _Class(row.info.stability, row.info.risk, None, False)
    found = row.standing.finding
    return _Class(row.info.stability, row.info.risk, found.outcome, not SIDE_EFFECTS.isdisjoint(found.causes))


def decide(spec: RunSpec, versions: Versions, tally: Tally) -> Summary:
    classes = +tally.classes
    counts: Counter[Outcome | None] = Counter()
    obstacles: Counter[Outcome | None] = Counter()
    for kind, count in classes.items():
        counts[kind.outcome] += count
        if kind.outcome != "PASS" and not _allowed(kind, spec.gate):
            obstacles[kind.outcome] += count
    rules = [
        Rule(
            name=outcome or "unfinished",
            verdict=verdict,
            detail=f"{counted(obstacles[outcome], 'case')} {what}",
        )
        for outcome, (verdict, what) in _OBSTACLES.items()
        if obstacles[outcome]
    ]
    rules += _pass_rates(spec.gate, classes)
    if not counts["PASS"] and not obstacles:
        rules.append(Rule(name="evidence", verdict="HOLD", detail="no case passed"))
    if spec.expect_version is not None:
        rules.append(_version_rule(spec.expect_version, versions))
    return Summary(
        verdict=min((rule.verdict for rule in rules), key=_WORST_FIRST.index, default="SHIP"),
        counts={outcome: counts[outcome] for outcome in OUTCOMES},
        unfinished=counts[None],
        rules=tuple(rules),
    )


def _groups(gate: Gate) -> Iterator[tuple[str, GroupRule]]:
    yield from gate.stability.items()
    yield from gate.risk.items()


def _allowed(kind: _Class, gate: Gate) -> bool:
    """Every rule for the case's groups must allow it, and only a rule for HIGH can excuse HIGH risk."""
    if kind.outcome is None or kind.side_effect or (kind.risk == "HIGH" and "HIGH" not in gate.risk):
        return False
    rules = [rule for group, rule in _groups(gate) if group in (kind.stability, kind.risk)]
    return bool(rules) and all(rule.allows(kind.outcome) for rule in rules)


def _pass_rates(gate: Gate, classes: Counter[_Class]) -> Iterator[Rule]:
    for group, rule in _groups(gate):
        members = [
            (kind.outcome, count) for kind, count in classes.items() if group in (kind.stability, kind.risk)
        ]
        if rule.min_pass_rate is None or not members:
            continue
        total = sum(count for _, count in members)
        passed = sum(count for outcome, count in members if outcome == "PASS")
        # Cases without a verdict can hold a release, but only the agent's own results can block it.
        at_best = passed + sum(count for outcome, count in members if outcome in _NO_VERDICT)
        verdict: Verdict = (
            "SHIP"
            if passed / total >= rule.min_pass_rate
            else "HOLD"
            if at_best / total >= rule.min_pass_rate
            else "BLOCK"
        )
        yield Rule(
            name=f"{group} pass rate",
            verdict=verdict,
            detail=f"{group} pass rate is {passed / total:.1%}, {rule.min_pass_rate:.1%} needed",
            figure=passed / total,
            threshold=rule.min_pass_rate,
        )


def _version_rule(expected: str, versions: Versions) -> Rule:
    if other := next((version for version in versions.seen if version != expected), None):
        return Rule(name="version", verdict="HOLD", detail=f"the target is version {other}, not {expected}")
    if not versions.confirmed_at_end:
        why = f": {versions.error}" if versions.error else ""
        return Rule(name="version", verdict="HOLD", detail=f"version {expected} is not confirmed{why}")
    return Rule(name="version", verdict="SHIP", detail=f"version {expected} at the start and the end")
