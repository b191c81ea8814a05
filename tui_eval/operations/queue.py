"""The artifact queue: one run that grows, worked on by the engine's own claim loop."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from tui_eval.checks.artifacts import type_of
from tui_eval.checks.artifacts.documents import read_document, read_gold
from tui_eval.engine.late_masking import declarations_of
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.artifact import EVALUATOR_VERSION, NO_TARGET, ArtifactEvidence, Document
from tui_eval.model.artifact_settings import ArtifactType, Diagnosis, MinScores
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.manifest import Setup
from tui_eval.model.origin import QueueOrigin
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.result import Attempt, CaseRow, Event, Judgement
from tui_eval.model.run import Run, RunSpec
from tui_eval.model.substitution import literal
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.new_cases import new_case
from tui_eval.operations.work import Work
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, evidence, jobs, runs
from tui_eval.store.database import Store
from tui_eval.suite.sealing import Sealer
from tui_eval.suite.workspace import Workspace


def find_queue(store: Store, name: str) -> Run | None:
    """Finds the first queue of that name to be stored here, since `merge` may bring another."""
    return min(runs.earlier_in_lineage(store, _spec(name)), key=lambda run: run.key, default=None)


def _spec(name: str) -> RunSpec:
    return RunSpec(
        targets={"artifact": NO_TARGET},
        selection=f"queue {name}",
        case_count=0,
        suite_count=0,
        origin=QueueOrigin(name=name),
    )


def _open_queue(store: Store, name: str, workspace: Workspace) -> Run:
    with store.writing():
        spec = replace(_spec(name), concurrency=workspace.config.concurrency, gate=workspace.config.gate)
        declared = declarations_of(workspace)
        run = find_queue(store, name) or runs.create(store, spec, [], Setup(masked_under=declared))
        runs.note_masking(store, run.key, declared)
        return run


def submit(
    location: Location,
    queue: str,
    files: Sequence[Path],
    gold: Path,
    task: str | None,
    minimums: MinScores,
    diagnose: bool,
) -> list[tuple[str, bool]]:
    """Each job's id, and whether it was already there. Only a file that is not JSON is refused here."""
    workspace = location.workspace()
    prepared = {}
    workspace.check_sections()
    only_gold = None if gold.is_dir() else read_document(gold, str(gold))
    for file in files:
        name = one_line(task or file.stem, 180)
        its_gold = only_gold or read_gold(gold, str(gold), name)
        predicted = read_document(file, str(file))
        prepared[file] = _job(workspace, name, its_gold, predicted, minimums, diagnose)
    submitted = []
    with location.store(create=True) as store, store.writing():
        run = _open_queue(store, queue, workspace)
        for case, documents in prepared.values():
            known = cases.find(store, run.key, case.info.id) is not None
            if not known:
                (key,) = runs.add_cases(store, run.key, [case])
                evidence.add_submission(store, key, documents)
            submitted.append((case.info.id, known))
        count = run.spec.case_count + sum(not known for _, known in submitted)
        runs.set_spec(store, run.key, replace(run.spec, case_count=count, suite_count=count))
    return submitted


def _job(
    workspace: Workspace, task: str, gold: Document, predicted: Document, minimums: MinScores, diagnose: bool
) -> tuple[runs.NewCase, ArtifactEvidence]:
    try:
        kind = type_of(gold, predicted, workspace.artifact_types)
    except FaultError:  # The job fails on it, where whoever watches the queue will see it.
        kind = ArtifactType()
    diagnosis = kind.diagnose
    if diagnosis is None and diagnose:
        diagnosis = Diagnosis()
    if diagnosis:
        workspace.rubric(diagnosis.rubric)
    rules = [
        EVALUATOR_VERSION,
        kind.model_dump(mode="json", exclude={"diagnose"}),
        list(workspace.artifact_types),
        minimums,
    ]
    # A wrong checksum is part of the key, so that the corrected artifact is a new job.
    key = fingerprint([predicted.checksum, _wrong_checksum(predicted), gold.checksum, rules])
    expects = {"gold": literal(gold.name), "min_scores": minimums, "diagnose": diagnosis}
    scenario = Scenario.model_validate(
        {
            "id": literal(f"{task}@{key}"),
            "input": {"artifact": literal(predicted.name)},
            "expects": {"artifact": expects},
        }
    )
    keys = workspace.sensitive_keys
    masker = workspace.masker.learning(keys, [gold.content, predicted.content])
    types = {
        name: each.model_dump(mode="json", exclude_defaults=True)
        for name, each in workspace.artifact_types.items()
    }
    documents = masker.mask(ArtifactEvidence(gold=gold, predicted=predicted))
    return new_case(scenario, workspace, Sealer(workspace)), replace(documents, types=types)


def _wrong_checksum(document: Document) -> Json:
    """The checksum that the document declares, if that is not its real one."""
    declared = document.content.get("checksum") if isinstance(document.content, dict) else None
    is_right = str(declared).lower().removeprefix("sha256:") == document.checksum.removeprefix("sha256:")
    return None if is_right else declared


def worker(location: Location, queue: str, concurrency: int | None, *, stay: bool) -> Work:
    workspace = location.workspace()
    workspace.check_sections()
    needs = Dependencies(
        kinds={"artifact"}, rubrics={Diagnosis().rubric} if workspace.config.judges else set()
    )
    try:
        services = Services(workspace, {"artifact": NO_TARGET}, needs)
        warnings = []
    except UsageError as error:  # Scores never wait for a judge.
        services = Services(workspace, {"artifact": NO_TARGET}, Dependencies(kinds={"artifact"}))
        warnings = [f"nothing will be diagnosed: {error}"]
    with location.store(create=True) as store:
        run = _open_queue(store, queue, workspace)
    return Work(location, run, services, warnings=tuple(warnings), concurrency=concurrency, stay=stay)


def statuses(store: Store, run: Run, task: str | None) -> Iterator[dict[str, Json]]:
    histories = cases.histories(store, run.key)
    waiting = jobs.steps(store, run.key)
    for row in cases.rows(store, run.key):
        if task in (None, row.info.id, row.info.id.rpartition("@")[0]):
            yield _status(row, histories[row.key], waiting.get(row.key))


def _status(row: CaseRow, history: Sequence[Event], job: tuple[jobs.Phase, bool] | None) -> dict[str, Json]:
    attempt = next((event for event in reversed(history) if isinstance(event, Attempt)), None)
    judgement = next((event for event in reversed(history) if isinstance(event, Judgement)), None)
    scores = attempt.measures.scores if attempt else {}
    by_phase = {
        "attempt": "completed" if scores else "failed",
        "judge": _judge_status(row, attempt, judgement),
    }
    if job:
        phase, claimed = job
        by_phase[phase] = "running" if claimed else "pending"
    reason = row.standing.finding.reason if row.standing else None
    return {
        "job": row.info.id,
        "status": by_phase["attempt"],
        "judge_status": by_phase["judge"],
        "outcome": row.outcome,
        "summary": scores or None,
        "reason": reason or None,
    }


def _judge_status(row: CaseRow, attempt: Attempt | None, judgement: Judgement | None) -> str:
    """The state of a case's judging, when no judging job is waiting."""
    if judgement:
        return "failed" if judgement.finding.outcome == "JUDGE_ERROR" else "completed"
    if attempt is None and row.info.judged_answers:
        return "pending"
    return "disabled"
