"""Measures the judges on labelled packages, and grows a set from reviews."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from pathlib import Path

import anyio
import msgspec

from tui_eval.analysis.calibration import Calibration, Graded, accuracy, meant_by
from tui_eval.engine.services import open_panel
from tui_eval.files import json_lines, read_text
from tui_eval.judging.panel import Panel, Ruling
from tui_eval.model.errors import UsageError
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import fingerprint
from tui_eval.model.result import Review
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.operations.report import write_text
from tui_eval.store import calibrations, cases, evidence
from tui_eval.store.database import Store
from tui_eval.suite.calibration_sets import Labelled, read_calibration_set
from tui_eval.suite.workspace import Workspace


def calibrate(
    location: Location, file: Path, concurrency: int | None, on_progress: Callable[[int, int], None]
) -> tuple[Calibration, Calibration | None]:
    """Returns this calibration, and the one before it on a set of that name."""
    workspace = location.workspace()
    labelled = read_calibration_set(file, workspace)
    panel = open_panel(workspace)
    with location.store(create=True) as store:
        calls: list[JudgeCall] = []
        rulings = anyio.run(_judge_all, workspace, panel, labelled, concurrency, calls.append, on_progress)
        name = workspace.name_of(file.resolve())
        results = [(item, rulings[item.id]) for item in labelled]
        calibration = _summed_up(name, workspace, panel, results, calls)
        previous = calibrations.latest(store, name)
        calibrations.add(store, name, calibration)
    return calibration, msgspec.json.decode(previous, type=Calibration) if previous else None


async def _judge_all(
    workspace: Workspace,
    panel: Panel,
    labelled: Sequence[Labelled],
    concurrency: int | None,
    record: Callable[[JudgeCall], None],
    on_progress: Callable[[int, int], None],
) -> dict[str, Ruling]:
    keys = workspace.sensitive_keys
    waiting = iter(labelled)
    rulings = {}

    async def work() -> None:
        for item in waiting:
            content = workspace.masker.learning(keys, item.package).mask(item.package)
            rulings[item.id] = await panel.rule(Package(rubric=item.rubric, content=content), record)
            on_progress(len(rulings), len(labelled))

    async with aclosing(panel), anyio.create_task_group() as workers:
        for _ in range(concurrency or workspace.config.concurrency):
            workers.start_soon(work)
    return rulings


def _summed_up(
    name: str,
    workspace: Workspace,
    panel: Panel,
    results: Sequence[tuple[Labelled, Ruling]],
    calls: Sequence[JudgeCall],
) -> Calibration:
    def graded(item: Labelled, verdict: str | None, said: Sequence[JudgeCall]) -> Graded:
        grades = [
            (metric, label, call.metrics[metric].grade)
            for call in said
            if call.verdict
            for metric, label in item.expected.items()
        ]
        meant = meant_by(item.expected, workspace.rubric(item.rubric))
        return Graded(item.id, meant, None if verdict == "JUDGE_ERROR" else verdict, grades)

    def alone(judge: str, item: Labelled, ruling: Ruling) -> Graded:
        own = [call for call in ruling.first if call.judge == judge]
        return graded(item, own[0].verdict if own else None, own)

    together = [graded(item, ruling.finding.outcome, ruling.calls) for item, ruling in results]
    costs = [call.usage.cost if call.usage else None for call in calls if call.raw_output is not None]
    errors = (ruling.finding.reason for _, ruling in results if ruling.finding.outcome == "JUDGE_ERROR")
    return Calibration(
        name=name,
        at=time.time(),
        packages=len(results),
        set_hash=fingerprint({item.id: item.model_dump(exclude={"note"}) for item, _ in results}),
        judging=panel.describe({item.rubric for item, _ in results}),
        judges={
            judge.name: accuracy([alone(judge.name, *each) for each in results]) for judge in panel.judges
        },
        pair=accuracy(together) if len(panel.judges) > 1 else None,
        cost=None if None in costs else sum(filter(None, costs)),
        first_error=next(errors, None),
    )


def add_reviews(store: Store, run: Run, file: Path) -> int:
    """Adds the run's reviews that have grades, and returns how many were new. A later review replaces its line."""
    existing = [raw for _, raw in json_lines(read_text(file, str(file)), str(file))] if file.exists() else []
    if not all(isinstance(raw, dict) and "package" in raw and "id" in raw for raw in existing):
        raise UsageError(f"{file} is not a calibration set.", "Name another file.")
    histories = cases.histories(store, run.key)
    reviewed = {}
    for row in cases.rows(store, run.key):
        review = next((each for each in reversed(histories[row.key]) if isinstance(each, Review)), None)
        if review and review.grades and review.attempt:
            package = evidence.of_attempt(store, row.key, review.attempt).packages[-1]
            item = Labelled(
                id=f"{row.info.id}@{run.id}",
                rubric=package.rubric,
                package=package.content,
                expected=review.grades,
                note=f"{review.author}: {review.reason}",
            )
            reviewed[item.id] = item.model_dump()
    if not reviewed:
        raise UsageError(
            f"No review in run {run.id} has grades.", "Give them in the dashboard, or with `review --grade`."
        )
    lines = [reviewed.pop(str(raw["id"]), raw) for raw in existing] + list(reviewed.values())
    write_text((json.dumps(line, ensure_ascii=False) + "\n" for line in lines), file)
    return len(reviewed)
