"""What an attempt tells whoever runs it, and the time that it spends in each stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from tui_eval.model.result import Stage


class StoppedError(Exception):
    """The job is put back as it is, for a later runner."""


class Supervisor(Protocol):
    """Whoever runs an attempt."""

    def report(self, stage: Stage, note: str) -> None: ...

    def checkpoint(self) -> None:
        """Raises StoppedError if nothing new should be started."""

    async def before_write(self) -> None:
        """Returns once it is on disk that a write is about to be sent."""


class Unwatched:
    """Supervises work whose stages nobody follows, such as a replay or a chat."""

    def report(self, stage: Stage, note: str) -> None:
        return

    def checkpoint(self) -> None:
        return

    async def before_write(self) -> None:
        return


class Stages:
    """The stage that an attempt is in, and the time that each has taken."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.current: Stage = "setup"
        self._seconds: dict[Stage, float] = {}
        self._supervisor = supervisor

    @contextmanager
    def enter(self, stage: Stage, note: str = "") -> Iterator[None]:
        self.current = stage
        started = time.perf_counter()
        self._supervisor.report(stage, note)
        try:
            yield
        finally:
            self._seconds[stage] = self._seconds.get(stage, 0) + time.perf_counter() - started

    @property
    def seconds(self) -> dict[Stage, float]:
        return {stage: round(seconds, 4) for stage, seconds in self._seconds.items()}
