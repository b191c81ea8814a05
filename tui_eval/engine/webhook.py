"""Sends notices to the webhook. Whatever goes wrong here is noted, and changes nothing else."""

from contextlib import aclosing
from urllib.parse import urlencode

import anyio

from tui_eval.engine.notices import run_notice
from tui_eval.engine.webhook_formats import FORMATS
from tui_eval.model.errors import UsageError
from tui_eval.model.notice import Notice
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run, Summary
from tui_eval.presentation.headline import read_headline
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.store.writer import Writer
from tui_eval.suite.workspace import Workspace
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

LOOK_EVERY = 0.5


def is_announced(run: Run, workspace: Workspace) -> bool:
    return workspace.config.webhook is not None and run.spec.origin.announced


async def send(workspace: Workspace, notice: Notice) -> str | None:
    """Posts a notice once, if there is a webhook. Returns what went wrong, if anything did."""
    from tui_eval.http import Http, HttpError, Request

    try:
        settings = workspace.webhook()
        if settings is None:
            return None
        service = FORMATS[settings.service]
        message = service.message(notice, settings)
        if message is None:
            return None
        url = settings.url
        if message.query:
            url += ("&" if "?" in url else "?") + urlencode(message.query)
        headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
        async with aclosing(Http()) as http:
            reply = await http.send(Request("POST", url, headers, message.body), settings.timeout)
    except (HttpError, UsageError) as error:
        return workspace.masker.message(str(error))
    if service.accepted(reply.text):
        return None
    return workspace.masker.message(f"it refused a message with `format: {settings.service}`: {reply.text}")


async def tell_verdict(workspace: Workspace, store: Store, key: int) -> None:
    """Sends the verdict of a run that has ended, unless it is the verdict that was last sent."""
    run = runs.get(store, key)
    if is_announced(run, workspace) and not run.live:
        summary = runs.summary(store, run)
        if runs.announce(store, key, summary.verdict):
            notice = run_notice("verdict", run, summary, cases.rows(store, key), read_headline(store, run))
            runs.set_webhook_error(store, key, await send(workspace, notice))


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
            # The target's version may have been read since the run began.
            current = await writer.commit(lambda store: runs.get(store, run.key))
            advised = await writer.commit(lambda store: read_headline(store, current))
            error = await send(workspace, run_notice("blocked", current, summary, known.values(), advised))
        writer.submit(lambda store: runs.set_webhook_error(store, run.key, error))
