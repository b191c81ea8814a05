"""Commands for structured artifacts and their queue."""

import gc
import json
from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import (
    ConcurrencyOption,
    ConfigOption,
    Where,
    app,
    locate,
)
from tui_eval.cli.commands import Commands
from tui_eval.cli.console import say
from tui_eval.cli.exit_codes import INTERRUPTED

artifact = Commands(
    help="Score structured artifacts, at once or by a queue.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(artifact, name="artifact")

QueueOption = Annotated[str, typer.Option(metavar="NAME", help="Use the queue with this name.")]
MinOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min", metavar="METRIC=X", help="Fail an artifact that scores less than X on this metric."
    ),
]


@artifact.command()
def score(
    context: typer.Context,
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="Compare with this file or locked dataset.")],
    predicted: Annotated[Path, typer.Argument(metavar="PREDICTED", help="Score the artifact in this file.")],
    case: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Use this case of the dataset, instead of the one named like the file."
        ),
    ] = None,
    tolerance: Annotated[
        str | None, typer.Option(metavar="X", help="Accept a value that is this far from the gold value.")
    ] = None,
    relative_tolerance: Annotated[
        str | None,
        typer.Option(metavar="X", help="Accept a value that is off by this share of the gold value."),
    ] = None,
    least: MinOption = None,
    config: ConfigOption = None,
) -> None:
    """Print an artifact's scores, diff and root causes as JSON."""
    import msgspec

    from tui_eval.model.text import printable
    from tui_eval.operations.artifacts import minimums, score_files

    location = locate(context, config)
    if config:
        location.workspace()
    gc.set_threshold(1_000_000)  # Many objects and no garbage.
    given = {
        name: value for name, value in (("absolute", tolerance), ("relative", relative_tolerance)) if value
    }
    report, unmet = score_files(location, gold, predicted, case, given, minimums(least or ()))
    say(msgspec.json.format(msgspec.json.encode(report)).decode())
    for line in unmet:
        say(printable(line), error=True)
    raise typer.Exit(1 if unmet else 0)


@artifact.command()
def submit(
    where: Where,
    files: Annotated[
        list[Path], typer.Argument(metavar="PREDICTED...", help="Queue the artifacts in these files.")
    ],
    gold: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="Compare with this file, or with the task's case in this locked dataset."
        ),
    ],
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Give the task this id, instead of the file's name.")
    ] = None,
    least: MinOption = None,
    diagnose: Annotated[
        bool,
        typer.Option("--diagnose", help="Have the judges explain how an artifact differs from the gold."),
    ] = False,
    queue: QueueOption = "artifacts",
) -> None:
    """Queue artifacts for `worker` to score."""
    from tui_eval.operations import queue as operation
    from tui_eval.operations.artifacts import minimums

    for job, known in operation.submit(
        where.locate(), queue, files, gold, task, minimums(least or ()), diagnose
    ):
        say(json.dumps({"job": job, "duplicate": known}, ensure_ascii=False))


@artifact.command()
def status(
    where: Where,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Show only this task or job.")] = None,
    queue: QueueOption = "artifacts",
) -> None:
    """Print each job's status and scores, as JSON Lines."""
    from tui_eval.model.errors import UsageError
    from tui_eval.operations.queue import find_queue, statuses

    with where.locate().store() as store, store.reading():
        run = find_queue(store, queue)
        found = list(statuses(store, run, task)) if run else []
    if not found:
        raise UsageError(
            f"The queue {queue} has no {f'task {task}' if task else 'job'}.",
            "Add one with `artifact submit`.",
        )
    say("\n".join(json.dumps(job, ensure_ascii=False) for job in found))


@app.command()
def worker(
    where: Where,
    drain: Annotated[bool, typer.Option("--drain", "--once", help="Exit when no job is left.")] = False,
    concurrency: ConcurrencyOption = None,
    queue: QueueOption = "artifacts",
) -> None:
    """Score queued artifacts. Several can share a queue."""
    from tui_eval.cli.presenting import work_in_lines
    from tui_eval.operations import queue as operation

    work = operation.worker(where.locate(), queue, concurrency, stay=not drain)
    for warning in work.warnings:
        say(f"warning: {warning}", error=True)
    say(f"Working on the queue {queue}. To watch it: tui-eval watch {work.run.id}")
    with work.location.store() as store:
        raise typer.Exit(INTERRUPTED if work_in_lines(work, store) else 0)
