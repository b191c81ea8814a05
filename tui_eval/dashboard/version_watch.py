"""Notices a deploy under an open dashboard."""

import threading
import time

from tui_eval.model.run import Run, is_version
from tui_eval.operations.location import Location

FIRST_AFTER = 2.0
ASK_EVERY = 15.0


class VersionWatch:
    """The version that the target of the run on show last reported. It is asked off the UI thread."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._due = time.monotonic() + FIRST_AFTER
        self._asking: threading.Thread | None = None
        self._reading: tuple[str, str] | None = None
        """The id of a run, and what its target has reported since that run ended."""

    def other_version(self, run: Run) -> str | None:
        """The version that the target reports, if the run tested another. It asks again when that is due."""
        if run.live or not run.versions.seen:
            return None
        if time.monotonic() >= self._due and not (self._asking and self._asking.is_alive()):
            self._due = time.monotonic() + ASK_EVERY
            # A daemon, so that a silent target does not hold up quitting.
            self._asking = threading.Thread(target=self._ask, args=(run,), daemon=True)
            self._asking.start()
        if self._reading is None:
            return None
        run_id, version = self._reading
        return version if run_id == run.id and not is_version(run.versions.seen[-1], version) else None

    def _ask(self, run: Run) -> None:
        from tui_eval.operations.deployed import deployed_version

        if version := deployed_version(self._location, run):
            self._reading = (run.id, version)
