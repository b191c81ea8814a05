"""Asks a run's target which version it is now."""

from contextlib import aclosing

import anyio
from msgspec.structs import replace

from tui_eval.engine.services import Dependencies, Services
from tui_eval.engine.version import read_version
from tui_eval.model.errors import UsageError
from tui_eval.model.run import Run, Versions
from tui_eval.operations.location import Location


def deployed_version(location: Location, run: Run) -> str | None:
    """None if the target does not say, or cannot be asked from here."""
    try:
        return anyio.run(_ask, location, run)
    except (UsageError, OSError):
        return None


async def _ask(location: Location, run: Run) -> str | None:
    workspace = location.workspace()
    settings = workspace.config.targets
    kinds = {kind for kind, name in run.spec.targets.items() if settings.get(name, {}).get("version")}
    afresh = replace(run, versions=Versions())
    async with aclosing(Services(workspace, run.spec.targets, Dependencies(kinds=kinds))) as services:
        reading = await read_version(afresh, services, at_end=True)
    return reading.versions.seen[0] if reading and reading.versions.seen else None
