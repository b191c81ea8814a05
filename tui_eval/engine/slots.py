"""Decides how many jobs a runner may claim, and when each may begin."""

from collections import deque
from collections.abc import Iterable
from typing import get_args

from tui_eval.store.jobs import Job, Phase

_CLAIM_AHEAD_FROM = 32
"""From this concurrency jobs are claimed before a slot is free, or cases would move in waves, a commit apart."""


class Slots:
    """The jobs that one runner has claimed, both those at work and those that wait for a slot."""

    def __init__(self, concurrency: int, *, judges_apart: bool) -> None:
        """With `judges_apart`, each phase has `concurrency` slots. Otherwise the phases share them."""
        self._concurrency = concurrency
        self._judges_apart = judges_apart
        self._claimed_ahead = concurrency if concurrency >= _CLAIM_AHEAD_FROM else 0
        self._at_work: dict[Phase, int] = dict.fromkeys(get_args(Phase), 0)
        self._waiting = deque[Job]()

    def at_work(self) -> int:
        return sum(self._at_work.values())

    def claimable(self) -> dict[Phase | None, int]:
        """How many more jobs may be claimed, by phase. The key None stands for any phase."""
        room = self._concurrency - len(self._waiting)
        free: dict[Phase | None, int]
        if self._judges_apart:
            free = {phase: room - count for phase, count in self._at_work.items()}
        else:
            free = {None: room + self._claimed_ahead - self.at_work()}
        return {phase: count for phase, count in free.items() if count > 0}

    def add(self, claimed: Iterable[Job]) -> None:
        self._waiting.extend(claimed)

    def begin_next(self) -> Job | None:
        """Gives a slot to the job that has waited longest, if there is such a job and such a slot."""
        # Where phases are apart nothing is claimed ahead, so a job that waits always has a slot.
        full = not self._judges_apart and self.at_work() >= self._concurrency
        if full or not self._waiting:
            return None
        job = self._waiting.popleft()
        self._at_work[job.step] += 1
        return job

    def end(self, job: Job) -> None:
        self._at_work[job.step] -= 1
