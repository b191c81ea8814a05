"""Validates a workspace without connecting to anything."""

from collections.abc import Iterator
from dataclasses import dataclass

from tui_eval.model.errors import Problem
from tui_eval.presentation.judges import blind_spots
from tui_eval.scenario.model import Scenario
from tui_eval.suite.scenarios import LoadedCase, load_cases, scenario_files
from tui_eval.suite.validation import Problems
from tui_eval.suite.workspace import Workspace


@dataclass(frozen=True)
class Checked:
    """The cases of a valid workspace, and what is doubtful in it."""

    cases: list[LoadedCase]
    warnings: list[Problem]


def validate(workspace: Workspace) -> Checked:
    problems = Problems()
    cases = []
    with problems:
        workspace.check_sections()
    with problems:
        _ = workspace.extensions
    for rubric in workspace.rubric_files:
        with problems:
            workspace.rubric(rubric)
    with problems:
        cases = load_cases(workspace, scenario_files(workspace))
    problems.raise_any()
    return Checked(cases, [*workspace.unset_variables(), *_warnings(workspace, cases)])


def _warnings(workspace: Workspace, cases: list[LoadedCase]) -> Iterator[Problem]:
    kinds = {workspace.target_kind(name) for name in workspace.config.targets}
    for kind, case in {case.scenario.kind: case for case in reversed(cases)}.items():
        if kind not in (*kinds, "artifact"):
            yield case.place.problem(f"no target can run a {kind}.", "Add one under `targets`.")
    judged = next((case for case in cases if case.scenario.rubrics), None)
    if judged and not workspace.config.judges:
        yield judged.place.problem("asks for judges, but none is configured.", "Add one under `judges`.")
    models = [str(judge.get("model")) for judge in workspace.config.judges.values()]
    for warning in blind_spots(models):
        yield Problem(f"{warning}.", "Use two different models.")
    ids = {case.scenario.id for case in cases}
    for waiver in workspace.config.gate.waivers:
        if waiver.case not in ids:
            yield Problem(f"the waiver for {waiver.case} names no case.", "Correct or remove it.")
    for case in cases:
        if not _checks_something(case.scenario):
            yield case.place.problem(
                "checks nothing, so any answer passes.", "Add `expects`, or a required `judge`."
            )
        for name in case.variables:
            if not workspace.variable(name):
                yield case.place.problem(f"{name} is not set.", "A run of this case will stop.")


def _checks_something(scenario: Scenario) -> bool:
    for part in scenario.parts:
        if part.judge and part.judge.required:
            return True
        if part.golden and part.golden.compare:
            return True
        expected = part.expects.model_dump(exclude_defaults=True) if part.expects else {}
        if any(value not in ({}, False) for value in expected.values()):
            return True
    return False
