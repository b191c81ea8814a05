"""The command for a task golden set with no workspace."""

from pathlib import Path
from typing import Annotated

import typer

from tui_eval.cli.app import ConcurrencyOption, RepeatOption, app
from tui_eval.cli.console import say

TokenFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Read this role's token from a file. Give all three token files, or none."
    ),
]


@app.command()
def agent_eval(
    dataset: Annotated[
        Path, typer.Option(metavar="FILE", help="Read the golden set from this JSON Lines file.")
    ],
    base_url: Annotated[str, typer.Option(metavar="URL", help="Test the task service at this address.")],
    report: Annotated[
        str, typer.Option(metavar="PREFIX", help="Write the reports PREFIX.json and PREFIX.md.")
    ],
    create_token_file: TokenFile = None,
    run_token_file: TokenFile = None,
    read_token_file: TokenFile = None,
    concurrency: ConcurrencyOption = None,
    repeat: RepeatOption = 1,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="Wait this long for each task.")
    ] = 60,
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also keep the results in this database, for `watch`.")
    ] = None,
) -> None:
    """Run a task golden set, with no workspace."""
    from tui_eval.cli.presenting import carry_out
    from tui_eval.model.errors import UsageError
    from tui_eval.operations.agent_eval import task_workspace
    from tui_eval.operations.report import prepare_output, write_report
    from tui_eval.operations.run import RunRequest, start
    from tui_eval.operations.selection import Selection

    if not dataset.is_file() or dataset.suffix.lower() != ".jsonl":
        raise UsageError(f"{dataset} is not a .jsonl file.", "Name a golden set with --dataset.")
    as_json = Path(f"{report}.json")
    as_markdown = Path(f"{report}.md")
    for output in (as_json, as_markdown):
        prepare_output(output)
    tokens = {"create": create_token_file, "run": run_token_file, "read": read_token_file}
    with task_workspace(base_url, tokens, timeout, db) as location:
        work = start(location, RunRequest(Selection([dataset]), concurrency=concurrency, repeat=repeat))
        code = carry_out(work, no_tui=True, json_file=as_json, temporary=True)
        with location.store() as store:
            write_report(store, work.run.key, "markdown", as_markdown)
    say(f"Wrote {as_json} and {as_markdown}.", error=True)
    raise typer.Exit(code)
