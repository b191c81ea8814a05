"""Keeps long work off the event loop, where it would delay other cases' requests."""

import sys
from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.to_thread
import msgspec
from anyio.lowlevel import RunVar

T = TypeVar("T")

HEAVY_BYTES = 16_000
"""Below this size, a thread would cost about as much as the work."""
_SWITCH_SECONDS = 0.0002
_ONE_THREAD = RunVar[anyio.CapacityLimiter]("heavy work")


def is_heavy(data: object) -> bool:
    return len(msgspec.json.encode(data)) > HEAVY_BYTES


def favour_the_loop() -> None:
    """After each system call the loop waits for a busy thread to hand over, by default for 5 ms."""
    sys.setswitchinterval(_SWITCH_SECONDS)


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    """Heavy work takes turns in one thread. More would be no faster, and would crowd the loop out."""
    if not heavy:
        return work()
    limiter = _ONE_THREAD.get(None)
    if limiter is None:
        limiter = anyio.CapacityLimiter(1)
        _ONE_THREAD.set(limiter)
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)


async def wait_for(work: Callable[[], T]) -> T:
    """Work that may block gets a thread of its own."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
