"""A monitor as the dashboard knows it. Its status is derived anew as time passes, so that silence shows."""

import time
from typing import NamedTuple

from tui_eval.model.monitor import INTERVALS_TO_STALE, Status
from tui_eval.presentation.monitoring import Advice, advise
from tui_eval.store import history, monitors
from tui_eval.store.database import Store

STARTING = "STARTING"
_CHECK_SECONDS = 1.0


class RoundProgress(NamedTuple):
    """How far the round that is under way has come."""

    done: int
    total: int


class MonitorView:
    """The status of one monitor, with the advice that follows from it."""

    status: Status
    advice: Advice

    def __init__(self, store: Store, key: int) -> None:
        self._store = store
        self.key = key
        self._data_version: int | None = None
        self._checked_at = 0.0
        self._advised_on: tuple[object, ...] = ()
        self.alive = True
        self.progress: RoundProgress | None = None
        self.poll()

    def poll(self) -> bool:
        """Returns whether it has looked again. It does so every second, since a monitor that dies changes no data."""
        store = self._store
        version = store.data_version
        if version == self._data_version and time.monotonic() - self._checked_at < _CHECK_SECONDS:
            return False
        self._data_version = version
        self._checked_at = time.monotonic()
        with store.reading():
            self.status = monitors.status(store, self.key, time.time())
            self.alive = monitors.may_be_at_work(store, self.status.monitor)
            running = history.run_key(store, self.status.monitor.running)
            self.progress = RoundProgress(*history.progress(store, running)) if running else None
            self._advise()
        return True

    def _advise(self) -> None:
        status = self.status
        number = status.last_round.number if status.last_round else 0
        facts = (self.shown_state, status.reasons, number)
        if facts == self._advised_on:
            return
        self._advised_on = facts
        if self.shown_state == STARTING:
            self.advice = Advice("Wait for the first round: nothing is known about the target yet")
        else:
            self.advice = advise(self._store, status)

    @property
    def shown_state(self) -> str:
        """A monitor that has only just started has not been silent for long enough to be called STALE."""
        status = self.status
        monitor = status.monitor
        just_started = 0 <= time.time() - monitor.started_at <= INTERVALS_TO_STALE * monitor.every
        return STARTING if status.state == "STALE" and self.alive and just_started else status.state

    @property
    def seconds_to_next_round(self) -> float:
        """Negative once it is overdue."""
        monitor = self.status.monitor
        last = self.status.last_round
        if last is None or last.started_at < monitor.started_at:
            return 0
        return max(last.started_at + monitor.every, last.finished_at) - time.time()
