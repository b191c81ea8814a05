"""Commands that end in a verdict."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import (
    CaseOption,
    ConcurrencyOption,
    ConfigOption,
    DatabaseOption,
    JsonOption,
    NoTuiOption,
    RepeatOption,
    RunArgument,
    app,
    locate,
)
from tui_eval.cli.console import say

MaxCostOption = Annotated[
    float | None, typer.Option(min=0, metavar="X", help="Start nothing new past this spend.")
]


@app.command()
def run(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Default: scenarios/.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the first that can.")] = None,
    case: CaseOption = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="T", help="Only cases with this tag.")] = None,
    layer: Annotated[list[str] | None, typer.Option(metavar="L", help="Only cases in this layer.")] = None,
    concurrency: ConcurrencyOption = None,
    repeat: RepeatOption = 1,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Leave judging for `rejudge`.")] = False,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", help="Start nothing new after BLOCK.")] = False,
    golden_from: Annotated[
        str | None, typer.Option(metavar="RUN", help="Reuse that run's golden facts.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Default: the last that shipped.")
    ] = None,
    expect_version: Annotated[str | None, typer.Option(metavar="V", help="HOLD on any other build.")] = None,
    max_cost: MaxCostOption = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="The Ith of N equal parts, for `merge`.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="SHA", envvar="TUI_EVAL_COMMIT", help="The agent's.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", envvar="TUI_EVAL_MODEL", help="The agent's.")
    ] = None,
    prompt_version: Annotated[
        str | None, typer.Option(metavar="V", envvar="TUI_EVAL_PROMPT_VERSION", help="The agent's.")
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(metavar="X", envvar="TUI_EVAL_TEMPERATURE", help="The agent's.")
    ] = None,
    skills: Annotated[
        Path | None, typer.Option(metavar="PATH", envvar="TUI_EVAL_SKILLS", help="The agent's, to hash.")
    ] = None,
    prompt_change: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The constraint that this run tries.")
    ] = None,
    why: Annotated[str | None, typer.Option(metavar="TEXT", help="The reason for --prompt-change.")] = None,
    affects: Annotated[list[str] | None, typer.Option(metavar="METRIC", help="What it should move.")] = None,
    no_tui: NoTuiOption = False,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Run cases, and exit with the verdict."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.model.errors import UsageError
    from tui_eval.model.manifest import PromptChange, Subject
    from tui_eval.operations.report import prepare_output
    from tui_eval.operations.run import RunRequest, read_shard, start
    from tui_eval.operations.selection import Selection

    if (prompt_change or why or affects) and not (prompt_change and why):
        raise UsageError(
            "A prompt change needs its constraint and its reason.", "Give --prompt-change and --why."
        )
    prepare_output(json_file)
    request = RunRequest(
        Selection(paths or (), target, case or (), tag or (), layer or ()),
        concurrency=concurrency,
        repeat=repeat,
        no_judge=no_judge,
        fail_fast=fail_fast,
        golden_from=golden_from,
        baseline=baseline,
        expect_version=expect_version,
        max_cost=max_cost,
        subject=Subject(commit=commit, model=model, prompt_version=prompt_version, temperature=temperature),
        skills=skills,
        shard=read_shard(shard),
        prompt_change=PromptChange(constraint=prompt_change, why=why, affects=tuple(affects or ()))
        if prompt_change and why
        else None,
    )
    raise typer.Exit(
        carry_out(start(locate(context, config, db), request), no_tui=no_tui, json_file=json_file)
    )


@app.command()
def resume(
    context: typer.Context,
    run: RunArgument = "latest",
    max_cost: MaxCostOption = None,
    no_tui: NoTuiOption = False,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Finish an interrupted run."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.operations import resume as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(json_file)
    location = locate(context, config, db)
    with location.store() as store:
        work = operation.resume(location, store, runs.resolve(store, run), max_cost)
    raise typer.Exit(carry_out(work, no_tui=no_tui, json_file=json_file))


@app.command()
def rejudge(
    context: typer.Context,
    run: RunArgument = "latest",
    case: CaseOption = None,
    outcome: Annotated[
        list[str] | None, typer.Option("--outcome", metavar="OUTCOME", help="Only cases with it.")
    ] = None,
    no_tui: NoTuiOption = False,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Judge stored answers again, without the agent."""
    from tui_eval.cli.presenting import carry_out, conclude
    from tui_eval.model.text import counted, money
    from tui_eval.operations import amend
    from tui_eval.operations import resume as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(json_file)
    location = locate(context, config, db)
    with location.store() as store:
        chosen = runs.resolve(store, run)
        plan = amend.plan_rejudge(
            store, chosen, [row.key for row in amend.select(store, chosen, case or (), outcome or ())]
        )
        if not plan.cases:
            say("Nothing to judge again: only an answer that passed its checks has a package for the judges.")
            raise typer.Exit(conclude(store, chosen, json_file))
        work = operation.rejudge(location, store, chosen, plan.cases)
    estimate = f", about {money(plan.cost)}" if plan.cost else ""
    say(f"Judging {counted(len(plan.cases), 'case')} again{estimate}.")
    raise typer.Exit(carry_out(work, no_tui=no_tui, json_file=json_file))


@app.command()
def recheck(
    context: typer.Context,
    run: RunArgument = "latest",
    case: CaseOption = None,
    no_tui: NoTuiOption = False,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Apply today's scenarios to stored traces."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.operations import recheck as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(json_file)
    location = locate(context, config, db)
    with location.store() as store:
        work = operation.recheck(location, store, runs.resolve(store, run), case or ())
    raise typer.Exit(carry_out(work, no_tui=no_tui, json_file=json_file))


@app.command()
def review(
    context: typer.Context,
    run: Annotated[str, typer.Argument(metavar="RUN")],
    case: Annotated[str, typer.Argument(metavar="CASE")],
    verdict: Annotated[Literal["pass", "fail"], typer.Option(case_sensitive=False, help="Your decision.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Default: your login name.")] = None,
    grade: Annotated[
        list[str] | None, typer.Option(metavar="METRIC=GRADE", help="Your own, for calibration.")
    ] = None,
    json_file: JsonOption = None,
    config: ConfigOption = None,
    db: DatabaseOption = None,
) -> None:
    """Record a person's decision on a case."""
    from tui_eval.cli.presenting import conclude
    from tui_eval.operations import amend
    from tui_eval.operations.announce import announce
    from tui_eval.store import runs

    with (location := locate(context, config, db)).store() as store:
        chosen = runs.resolve(store, run)
        row = amend.require_case(store, chosen, case)
        amend.review(
            store,
            chosen,
            row,
            "PASS" if verdict == "pass" else "FAIL",
            reason,
            author,
            amend.read_grades(grade or ()),
        )
        announce(location, store, chosen)
        say(f"Recorded: {row.outcome} is now {verdict.upper()}.")
        raise typer.Exit(conclude(store, chosen, json_file))
