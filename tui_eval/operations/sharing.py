"""Results that travel: exporting a run, and importing or joining exported ones."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.model.origin import ShardOrigin
from tui_eval.model.run import Run
from tui_eval.model.text import counted
from tui_eval.operations.location import Location
from tui_eval.operations.shards import Shard, admit, join
from tui_eval.store import cases, runs, transfer
from tui_eval.store.database import Store


def export(store: Store, run: Run, file: Path) -> None:
    if file.exists() and file.stat().st_size and not _holds_only(file, run, store):
        raise UsageError(
            f"{file} exists, and is not an export of run {run.id}.", "Remove it, or name another file."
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
    """Whether the file holds this run alone, and nothing that `store` lacks, such as a colleague's review."""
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


def merge(location: Location, files: Sequence[Path], baseline: str | None) -> tuple[list[Run], list[str]]:
    """Returns the runs that the files came to, and warnings. If any file is refused, nothing is changed."""
    with ExitStack() as stack:
        found = [(file, stack.enter_context(Store(file, upgrade_file=False))) for file in files]
        shards = dict[int, Shard]()
        whole = []
        for file, source in found:
            run = _only_run(file, source)
            if isinstance(run.spec.origin, ShardOrigin):
                admit(Shard(file, source, run, run.spec.origin), shards)
            else:
                whole.append((source, run))
        if baseline and not shards:
            raise UsageError(
                "--baseline is only for shards. A whole run keeps the baseline that it had.", "Leave it out."
            )
        with location.store(create=True) as store, store.writing():
            merged = [transfer.copy_run(source, run, store) for source, run in whole]
            if shards:
                merged.append(join(store, shards, baseline))
    warnings = [
        f"{counted(count, 'case')} of run {run.id} went another way here, and stayed as they are"
        for run, count in merged
        if count
    ]
    return list({run.key: run for run, _ in merged}.values()), warnings


def _only_run(file: Path, source: Store) -> Run:
    held = runs.recent(source, 2)
    if len(held) != 1:
        raise UsageError(f"{file} does not hold exactly one run.", "Make it with `tui-eval export RUN FILE`.")
    return held[0]
