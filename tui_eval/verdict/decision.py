"""SHIP, HOLD or BLOCK. The banner, the reports and the exit code all come from here."""

from tui_eval.model.result import OUTCOMES, Outcome
from tui_eval.model.run import Rule, RunSpec, Summary, Verdict, Versions, is_version
from tui_eval.model.text import counted
from tui_eval.verdict.gates import gate_rules, in_the_way
from tui_eval.verdict.tally import MOST_NAMED, CaseProfile, Tally

_WORST_FIRST: tuple[Verdict, ...] = ("BLOCK", "HOLD", "SHIP")
_OBSTACLES: dict[Outcome | None, tuple[Verdict, str]] = {
    "FAIL": ("BLOCK", "failed"),
    "ERROR": ("HOLD", "could not run"),
    "JUDGE_ERROR": ("HOLD", "could not be judged"),
    "WARN": ("HOLD", "to review"),
    None: ("HOLD", "unfinished"),
}


def decide(spec: RunSpec, versions: Versions, tally: Tally) -> Summary:
    counts = {outcome: _count(outcome, tally) for outcome in OUTCOMES}
    obstacles = (_obstacle(outcome, spec, tally) for outcome in _OBSTACLES)
    rules = [rule for rule in obstacles if rule]
    if not counts["PASS"] and not rules:
        rules.append(Rule(name="evidence", verdict="HOLD", detail="no case passed"))
    rules += gate_rules(spec, tally)
    if gap := spec.origin.shard_gap:
        detail = f"shard {', '.join(map(str, gap.missing[:20]))} of {gap.count} is missing"
        rules.append(Rule(name="shards", verdict="HOLD", detail=detail))
    if untested := spec.origin.untested:
        detail = f"{counted(len(untested), 'case')} with no stored trace to recheck; start a new run"
        rules.append(Rule(name="untested", verdict="HOLD", detail=detail, cases=untested[:MOST_NAMED]))
    if spec.expect_version is not None:
        rules.append(_version_rule(spec.expect_version, versions))
    elif len(versions.seen) > 1:
        detail = f"the target went from version {versions.seen[0]} to {versions.seen[-1]}, so neither ran every case"
        rules.append(Rule(name="version", verdict="HOLD", detail=detail))
    return Summary(
        verdict=min((rule.verdict for rule in rules), key=_WORST_FIRST.index),
        counts=counts,
        unfinished=_count(None, tally),
        rules=tuple(rules),
    )


def _count(outcome: Outcome | None, tally: Tally) -> int:
    return tally.count(lambda profile: profile.outcome == outcome)


def _obstacle(outcome: Outcome | None, spec: RunSpec, tally: Tally) -> Rule | None:
    def holds_it_up(profile: CaseProfile) -> bool:
        return in_the_way(profile, spec.gate) == outcome

    count = tally.count(holds_it_up)
    if not count:
        return None
    verdict, what = _OBSTACLES[outcome]
    return Rule(
        name=outcome or "unfinished",
        verdict=verdict,
        detail=f"{counted(count, 'case')} {what}",
        figure=count,
        threshold=0,
        cases=tally.named(holds_it_up),
    )


def _version_rule(expected: str, versions: Versions) -> Rule:
    other = next((version for version in versions.seen if not is_version(expected, version)), None)
    if other:
        return Rule(name="version", verdict="HOLD", detail=f"the target is version {other}, not {expected}")
    if not versions.confirmed_at_end:
        why = f": {versions.error}" if versions.error else ""
        return Rule(name="version", verdict="HOLD", detail=f"version {expected} is not confirmed{why}")
    return Rule(name="version", verdict="SHIP", detail=f"version {expected} at the start and the end")
