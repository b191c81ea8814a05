"""Starting a run, resuming one, and judging one again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from tui_eval.checks.writes import expected_tools, write_turns
from tui_eval.engine.backlog import dependencies_of, services_for
from tui_eval.engine.sealing import Sealer
from tui_eval.engine.services import Dependencies, Services, learn_secrets
from tui_eval.model.artifact import ScoreName
from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import PromptChange, Setup, Subject
from tui_eval.model.origin import Origin, PlainOrigin, ShardOrigin, Split
from tui_eval.model.record import fingerprint
from tui_eval.model.result import CaseInfo
from tui_eval.model.run import Run, RunSpec
from tui_eval.model.text import counted, one_line
from tui_eval.operations import amend
from tui_eval.operations.baseline import for_the_gate, with_baseline
from tui_eval.operations.location import Location
from tui_eval.operations.selection import Selected, Selection
from tui_eval.operations.setup import find_subject, setup_of
from tui_eval.operations.work import Work
from tui_eval.presentation.judges import blind_spots
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.suite.scenarios import LoadedCase
from tui_eval.suite.validation import Problems, suggest
from tui_eval.suite.workspace import Workspace


@dataclass(frozen=True)
class RunRequest:
    selection: Selection = field(default_factory=Selection)
    concurrency: int | None = None
    repeat: int = 1
    no_judge: bool = False
    golden_from: str | None = None
    baseline: str | None = None
    expect_version: str | None = None
    max_cost: float | None = None
    subject: Subject = field(default_factory=Subject)
    skills: Path | None = None
    shard: tuple[int, int] | None = None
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
    _check_limits(services, request.max_cost, request.expect_version)
    model = next(filter(None, (target.options.model for target in services.targets.values())), None)
    subject = find_subject(workspace, request.subject, request.skills, model)
    made_with = setup_of(
        services, subject, {name for case in selected.cases for name in case.scenario.rubrics}
    )
    _check_affects(request.prompt_change, made_with)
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
            index, count = request.shard
            new_cases = new_cases[index - 1 :: count]
            suite = fingerprint([planned.suite, spec.repeat, spec.expect_version])
            spec = replace(
                spec,
                origin=ShardOrigin(
                    split=Split(count=count, suite=suite, selection=spec.selection), index=index
                ),
                selection=f"{spec.selection} --shard {index}/{count}".strip(),
                case_count=len(new_cases),
            )
        spec = with_baseline(store, spec, request.baseline)
        new_cases, lapsed = for_the_gate(store, spec, new_cases, services.workspace)
        run = runs.create(store, spec, new_cases, made_with)
    return Work(location, run, services, warnings=(*selected.warnings, *_judge_warnings(services), *lapsed))


def read_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"There is no shard {text}.", "Write I/N, counting from 1, such as 2/4.")
    return int(found[1]), int(found[2])


def resume(location: Location, store: Store, run: Run, max_cost: float | None = None) -> Work:
    """With the run's own stored scenarios, and today's targets and judges."""
    needs = dependencies_of(store, run, None)
    if run.spec.expect_version is not None and not run.versions.confirmed_at_end:
        needs.kinds.update(run.spec.targets)
    services = services_for(store, run, location.workspace(), needs)
    if max_cost is not None:
        _check_limits(services, max_cost, None)
        runs.set_spec(store, run.key, replace(run.spec, max_cost=max_cost))
    return Work(location, runs.get(store, run.key), services)


def rejudge(location: Location, store: Store, run: Run, keys: Sequence[int]) -> Work:
    """With today's judges and rubrics, and without the agent."""
    needs = Dependencies()
    for key in keys:
        needs.add_judging(Scenario.model_validate_json(cases.scenario_text(store, key)))
    services = Services(
        location.workspace().with_stored_rubrics(runs.setup(store, run.key).rubrics), {}, needs
    )
    return Work(
        location, run, services, amend.queue_rejudge(store, run, keys), tuple(_judge_warnings(services))
    )


def prepare_cases(
    workspace: Workspace, chosen: Sequence[LoadedCase], paths: Sequence[str], *, judging: bool
) -> tuple[Dependencies, list[runs.NewCase]]:
    learn_secrets(workspace)
    needs = Dependencies(paths=paths)
    new_cases = []
    unset = []
    sealer = Sealer(workspace)
    for case in chosen:
        new_cases.append(new := new_case(case.scenario, workspace, sealer))
        needs.add_attempt(case.scenario, new.scenario)
        if judging:
            needs.add_judging(case.scenario)
        for name in case.variables:
            if not workspace.variable(name):
                unset.append(case.place.problem(f"the variable {name} is not set.", "Set it first."))
    if unset:
        raise UsageError(unset)
    return needs, new_cases


def new_case(scenario: Scenario, workspace: Workspace, sealer: Sealer) -> runs.NewCase:
    if MARK in (text := sealer.seal(scenario)):
        scenario = Scenario.model_validate_json(text)
    given = scenario.input
    task = scenario.expects.task if scenario.expects else None
    info = CaseInfo(
        id=scenario.id,
        kind=scenario.kind,
        question=one_line(
            given.task.objective
            if given.task
            else given.recording or given.tool or given.artifact or given.turns[0].user
        ),
        stability=scenario.stability,
        layer=scenario.layer,
        risk=scenario.risk or (task.risk if task else None),
        tags=tuple(scenario.tags),
        writes=bool(write_turns(scenario, workspace.config.tools)),
        tools=tuple(
            dict.fromkeys(
                [given.tool]
                if given.tool
                else (tool for part in scenario.parts for tool in expected_tools(part.expects))
            )
        ),
        definition=_definition(text),
        must_refuse=scenario.must_refuse or bool(task and task.state == "REJECTED"),
        judged_answers=len(scenario.rubrics),
    )
    return runs.NewCase(info, text)


def _definition(text: str) -> str:
    """Facts are the oracle's: a case whose facts were edited is still the same case."""
    scenario = msgspec.json.decode(text)
    for part in (scenario, *scenario["input"].get("turns", ())):
        part.get("golden", {}).pop("facts", None)
    scenario.get("expects", {}).get("artifact", {}).pop("gold_checksum", None)
    return fingerprint(scenario)


def _check_affects(change: PromptChange | None, made_with: Setup) -> None:
    known = [
        "pass_rate",
        *(name for rubric in made_with.rubrics.values() for name in rubric["metrics"]),
        *get_args(ScoreName),
    ]
    for name in change.affects if change else ():
        if name not in known:
            raise UsageError(f"--affects names no metric: {name}.", suggest(name, dict.fromkeys(known)))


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
        concurrency=request.concurrency or config.concurrency,
        repeat=request.repeat,
        gate=config.gate,
        judges=tuple(
            f"{each.name} ({each.options.label})" if each.options.label else each.name for each in judges
        ),
        no_judge=request.no_judge,
        max_cost=request.max_cost,
        origin=request.origin,
        prompt_change=request.prompt_change,
        expect_version=request.expect_version,
        golden_from=runs.resolve(store, request.golden_from).id if request.golden_from else None,
    )


def _check_limits(services: Services, max_cost: float | None, expect_version: str | None) -> None:
    unpriced = [
        judge.name for judge in (services.panel.judges if services.panel else []) if not judge.options.price
    ]
    if max_cost is not None and unpriced:
        raise UsageError(
            f"--max-cost needs a price for {' and '.join(unpriced)}.", "Add `price` to each judge."
        )
    if expect_version is not None and not any(target.options.version for target in services.targets.values()):
        raise UsageError(
            "--expect-version needs to know where the version is.", "Add `version: {url: ...}` to the target."
        )


def _judge_warnings(services: Services) -> list[str]:
    judges = services.panel.judges if services.panel else []
    agents = [target.options.model for target in services.targets.values()]
    return blind_spots([judge.options.model for judge in judges], agents)
