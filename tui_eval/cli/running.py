"""Commands that end in a verdict."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tui_eval.cli.app import (
    BaselineOption,
    CaseArgument,
    CaseOption,
    ConcurrencyOption,
    JsonOption,
    NamedRunArgument,
    Output,
    RepeatOption,
    RunArgument,
    Selected,
    Where,
    app,
)
from tui_eval.cli.console import say

MaxCostOption = Annotated[
    float | None,
    typer.Option(min=0, metavar="X", help="Start no more cases once the run has cost this much."),
]


@app.command()
def run(
    selected: Selected,
    output: Output,
    where: Where,
    concurrency: ConcurrencyOption = None,
    repeat: RepeatOption = 1,
    no_judge: Annotated[
        bool, typer.Option("--no-judge", help="Skip the judges. `rejudge` can ask them later.")
    ] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Start no more cases once the verdict is BLOCK.")
    ] = False,
    golden_from: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Use this run's golden facts, instead of querying them again."),
    ] = None,
    baseline: BaselineOption = None,
    expect_version: Annotated[
        str | None, typer.Option(metavar="V", help="Give HOLD if the agent reports any other version.")
    ] = None,
    max_cost: MaxCostOption = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run part I of N equal parts, which `merge` joins.")
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", envvar="TUI_EVAL_COMMIT", help="Record the agent's commit with the run."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", envvar="TUI_EVAL_MODEL", help="Record the model that the agent uses."),
    ] = None,
    prompt_version: Annotated[
        str | None,
        typer.Option(
            metavar="V", envvar="TUI_EVAL_PROMPT_VERSION", help="Record the version of the agent's prompt."
        ),
    ] = None,
    temperature: Annotated[
        float | None,
        typer.Option(
            metavar="X", envvar="TUI_EVAL_TEMPERATURE", help="Record the temperature that the agent uses."
        ),
    ] = None,
    skills: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            envvar="TUI_EVAL_SKILLS",
            help="Record a hash of the agent's skills, which are at this path.",
        ),
    ] = None,
    prompt_change: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Record the change to the prompt that this run tries.")
    ] = None,
    why: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Give the reason for --prompt-change.")
    ] = None,
    affects: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC", help="Name a metric that --prompt-change should move."),
    ] = None,
) -> None:
    """Run your scenarios against the agent, and give a verdict."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.model.errors import UsageError
    from tui_eval.model.manifest import PromptChange, Subject
    from tui_eval.operations.report import prepare_output
    from tui_eval.operations.run import RunRequest, read_shard, start

    if (prompt_change or why or affects) and not (prompt_change and why):
        raise UsageError(
            "A prompt change needs a description and a reason.", "Give --prompt-change and --why."
        )
    prepare_output(output.json_file)
    request = RunRequest(
        selected.selection(),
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
        carry_out(start(where.locate(), request), no_tui=output.no_tui, json_file=output.json_file)
    )


@app.command()
def resume(
    output: Output,
    where: Where,
    run: RunArgument = "latest",
    max_cost: MaxCostOption = None,
) -> None:
    """Finish an interrupted run."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.operations import resume as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(output.json_file)
    location = where.locate()
    with location.store() as store:
        work = operation.resume(location, store, runs.resolve(store, run), max_cost)
    raise typer.Exit(carry_out(work, no_tui=output.no_tui, json_file=output.json_file))


@app.command()
def rejudge(
    output: Output,
    where: Where,
    run: RunArgument = "latest",
    case: CaseOption = None,
    outcome: Annotated[
        list[str] | None,
        typer.Option("--outcome", metavar="OUTCOME", help="Take only the cases with this outcome."),
    ] = None,
) -> None:
    """Judge stored answers again, without the agent."""
    from tui_eval.cli.presenting import carry_out, conclude
    from tui_eval.model.text import counted, money
    from tui_eval.operations import amend
    from tui_eval.operations import resume as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(output.json_file)
    location = where.locate()
    with location.store() as store:
        chosen = runs.resolve(store, run)
        plan = amend.plan_rejudge(
            store, chosen, [row.key for row in amend.select(store, chosen, case or (), outcome or ())]
        )
        if not plan.cases:
            say("Nothing to judge again: only an answer that passed its checks has a package for the judges.")
            runs.settle(store, chosen.key)
            raise typer.Exit(conclude(location, store, chosen, output.json_file))
        work = operation.rejudge(location, store, chosen, plan.cases)
    estimate = f", about {money(plan.cost)}" if plan.cost else ""
    say(f"Judging {counted(len(plan.cases), 'case')} again{estimate}.")
    raise typer.Exit(carry_out(work, no_tui=output.no_tui, json_file=output.json_file))


@app.command()
def recheck(
    output: Output,
    where: Where,
    run: RunArgument = "latest",
    case: CaseOption = None,
) -> None:
    """Check a stored run against the current scenarios, without the agent."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.operations import recheck as operation
    from tui_eval.operations.report import prepare_output
    from tui_eval.store import runs

    prepare_output(output.json_file)
    location = where.locate()
    with location.store() as store:
        work = operation.recheck(location, store, runs.resolve(store, run), case or ())
    raise typer.Exit(carry_out(work, no_tui=output.no_tui, json_file=output.json_file))


@app.command()
def review(
    where: Where,
    run: NamedRunArgument,
    case: CaseArgument,
    verdict: Annotated[
        Literal["pass", "fail"], typer.Option(case_sensitive=False, help="Say whether the case passes.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Give the reason for your verdict.")],
    author: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Sign the review with this name, instead of your login name."),
    ] = None,
    grade: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=GRADE", help="Add your own grade for a metric, to calibrate the judges with."
        ),
    ] = None,
    json_file: JsonOption = None,
) -> None:
    """Record a person's decision on a case."""
    from tui_eval.cli.presenting import conclude
    from tui_eval.operations import amend
    from tui_eval.operations.announce import announce
    from tui_eval.store import runs

    with (location := where.locate()).store() as store:
        chosen = runs.resolve(store, run)
        row = amend.require_case(store, chosen, case)
        amend.review(
            location,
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
        raise typer.Exit(conclude(location, store, chosen, json_file))
