"""Plans a new run, and stores it with its jobs."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tui_eval.engine.services import Services
from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import PromptChange, Setup, Subject
from tui_eval.model.origin import Origin, PlainOrigin, ShardOrigin, Split
from tui_eval.model.record import fingerprint
from tui_eval.model.run import RunSpec
from tui_eval.model.text import counted
from tui_eval.operations.baseline import for_the_gate, with_baseline
from tui_eval.operations.location import Location
from tui_eval.operations.new_cases import prepare_cases, tool_contacts
from tui_eval.operations.preflight import check_affects, check_limits, judge_warnings, workspace_warnings
from tui_eval.operations.selection import Selected, Selection
from tui_eval.operations.setup import find_subject, setup_of
from tui_eval.operations.start_order import with_start_order
from tui_eval.operations.work import Work
from tui_eval.store import runs
from tui_eval.store.database import Store
from tui_eval.suite.validation import Problems


@dataclass(frozen=True)
class RunRequest:
    """What a user asks of a new run. What is left out comes from the workspace."""

    selection: Selection = field(default_factory=Selection)
    concurrency: int | None = None
    repeat: int = 1
    no_judge: bool = False
    fail_fast: bool = False
    golden_from: str | None = None
    baseline: str | None = None
    expect_version: str | None = None
    max_cost: float | None = None
    subject: Subject = field(default_factory=Subject)
    skills: Path | None = None
    shard: tuple[int, int] | None = None
    """The shard's index and the number of shards. It makes the run's origin a shard."""
    origin: Origin = field(default_factory=PlainOrigin)
    prompt_change: PromptChange | None = None


class Plan(NamedTuple):
    """A run that has been checked, and is not yet stored."""

    selected: Selected
    new_cases: list[runs.NewCase]
    services: Services
    made_with: Setup

    @property
    def suite(self) -> str:
        """A fingerprint of the cases and of what decides them."""
        scenarios = [fingerprint(msgspec.json.decode(case.scenario)) for case in self.new_cases]
        return fingerprint(
            [scenarios, self.made_with.evaluator, self.selected.targets, self.services.workspace.config.gate]
        )


def plan(location: Location, request: RunRequest) -> Plan:
    workspace = location.workspace()
    problems = Problems()
    with problems:
        workspace.check_sections()
    with problems:
        selected = request.selection.apply(workspace)
    problems.raise_any()

    needs, new_cases = prepare_cases(workspace, selected.cases, selected.paths, judging=not request.no_judge)
    services = Services(workspace, selected.targets, needs)
    check_limits(services, request.max_cost, request.expect_version)
    models = (target.options.model for target in services.targets.values() if target.options.model)
    subject = find_subject(workspace, request.subject, request.skills, next(models, None))
    rubrics = {name for case in selected.cases for name in case.scenario.rubrics}
    made_with = setup_of(services, subject, rubrics)
    check_affects(request.prompt_change, made_with)
    return Plan(selected, new_cases, services, made_with)


def start(location: Location, request: RunRequest, planned: Plan | None = None) -> Work:
    """Checks everything, then stores the run with its jobs. Nothing has been sent yet."""
    planned = planned or plan(location, request)
    selected, new_cases, services, made_with = planned
    if request.shard and request.shard[1] > len(new_cases):
        raise UsageError(
            f"{counted(len(new_cases), 'case')} cannot fill {request.shard[1]} shards.", "Use fewer."
        )
    with location.store(create=True) as store:
        spec = _spec(store, request, selected, services)
        if request.shard:
            spec, new_cases = _one_shard(planned, spec, *request.shard)
        spec = with_baseline(store, spec, request.baseline)
        new_cases, lapsed = for_the_gate(store, spec, new_cases, services.workspace)
        run = runs.create(store, spec, with_start_order(store, spec, new_cases), made_with)
    doubts = workspace_warnings(services.workspace, selected)
    warnings = (*selected.warnings, *doubts, *judge_warnings(services), *lapsed)
    return Work(location, run, services, warnings=warnings)


def _one_shard(planned: Plan, whole: RunSpec, index: int, count: int) -> tuple[RunSpec, list[runs.NewCase]]:
    """Deals the cases out in turn, and returns this shard's spec and share."""
    share = planned.new_cases[index - 1 :: count]
    suite = fingerprint([planned.suite, whole.repeat, whole.expect_version])
    split = Split(count=count, suite=suite, selection=whole.selection)
    spec = replace(
        whole,
        origin=ShardOrigin(split=split, index=index),
        selection=f"{whole.selection} --shard {index}/{count}".strip(),
        case_count=len(share),
    )
    return spec, share


def read_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"There is no shard {text}.", "Write I/N, counting from 1, such as 2/4.")
    return int(found[1]), int(found[2])


def _spec(store: Store, request: RunRequest, selected: Selected, services: Services) -> RunSpec:
    config = services.workspace.config
    judges = services.panel.judges if services.panel else []
    tasks = (case.scenario.input.task for case in selected.cases)
    return RunSpec(
        targets=selected.targets,
        selection=selected.description,
        paths=selected.paths,
        dataset_versions=tuple(
            sorted({task.dataset_version for task in tasks if task and task.dataset_version})
        ),
        case_count=len(selected.cases),
        suite_count=selected.suite_count,
        skipped=selected.skipped,
        concurrency=request.concurrency or config.concurrency,
        repeat=request.repeat,
        gate=config.gate,
        tool_contacts=tool_contacts(services.workspace),
        judges=tuple(
            f"{each.name} ({each.options.label})" if each.options.label else each.name for each in judges
        ),
        no_judge=request.no_judge,
        fail_fast=request.fail_fast,
        max_cost=request.max_cost,
        origin=request.origin,
        prompt_change=request.prompt_change,
        expect_version=request.expect_version,
        golden_from=runs.resolve(store, request.golden_from).id if request.golden_from else None,
    )
