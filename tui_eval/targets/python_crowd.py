"""Cases of a Python agent share one interpreter, so running several at once can make each of them slow."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import anyio

from tui_eval.lag import distorts
from tui_eval.model.record import Json
from tui_eval.targets.python_calls import Ending, call_within, loop_lag_meter

_HARMLESS_SHARE = 0.1
_SATURATED = 0.5


class CrowdedCall(NamedTuple):
    """How a call ended, or None if its time ran out, and how long other cases may have held it up."""

    ending: Ending | None
    held_up: float


class Crowd:
    """Lets fewer calls run at once when they are seen to hold each other up."""

    def __init__(self) -> None:
        self._room = anyio.CapacityLimiter(math.inf)

    async def call(self, function: Callable[[], Json], timeout: float) -> CrowdedCall:
        async with self._room:
            at_start = self._room.borrowed_tokens
            loop_lag = loop_lag_meter()
            cpu_before = time.process_time()
            ending = await call_within(function, timeout)
            others = max(at_start, self._room.borrowed_tokens) - 1
            held_up = time_held_up(ending, timeout, others, time.process_time() - cpu_before, loop_lag())
            seconds = ending.seconds if ending else timeout
            if distorts(held_up, seconds):
                bearable = int(_HARMLESS_SHARE * (seconds - held_up) / (held_up / others))
                self._room.total_tokens = min(self._room.total_tokens, bearable + 1)
        return CrowdedCall(ending, held_up)


def time_held_up(
    ending: Ending | None, timeout: float, others: int, process_cpu: float, loop_lag: float
) -> float:
    """An estimate, which takes the `others` to have been as busy as this call."""
    their_share = others / (others + 1)
    if ending is None:
        busy = process_cpu if process_cpu > _SATURATED * timeout else loop_lag
        return min(busy, timeout) * their_share
    if ending.cpu is None:
        return min(loop_lag, ending.seconds) * their_share if ending.interleaved else 0
    return max(0, min(ending.cpu * others, process_cpu - ending.cpu, ending.seconds - ending.cpu))
