"""Commands that say whether a change helped, and whether the judges can be trusted."""

from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import (
    ConcurrencyOption,
    Where,
    app,
)
from tui_eval.cli.console import say
from tui_eval.cli.exit_codes import HOLD

ResultOption = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Also write the result as JSON.")
]


@app.command()
def compare(
    where: Where,
    base: Annotated[
        str, typer.Argument(metavar="[BASE]", help="This is the earlier run. The default is `previous`.")
    ] = "previous",
    candidate: Annotated[
        str, typer.Argument(metavar="[CANDIDATE]", help="This is the run to assess. The default is `latest`.")
    ] = "latest",
    common: Annotated[
        bool, typer.Option("--common", help="Compare only the cases that are the same in both runs.")
    ] = False,
    json_file: ResultOption = None,
) -> None:
    """Compare two runs, case by case."""
    from tui_eval.analysis import comparison
    from tui_eval.operations.report import write_json
    from tui_eval.reports.comparing import comparison_lines
    from tui_eval.store.runs import resolve

    with where.locate().store() as store, store.reading():
        compared = comparison.compare(store, resolve(store, base), resolve(store, candidate), common=common)
    say("\n".join(comparison_lines(compared)))
    if json_file:
        write_json(compared, json_file)


@app.command()
def changes(
    where: Where,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="List the newest N changes, or all of them with 0.")
    ] = 20,
) -> None:
    """List the changes given with --prompt-change, and their effect."""
    from tui_eval.reports.comparing import ledger_lines

    with where.locate().store() as store:
        for line in ledger_lines(store, limit or None):
            say(line)


@app.command()
def disagreement(
    where: Where,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Count the newest N runs, or all of them with 0.")
    ] = 20,
) -> None:
    """Show how often the judges differ, by metric."""
    from tui_eval.analysis import disagreement as analysis
    from tui_eval.presentation.judges import NO_PAIRED_GRADES
    from tui_eval.reports.comparing import disagreement_rows
    from tui_eval.reports.plain import table

    with where.locate().store() as store:
        rows = disagreement_rows(analysis.disagreement(store, limit or -1))
    if rows:
        say("\n".join(table(["RUBRIC", "METRIC", "DIFFER", "ANSWERS"], rows)))
    else:
        say(NO_PAIRED_GRADES)


@app.command()
def calibrate(
    where: Where,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Read the labelled answers from this JSON Lines file.")
    ],
    max_false_pass: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Exit with 1 if more than N bad answers pass.")
    ] = None,
    max_false_block: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Exit with 1 if more than N good answers are blocked."),
    ] = None,
    min_agreement: Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="X", help="Exit with 1 if agreement with the labels is below X."),
    ] = None,
    min_kappa: Annotated[
        float | None,
        typer.Option(min=-1, max=1, metavar="X", help="Exit with 1 if Cohen's kappa is below X."),
    ] = None,
    add_reviews: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Add this run's graded reviews to FILE, and measure nothing."),
    ] = None,
    concurrency: ConcurrencyOption = None,
    json_file: ResultOption = None,
) -> None:
    """Measure the judges on answers that you have labelled."""
    import msgspec

    from tui_eval.analysis.calibration import Limits, changes
    from tui_eval.model.text import counted, one_line
    from tui_eval.operations import calibrate as operation
    from tui_eval.operations.report import prepare_output, write_json
    from tui_eval.reports.comparing import calibration_lines
    from tui_eval.store.runs import resolve

    location = where.locate()
    if add_reviews:
        with location.store() as store:
            added = operation.add_reviews(store, resolve(store, add_reviews), file)
        say(f"Added {counted(added, 'package')} to {file}.")
        return

    def progress(done: int, total: int) -> None:
        if done % max(10, total // 10) == 0:
            say(f"... {done:,} of {total:,}", error=True)

    prepare_output(json_file)
    now, before = operation.calibrate(location, file, concurrency, progress)
    broken = Limits(max_false_pass, max_false_block, min_agreement, min_kappa).broken_by(now)
    say("\n".join([*calibration_lines(now, before), *(f"x {one_line(line)}" for line in broken)]))
    if json_file:
        since = {"previous": before, "changed": changes(before, now) if before else None, "broken": broken}
        write_json(msgspec.to_builtins(now) | since, json_file)
    if broken:
        raise typer.Exit(1)
    if now.first_error:
        raise typer.Exit(HOLD)
