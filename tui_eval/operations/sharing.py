"""Results that travel: exporting a run, and importing or joining exported ones."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from tui_eval.model.errors import UsageError
from tui_eval.model.origin import MergeOrigin, ShardOrigin
from tui_eval.model.run import Run
from tui_eval.model.text import counted
from tui_eval.operations.baseline import baseline_figures, with_baseline
from tui_eval.operations.location import Location
from tui_eval.store import cases, runs, transfer
from tui_eval.store.database import Store

_LATE_SHARD_SECONDS = 6 * 3600


def export(store: Store, run: Run, file: Path) -> None:
    if file.exists() and file.stat().st_size and not _holds_only(file, run, store):
        raise UsageError(
            f"{file} exists, and is no export of run {run.id}.", "Remove it, or name another file."
        )
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
            with Store(Path(folder, "run.db"), create=True) as copy, store.reading():
                transfer.copy_run(store, runs.get(store, run.key), copy)
            Path(folder, "run.db").replace(file)
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}.", "Choose another path.") from None


def _holds_only(file: Path, run: Run, store: Store) -> bool:
    """And nothing, such as a colleague's review, that `store` lacks."""
    if file.samefile(store.path):
        return False
    with Store(file, upgrade_file=False) as other:
        found = runs.recent(other)
        if [each.id for each in found] != [run.id]:
            return False
        ours = [event for history in cases.histories(store, run.key).values() for event in history]
        times = {event.at for event in ours}
        return all(
            event.at in times
            for history in cases.histories(other, found[0].key).values()
            for event in history
        )


class _Shard(NamedTuple):
    file: Path
    source: Store
    run: Run
    origin: ShardOrigin

    @property
    def build(self) -> dict[str, object]:
        return _build(self.source, self.run)


def _build(store: Store, run: Run) -> dict[str, object]:
    return asdict(replace(runs.setup(store, run.key).subject, commit_from=None, version=run.version))


def merge(location: Location, files: Sequence[Path], baseline: str | None) -> tuple[list[Run], list[str]]:
    """The runs that the files came to, and warnings. If any file is refused, nothing is changed."""
    with ExitStack() as stack:
        found = [(file, stack.enter_context(Store(file, upgrade_file=False))) for file in files]
        shards = dict[int, _Shard]()
        whole = []
        for file, source in found:
            if len(held := runs.recent(source, 2)) != 1:
                raise UsageError(
                    f"{file} does not hold exactly one run.", "Make it with `tui-eval export RUN FILE`."
                )
            if isinstance(origin := held[0].spec.origin, ShardOrigin):
                _admit(_Shard(file, source, held[0], origin), origin.index, shards)
            else:
                whole.append((source, held[0]))
        if baseline and not shards:
            raise UsageError("--baseline is for shards: a whole run keeps its own.", "Leave it out.")
        with location.store(create=True) as store, store.writing():
            merged = [transfer.copy_run(source, run, store) for source, run in whole]
            merged += [_join(store, dict(sorted(shards.items())), baseline)] if shards else []
    warnings = [
        f"{counted(count, 'case')} of run {run.id} went another way here, and stayed as they are"
        for run, count in merged
        if count
    ]
    return list({run.key: run for run, _ in merged}.values()), warnings


def _admit(shard: _Shard, index: int, shards: dict[int, _Shard]) -> None:
    for other in shards.values():
        if not other.origin.split.matches(shard.origin.split):
            what = f"{shard.file} is a shard of another suite than {other.file}."
            raise UsageError(
                what, "Run every shard with the same files, filters, judges and number of shards."
            )
        if part := _difference(other.build, shard.build):
            what = f"{shard.file} tested another {part.replace('_', ' ')} than {other.file}."
            raise UsageError(what, "Run every shard against one build.")
    if shards.setdefault(index, shard).run.id != shard.run.id:
        raise UsageError(
            f"{shard.file} and {shards[index].file} are both shard {index}.", "Give one of them."
        )


def _difference(first: dict[str, object], second: dict[str, object]) -> str | None:
    """What one of them does not know is none."""
    return next(
        (key for key, own in first.items() if own is not None and second[key] not in (None, own)), None
    )


def _join(store: Store, shards: dict[int, _Shard], baseline: str | None) -> tuple[Run, int]:
    first = next(iter(shards.values()))
    ids = {index: shard.run.id for index, shard in shards.items()}
    if (run := _joined_so_far(store, first, ids)) is None:
        split = first.origin.split
        spec = replace(
            first.run.spec, origin=MergeOrigin(split=split), selection=split.selection, case_count=0
        )
        run = runs.create(
            store, with_baseline(store, spec, baseline), [], runs.setup(first.source, first.run.key)
        )
    elif baseline and runs.resolve(store, baseline).id not in (
        run.id,  # As `latest` is by now.
        run.spec.baseline if run.spec.baseline_trusted else None,
    ):
        what = f"Run {run.id} was joined without --baseline {baseline}, and keeps the baseline it has."
        raise UsageError(what, "Merge an export of the baseline, and all the shards, into a new --db.")
    assert isinstance(run.spec.origin, MergeOrigin)
    versions = transfer.versions_of([(store, run), *((each.source, each.run) for each in shards.values())])
    before = baseline_figures(store, run.spec)
    # Shards are dealt out in turn, so this restores the suite's order.
    dealt = zip_longest(
        *([(each.source, row) for row in cases.rows(each.source, each.run.key)] for each in shards.values())
    )
    rows = (
        (source, replace(row, info=replace(row.info, before=before.get(row.info.id))))
        for hand in dealt
        for source, row in filter(None, hand)
    )
    changed, diverged = transfer.copy_cases(rows, store, run)
    if changed or versions != run.versions:
        for shard in shards.values():
            transfer.copy_judging(shard.source, shard.run, store, run)
        origin = replace(run.spec.origin, joined=run.spec.origin.joined | ids)
        runs.set_versions(store, run.key, versions)
        runs.set_spec(
            store, run.key, replace(run.spec, origin=origin, case_count=len(cases.rows(store, run.key)))
        )
        runs.settle(store, run.key)
    return runs.get(store, run.key), diverged


def _joined_so_far(store: Store, first: _Shard, ids: dict[int, str]) -> Run | None:
    """The run that these shards are in already, or else a recent one of the same build that lacks them."""
    for run in runs.recent(store):
        known = run.spec.origin
        if not isinstance(known, MergeOrigin) or not known.split.matches(first.origin.split):
            continue
        if any(known.joined.get(index, run_id) != run_id for index, run_id in ids.items()):
            continue
        waiting = abs(first.run.created_at - run.created_at) < _LATE_SHARD_SECONDS
        if not _difference(_build(store, run), first.build) and (known.joined.keys() & ids.keys() or waiting):
            return run
    return None
