"""Which leakage policies apply to a turn or a case."""

from collections.abc import Sequence
from typing import NamedTuple

from tui_eval.checks.leaks import Leaks
from tui_eval.model.config import UNSTATED, Config
from tui_eval.model.result import Kind
from tui_eval.scenario.model import Part, Scenario

TALKS_TO_PEOPLE: tuple[Kind, ...] = ("conversation", "recording")
"""The kinds of case that need a policy wherever the workspace has one."""


class Policies(NamedTuple):
    """The policies that apply, by their names."""

    names: tuple[str, ...] = ()
    chosen: bool = False
    """Whether the case or its target names one, and so counts on its being checked in full."""


def stated_policy(part: Part) -> str | None:
    """A name, None for `leakage_policy: null`, or UNSTATED."""
    leaks = part.find(Leaks)
    return leaks.leakage_policy if leaks else UNSTATED


def policies_for(
    scenario: Scenario, turns: Sequence[Part], target_policy: str | None, config: Config
) -> Policies:
    """A turn's policy adds to the case's, which replaces the target's."""
    of_turns = list(map(stated_policy, turns))
    named = tuple(dict.fromkeys(filter(None, of_turns)))
    of_case = stated_policy(scenario)
    if of_case == UNSTATED:
        of_case = target_policy
    if of_case:
        return Policies((*named, of_case), chosen=True)
    if of_case == UNSTATED and scenario.kind in TALKS_TO_PEOPLE and len(config.leakage_policies) == 1:
        return Policies((*named, *config.leakage_policies), chosen=bool(named))
    return Policies(named, chosen=bool(named))
