"""Asks the target which version it is, before a runner's work and after it."""

from typing import NamedTuple

from tui_eval.engine.services import Services
from tui_eval.model.errors import FaultError
from tui_eval.model.run import Run, Versions, is_version


class VersionReading(NamedTuple):
    """What a run knows of its target's version, once the target has been asked again."""

    versions: Versions
    refusal: str | None = None
    """Why no case may start, in a run that expects a particular version."""


async def read_version(run: Run, services: Services, *, at_end: bool) -> VersionReading | None:
    """Returns None if no target says where its version is."""
    target = next((each for each in services.targets.values() if each.options.version), None)
    if target is None:
        return None
    expected = None if at_end else run.spec.expect_version
    earlier = run.versions.seen
    try:
        version = services.masker.message(await target.version(), 100)
    except FaultError as fault:
        error = services.masker.message(fault.detail)
        refusal = None if expected is None else f"the version cannot be read: {error}"
        return VersionReading(Versions(seen=earlier, error=error), refusal)
    if expected is not None and not is_version(expected, version):
        refusal = f"the target is version {version}"
        # Nothing has run against this build, so it is left out of `seen` and taints no later `resume`.
        return VersionReading(Versions(seen=earlier, error=refusal), refusal)
    seen = earlier if version in earlier else (*earlier, version)
    return VersionReading(Versions(seen=seen, confirmed_at_end=at_end))
