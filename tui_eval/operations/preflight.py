"""What is refused or warned of before any work is stored, so that a mistake costs nothing."""

from typing import get_args

from tui_eval.engine.services import Services
from tui_eval.model.artifact import ScoreName
from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import PromptChange, Setup
from tui_eval.operations.selection import Selected
from tui_eval.presentation.judges import blind_spots
from tui_eval.suite.doubts import doubts
from tui_eval.suite.validation import suggest
from tui_eval.suite.workspace import Workspace


def check_affects(change: PromptChange | None, made_with: Setup) -> None:
    if change is None:
        return
    known = [
        "pass_rate",
        *(name for rubric in made_with.rubrics.values() for name in rubric["metrics"]),
        *get_args(ScoreName),
    ]
    for name in change.affects:
        if name not in known:
            raise UsageError(
                f"--affects names {name}, which is not a metric.", suggest(name, dict.fromkeys(known))
            )


def check_limits(services: Services, max_cost: float | None, expect_version: str | None) -> None:
    judges = services.panel.judges if services.panel else []
    unpriced = [judge.name for judge in judges if not judge.options.price]
    if max_cost is not None and unpriced:
        raise UsageError(
            f"--max-cost needs a price for {' and '.join(unpriced)}.", "Add `price` to each judge."
        )
    if max_cost is not None and services.simulator and not services.simulator.options.price:
        raise UsageError("--max-cost needs a price for the simulator.", "Add `price` under `simulator`.")
    if expect_version is not None and not any(target.options.version for target in services.targets.values()):
        raise UsageError(
            "--expect-version needs a way to read the agent's version.",
            "Add `version: {url: ...}` to the target.",
        )


def workspace_warnings(workspace: Workspace, selected: Selected) -> list[str]:
    whole_suite = (
        not selected.description and len(selected.cases) + len(selected.skipped) == selected.suite_count
    )
    return [str(doubt) for doubt in doubts(workspace, selected.cases, whole_suite=whole_suite)]


def judge_warnings(services: Services) -> list[str]:
    judges = services.panel.judges if services.panel else []
    agents = [target.options.model for target in services.targets.values()]
    return blind_spots([judge.options.model for judge in judges], agents)
