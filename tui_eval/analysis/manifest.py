"""A run's manifest: everything that could move its results, hashed as canonical JSON."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from tui_eval.model.manifest import Evaluator, Subject
from tui_eval.model.record import Json, Record, fingerprint
from tui_eval.model.run import Run
from tui_eval.store import runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Measured


class Dataset(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The cases that a run was given."""

    source: str
    versions: tuple[str, ...]
    hash: str
    case_ids: list[str]


class Manifest(Record, frozen=True, kw_only=True, omit_defaults=False):
    """Everything that could move a run's results: its cases, facts, evaluator and subject."""

    hash: str = ""
    dataset: Dataset
    oracle: str
    evaluator: Evaluator | None
    subject: Subject


class Difference(Record, frozen=True, kw_only=True, omit_defaults=False):
    """One field in which two manifests differ."""

    field: str
    base: Json
    candidate: Json


def oracle_of(case: Measured) -> dict[str, str]:
    return {place: facts for trial in case.trials for place, facts in trial.attempt.measures.oracle.items()}


def manifest(store: Store, run: Run, cases: Sequence[Measured]) -> Manifest:
    setup = runs.setup(store, run.key)
    measures = [trial.attempt.measures for case in cases for trial in case.trials]
    models, catalogs = (
        ", ".join(sorted({getattr(each, name) for each in measures} - {None}))
        for name in ("model", "tool_catalog")
    )
    made = Manifest(
        dataset=Dataset(
            source=", ".join(run.spec.paths) or "scenarios",
            versions=run.spec.dataset_versions,
            hash=fingerprint({case.row.info.id: case.row.info.definition for case in cases}),
            case_ids=sorted(case.row.info.id for case in cases),
        ),
        oracle=fingerprint({case.row.info.id: oracle_of(case) for case in cases}),
        evaluator=setup.evaluator,
        subject=replace(
            setup.subject,
            version=", ".join(run.versions.seen) or None,
            model=models or setup.subject.model,
            tool_catalog=catalogs or None,
        ),
    )
    # Where the files lay, and who told us the commit, are not content.
    content = replace(
        made, dataset=replace(made.dataset, source=""), subject=replace(made.subject, commit_from=None)
    )
    return replace(made, hash=hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest())


def differences(base: Manifest, candidate: Manifest) -> list[Difference]:
    first, second = (dict(_leaves(msgspec.to_builtins(each), "")) for each in (base, candidate))
    return [
        Difference(field=field, base=first.get(field), candidate=second.get(field))
        for field in first | second
        if first.get(field) != second.get(field)
        and field not in ("hash", "dataset.caseIds", "dataset.source", "subject.commitFrom")
    ]


def _leaves(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
