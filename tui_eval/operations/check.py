"""Validates a workspace without connecting to anything."""

from collections.abc import Iterator
from dataclasses import dataclass

from tui_eval.model.errors import Problem, UsageError
from tui_eval.presentation.judges import blind_spots
from tui_eval.suite.doubts import doubts
from tui_eval.suite.policies import require_policies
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
    # A run gives each kind of case to the first target that can run it.
    targets = {workspace.target_kind(name): name for name in reversed(workspace.config.targets)}
    require_policies(workspace, cases, targets)
    warnings = [*doubts(workspace, cases, whole_suite=True), *_warnings(workspace, cases)]
    return Checked(cases, [*warnings, *_release_mistakes(workspace)])


def _release_mistakes(workspace: Workspace) -> Iterator[Problem]:
    """They are only warnings here, because they stop nothing but a release."""
    file = workspace.root / "release.yaml"
    if not file.is_file():
        return
    from tui_eval.operations.release.plan import read_pipeline

    try:
        read_pipeline(file, file.name)
    except UsageError as error:
        yield from error.problems


def _warnings(workspace: Workspace, cases: list[LoadedCase]) -> Iterator[Problem]:
    """What a run finds out in its own way: it stops, or warns of the judges that it really uses."""
    kinds = {workspace.target_kind(name) for name in workspace.config.targets}
    for kind, case in {case.scenario.kind: case for case in reversed(cases)}.items():
        if kind not in (*kinds, "artifact"):
            yield case.place.problem(f"no target can run a {kind}.", "Add one under `targets`.")
    judged = next((case for case in cases if case.scenario.rubrics), None)
    if judged and not workspace.config.judges:
        yield judged.place.problem("asks for judges, but none is configured.", "Add one under `judges`.")
    simulated = next((case for case in cases if case.scenario.input.user), None)
    if simulated and workspace.config.simulator is None:
        yield simulated.place.problem(
            "has a simulated user, but no model plays it.", "Add `simulator` to the config."
        )
    models = [str(judge.get("model")) for judge in workspace.config.judges.values()]
    for warning in blind_spots(models):
        yield Problem(f"{warning}.", "Use two different models.")
    for case in cases:
        for name in case.variables:
            if not workspace.variable(name):
                yield case.place.problem(f"{name} is not set.", "A run of this case will stop.")
