"""Joins the exported shards of a suite into one run."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from tui_eval.model.errors import UsageError
from tui_eval.model.origin import MergeOrigin, ShardOrigin
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run, Versions
from tui_eval.operations.baseline import baseline_figures, with_baseline
from tui_eval.store import cases, retries, runs, transfer
from tui_eval.store.database import Store

_LATE_SHARD_SECONDS = 6 * 3600


class Shard(NamedTuple):
    """One shard's run, in the exported file that holds it."""

    file: Path
    source: Store
    run: Run
    origin: ShardOrigin

    @property
    def build(self) -> dict[str, object]:
        return _build(self.source, self.run)


def _build(store: Store, run: Run) -> dict[str, object]:
    """What a run tested, part by part."""
    return asdict(replace(runs.setup(store, run.key).subject, commit_from=None, version=run.version))


def _difference(first: dict[str, object], second: dict[str, object]) -> str | None:
    """The first part in which two builds differ. A part that either does not know is no difference."""
    for part, own in first.items():
        if own is not None and second[part] not in (None, own):
            return part
    return None


def admit(shard: Shard, shards: dict[int, Shard]) -> None:
    """Adds a shard under its index, or raises UsageError if it does not belong with the others."""
    for other in shards.values():
        if not other.origin.split.matches(shard.origin.split):
            what = f"{shard.file} is not a shard of the same suite as {other.file}."
            raise UsageError(
                what, "Run every shard with the same files, filters, judges and number of shards."
            )
        if part := _difference(other.build, shard.build):
            what = f"{shard.file} did not test the same {part.replace('_', ' ')} as {other.file}."
            raise UsageError(what, "Run every shard against one build.")
    index = shard.origin.index
    admitted = shards.setdefault(index, shard)
    if admitted.run.id != shard.run.id:
        raise UsageError(f"{shard.file} and {admitted.file} are both shard {index}.", "Give one of them.")


def join(store: Store, admitted: dict[int, Shard], baseline: str | None) -> tuple[Run, int]:
    """Returns the merged run, and how many of its cases had gone another way here and were left alone."""
    shards = [admitted[index] for index in sorted(admitted)]
    ids = {shard.origin.index: shard.run.id for shard in shards}
    run = _joined_so_far(store, shards[0], ids)
    if run is None:
        run = _create_merged(store, shards[0], baseline)
    elif baseline:
        _require_same_baseline(store, run, baseline)
    versions = transfer.versions_of([(store, run), *((shard.source, shard.run) for shard in shards)])
    run = _with_earlier_failures(store, run, versions, shards)
    before = baseline_figures(store, run.spec)
    rows = (
        (source, replace(row, info=replace(row.info, before=before.get(row.info.id))))
        for source, row in _in_suite_order(shards)
    )
    changed, diverged = transfer.copy_cases(rows, store, run)
    if changed or versions != run.versions:
        for shard in shards:
            transfer.copy_judging(shard.source, shard.run, store, run)
        assert isinstance(run.spec.origin, MergeOrigin)
        origin = replace(run.spec.origin, joined=run.spec.origin.joined | ids)
        case_count = len(cases.rows(store, run.key))
        runs.set_versions(store, run.key, versions)
        runs.set_spec(store, run.key, replace(run.spec, origin=origin, case_count=case_count))
        runs.settle(store, run.key)
    return runs.get(store, run.key), diverged


def _with_earlier_failures(store: Store, run: Run, versions: Versions, shards: list[Shard]) -> Run:
    """Adds the failures that the shards knew of, and those in this database, which they may never have seen."""
    arriving = (
        (row.info.id, cases.scenario_text(source, row.key))
        for source, row in _in_suite_order(shards)
        if not cases.find(store, run.key, row.info.id)
    )
    spec = run.spec
    for shard in shards:
        spec = spec.with_failures(shard.run.spec.failed_before)
    failures = retries.earlier_failures(store, replace(run, versions=versions), arriving)
    return replace(run, spec=spec.with_failures(failures))


def _joined_so_far(store: Store, first: Shard, ids: dict[int, str]) -> Run | None:
    """The run that these shards are in already, or else a recent one of the same build that lacks them."""
    for run in runs.recent(store):
        origin = run.spec.origin
        if not isinstance(origin, MergeOrigin) or not origin.split.matches(first.origin.split):
            continue
        shared = origin.joined.keys() & ids.keys()
        if any(origin.joined[index] != ids[index] for index in shared):
            continue
        recent = abs(first.run.created_at - run.created_at) < _LATE_SHARD_SECONDS
        if (shared or recent) and not _difference(_build(store, run), first.build):
            return run
    return None


def _create_merged(store: Store, first: Shard, baseline: str | None) -> Run:
    split = first.origin.split
    spec = replace(first.run.spec, origin=MergeOrigin(split=split), selection=split.selection, case_count=0)
    made_with = runs.setup(first.source, first.run.key)
    return runs.create(store, with_baseline(store, spec, baseline), [], made_with)


def _require_same_baseline(store: Store, run: Run, baseline: str) -> None:
    named = runs.resolve(store, baseline).id
    if named == run.id:  # By now `latest` names the merged run itself.
        return
    if not (run.spec.baseline_trusted and named == run.spec.baseline):
        what = f"Run {run.id} was joined without --baseline {baseline}, and keeps the baseline it has."
        raise UsageError(what, "Merge an export of the baseline, and all the shards, into a new --db.")


def _in_suite_order(shards: list[Shard]) -> Iterator[tuple[Store, CaseRow]]:
    """Cases were dealt out to the shards in turn, so taking one from each in turn restores their order."""
    shares = [cases.rows(shard.source, shard.run.key) for shard in shards]
    for one_from_each in zip_longest(*shares):
        for shard, row in zip(shards, one_from_each, strict=True):
            if row:
                yield shard.source, row
