"""Refuses a case for which nothing says which of several leakage policies applies."""

from collections.abc import Iterable, Mapping

from tui_eval.model.config import UNSTATED
from tui_eval.model.errors import UsageError
from tui_eval.model.result import Kind
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.policies import TALKS_TO_PEOPLE, stated_policy
from tui_eval.suite.scenarios import LoadedCase
from tui_eval.suite.workspace import Workspace


def require_policies(workspace: Workspace, cases: Iterable[LoadedCase], targets: Mapping[Kind, str]) -> None:
    """`targets` has the name of the target that is to run each kind of case."""
    config = workspace.config
    if len(config.leakage_policies) < 2:
        return
    without_default = {
        kind: name
        for kind, name in targets.items()
        if kind in TALKS_TO_PEOPLE and "leakage_policy" not in config.targets.get(name, {})
    }
    what = f"names no leakage policy, and there are several: {', '.join(config.leakage_policies)}."
    problems = []
    for case in cases:
        target = without_default.get(case.scenario.kind)
        if target and not _every_turn_has_one(case.scenario):
            fix = (
                f"Set `leakage_policy` on the target {target} or under `expects`, to one of them or to null."
            )
            problems.append(case.place.problem(what, fix))
    if problems:
        raise UsageError(problems)


def _every_turn_has_one(scenario: Scenario) -> bool:
    if stated_policy(scenario) != UNSTATED:
        return True
    turns = scenario.input.turns
    return bool(turns) and all(stated_policy(turn) != UNSTATED for turn in turns)
