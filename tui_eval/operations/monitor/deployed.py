"""Asks a monitor's target which version it is, for the loop and for those who ask the gate."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import anyio

from tui_eval.engine.services import Services
from tui_eval.model.errors import FaultError

GATE_TIMEOUT = 3.0
_LEAST_GAP_SECONDS = 0.5


class Reading(NamedTuple):
    """What came of asking for the version. A target without a `version` setting has none, and does not fail."""

    version: str | None = None
    failed: bool = False


async def read_deployed(services: Services, timeout: float = math.inf) -> Reading:
    """The version is not masked yet."""
    target = next((each for each in services.targets.values() if each.options.version), None)
    if target is None:
        return Reading()
    with suppress(FaultError), anyio.move_on_after(timeout):
        return Reading(await target.version())
    return Reading(failed=True)


class SharedReadings:
    """Gives each thread a reading that began after it asked. Threads that ask together share one."""

    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._began = -math.inf
        self._latest = Reading()

    def fresh(self) -> Reading:
        asked = time.monotonic()
        with self._lock:
            if self._began <= asked:
                time.sleep(max(self._began + _LEAST_GAP_SECONDS - time.monotonic(), 0))
                self._began = time.monotonic()
                self._latest = self._read()
            return self._latest
