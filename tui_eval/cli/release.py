"""The release pipeline's command."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tui_eval.cli.app import (
    JsonOption,
    NoTuiOption,
    Where,
    app,
)
from tui_eval.cli.console import on_terminal, say
from tui_eval.cli.exit_codes import INTERRUPTED

if TYPE_CHECKING:
    from tui_eval.model.release import Release
    from tui_eval.operations.location import Location
    from tui_eval.operations.release.pipeline import ReleaseRunner
    from tui_eval.operations.release.plan import ReleasePlan


@app.command()
def release(
    where: Where,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Read the steps from this file, instead of release.yaml."),
    ] = None,
    expect_version: Annotated[
        str | None,
        typer.Option(metavar="V", help="Expect this version, instead of the file's `version` or the commit."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, and list what would run.")
    ] = False,
    restart: Annotated[
        bool,
        typer.Option("--restart", help="Begin at the first step, instead of where the last try stopped."),
    ] = False,
    no_tui: NoTuiOption = False,
    json_file: JsonOption = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the report as Markdown.")
    ] = None,
) -> None:
    """Run the steps of a release, and stop at the first that fails."""
    from contextlib import nullcontext

    from tui_eval.cli.presenting import annotate
    from tui_eval.model.run import EXIT_CODES
    from tui_eval.model.text import one_line
    from tui_eval.operations.release.pipeline import ReleaseRunner, take_up
    from tui_eval.operations.release.plan import read_plan
    from tui_eval.operations.report import prepare_output, write_json, write_text
    from tui_eval.reports import release as report
    from tui_eval.store import runs
    from tui_eval.store.releases import one_at_a_time

    location = where.locate()
    plan = read_plan(location, file, expect_version)
    for warning in plan.warnings:
        say(f"warning: {one_line(warning)}", error=True)
    if dry_run:
        with location.store() if location.database.exists() else nullcontext() as kept:
            _list_steps(plan, *take_up(plan, kept, restart=restart))
        return
    for output in (json_file, markdown):
        prepare_output(output)
    with location.store(create=True) as store, one_at_a_time(store):
        begun, why = take_up(plan, store, restart=restart)
        say(one_line(f"release {begun.id} | version {begun.version or 'unknown'}. {why}", 400))
        shown = on_terminal() and not no_tui
        pipeline = ReleaseRunner(plan, begun, (lambda line: None) if shown else say, await_review=shown)
        _see_through(pipeline, location, shown)
        ended = pipeline.release
        for step in ended.steps:
            if run := runs.by_id(store, step.run_id):
                annotate(location, store, run)
        say("\n".join(["", *report.lines(ended)]))
        if json_file:
            write_json(report.as_json(store, ended), json_file)
        if markdown:
            write_text(report.as_markdown(store, ended), markdown)
    raise typer.Exit(
        INTERRUPTED if ended.at and ended.at.state == "interrupted" else EXIT_CODES[ended.verdict]
    )


def _list_steps(plan: "ReleasePlan", begun: "Release", why: str) -> None:
    from tui_eval.model.values import shown
    from tui_eval.reports.plain import table

    rows = [
        [
            step.name,
            "done" if result.state == "passed" else step.kind,
            shown(step.model_dump(by_alias=True, exclude_unset=True)[step.kind], 200),
        ]
        for step, result in zip(plan.pipeline.steps, begun.steps, strict=True)
    ]
    say("\n".join(table(["STEP", "WOULD", "WITH"], plan.masker.mask(rows))))
    say(f"Version {begun.version or 'unknown'}. Nothing was run. {why}".strip())


def _see_through(pipeline: "ReleaseRunner", location: "Location", shown: bool) -> None:
    numbers = [
        each
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(each) != signal.SIG_IGN
    ]
    previous = {number: signal.signal(number, lambda *_: pipeline.stopping.set()) for number in numbers}
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(pipeline.run)
        try:
            if shown:
                from tui_eval.cli.presenting import show_dashboard
                from tui_eval.dashboard.release import ReleaseDashboard
                from tui_eval.dashboard.themed_app import told_to_go
                from tui_eval.store.runs import resolve

                while not told_to_go.is_set() and (
                    run_id := ReleaseDashboard(pipeline, lambda: not work.done()).on_this_terminal()
                ):
                    with location.store() as store:
                        show_dashboard(location, store, resolve(store, run_id), [], follow=False)
            else:
                wait([work])
        finally:
            pipeline.stopping.set()
            wait([work])
            for number, handler in previous.items():
                signal.signal(number, handler)
    work.result()
