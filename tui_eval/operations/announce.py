"""Tells the webhook of a verdict that no runner reached: a review's, or a merge's."""

from contextlib import suppress

from tui_eval.model.errors import UsageError
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.store.database import Store


def announce(location: Location, store: Store, run: Run) -> None:
    # Neither needs a workspace, and most workspaces are spared the imports that reading one takes.
    with suppress(UsageError, OSError):
        if b"webhook" in location.config.read_bytes().replace(b"\0", b""):
            import anyio

            from tui_eval.engine.webhook import tell_verdict

            anyio.run(tell_verdict, location.workspace(), store, run.key)
