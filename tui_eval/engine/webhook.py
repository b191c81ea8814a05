"""Tells a webhook a run's verdict. Whatever goes wrong here is noted, and changes nothing else."""

import html
from contextlib import aclosing

import anyio

from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run, Summary
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.store.writer import Writer
from tui_eval.suite.workspace import Workspace
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

LOOK_EVERY = 0.5


def is_announced(run: Run, workspace: Workspace) -> bool:
    return workspace.config.webhook is not None and run.spec.origin.announced


async def post(workspace: Workspace, text: str, body: dict[str, Json]) -> str | None:
    """Returns what went wrong, if anything did."""
    from tui_eval.http import Http, HttpError, Request

    try:
        if settings := workspace.webhook():
            headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
            # Chats show `text`, and read <...> in it as a mention or a link.
            request = Request("POST", settings.url, headers, {"text": html.escape(text, quote=False), **body})
            async with aclosing(Http()) as http:
                await http.send(request, settings.timeout)
    except (HttpError, UsageError) as error:
        return workspace.masker.message(str(error))
    return None


async def _tell(workspace: Workspace, event: str, run: Run, summary: Summary) -> str | None:
    scope = f" ({run.spec.scope})" if run.spec.scope else ""
    body = {
        "event": event,
        "runId": run.id,
        "target": run.spec.target,
        "version": run.version,
        "verdict": summary.verdict,
        "scope": {"selected": run.spec.case_count, "total": run.spec.suite_count},
        "reasons": summary.reasons,
        "counts": summary.counts,
        "unfinished": summary.unfinished,
    }
    text = f"{summary.verdict}{scope} for {run.spec.target}, run {run.id}. {'; '.join(summary.reasons)}"
    return await post(workspace, text.strip(), body)


async def tell_verdict(workspace: Workspace, store: Store, key: int) -> None:
    """Sends the verdict of a run that has ended, unless it is the verdict that was last sent."""
    run = runs.get(store, key)
    if is_announced(run, workspace) and not run.live:
        summary = runs.summary(store, run)
        if runs.announce(store, key, summary.verdict):
            runs.set_webhook_error(store, key, await _tell(workspace, "verdict", run, summary))


async def tell_first_block(workspace: Workspace, writer: Writer, run: Run) -> None:
    """Follows a run as it goes, and sends word as soon as it is blocked with cases still to finish."""
    tally = Tally()
    revision = 0
    known = dict[int, CaseRow]()

    def look(store: Store) -> Summary:
        nonlocal revision
        # From one back, because the transaction that last looked may have gone on to change more.
        revision, rows = cases.changed_rows(store, run.key, revision - 1)
        for row in rows:
            tally.replace(known.get(row.key), row)
            known[row.key] = row
        return decide(run.spec, run.versions, tally)

    blocked_before_we_joined = (await writer.commit(look)).verdict == "BLOCK"
    if blocked_before_we_joined:
        return
    while (summary := await writer.commit(look)).verdict != "BLOCK":
        await anyio.sleep(LOOK_EVERY)
    if summary.unfinished:
        with anyio.CancelScope(shield=True):
            error = await _tell(workspace, "blocked", run, summary)
        writer.submit(lambda store: runs.set_webhook_error(store, run.key, error))
