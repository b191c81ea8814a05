"""The command that writes scenarios from what an agent does."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tui_eval.cli.app import Where, app
from tui_eval.cli.console import lending_streams, say
from tui_eval.cli.exit_codes import HOLD

if TYPE_CHECKING:
    from tui_eval.operations.record.draft import Draft
    from tui_eval.suite.workspace import Workspace


@app.command()
def record(
    where: Where,
    questions: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUESTION...", help="Each question starts a conversation of its own."),
    ] = None,
    then: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Say this next in each conversation. Repeat it for more turns."),
    ] = None,
    times: Annotated[
        int,
        typer.Option(
            min=1, max=100, metavar="N", help="Repeat each conversation N times, to see what stays the same."
        ),
    ] = 3,
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Ask this target, instead of the first that takes questions."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write to this new file, instead of to scenarios/recorded/."),
    ] = None,
    logs: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="FILE...", help="Read these logs or traces, and ask no agent."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="Read the logs in this format, such as openai or otel."),
    ] = None,
    limit: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="From logs, write the N most common kinds of conversation."),
    ] = 50,
) -> None:
    """Write scenarios from what the agent does when asked, or from its logs."""
    from tui_eval.model.errors import UsageError
    from tui_eval.operations.record.saving import require_new

    if logs:
        if then or target:
            raise UsageError(
                "--from reads logs, and sends nothing to an agent.", "Leave out --then and --target."
            )
        _record_logs(where.locate().workspace(), [*logs, *(questions or ())], format, limit, output)
        return
    if format or not questions:
        raise UsageError("There is nothing to record.", "Give questions, or --from FILE... --format FORMAT.")
    conversations = [[question, *(then or ())] for question in dict.fromkeys(questions)]
    if not all(message.strip() for messages in conversations for message in messages):
        raise UsageError("A question is empty.", "Put each question in quotes.")
    workspace = where.locate().workspace()
    if output:
        require_new(output)
    drafts: list[Draft] = []
    try:
        _ask(workspace, conversations, times, target, drafts)
    finally:
        # Ctrl-C loses only the conversation that was being held.
        _save(drafts, workspace, output)
    if len(drafts) < len(conversations):
        raise typer.Exit(HOLD)


def _record_logs(
    workspace: "Workspace", files: Sequence[str], format: str | None, limit: int, output: Path | None
) -> None:
    from tui_eval.model.text import counted, printable
    from tui_eval.operations.record.logs import NEEDS_READING, format_named, record_logs
    from tui_eval.operations.record.saving import require_new

    if output:
        require_new(output)
    digest = record_logs(workspace, files, format_named(format), limit)
    say(f"Read {counted(digest.conversations, 'conversation')}.")
    for made, count in digest.drafts:
        say(
            printable(
                "\n    ".join([f"+ {made.id} stands for {counted(count, 'conversation')}", *made.warnings])
            )
        )
    for reason, count in digest.left_out.most_common():
        say(printable(f"x {count:,} left out: {reason}"))
    if not digest.drafts:
        raise typer.Exit(HOLD)
    say(NEEDS_READING)
    _save([made for made, _ in digest.drafts], workspace, output)


def _ask(
    workspace: "Workspace",
    conversations: Sequence[Sequence[str]],
    times: int,
    target: str | None,
    drafts: "list[Draft]",
) -> None:
    import anyio

    from tui_eval.model.text import counted, printable
    from tui_eval.operations.record import asking

    async def ask_each() -> None:
        async for made in asking.record(workspace, conversations, times, target):
            if isinstance(made, asking.Refusal):
                say(printable(f"x Question {made.number} was not recorded: {made.reason}"))
                continue
            drafts.append(made)
            say(printable("\n    ".join([f"+ {made.id}", *made.warnings])))

    say(f"Asking {counted(len(conversations), 'question')}, each up to {counted(times, 'time')}.")
    with lending_streams():
        anyio.run(ask_each)


def _save(drafts: "Sequence[Draft]", workspace: "Workspace", output: Path | None) -> None:
    from tui_eval.operations.record.saving import save

    written = save(drafts, workspace, output)
    for path in dict.fromkeys(each.path for each in written):
        say(f"Wrote {os.path.relpath(path)}")
    for each in written:
        for sentence in each.repeats:
            say(sentence)
    if drafts:
        say("Next: read what was written, because it takes the agent to be right. Then run `tui-eval run`.")
