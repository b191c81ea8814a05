"""Keeps long work off the event loop, where it would delay other cases' requests."""

import itertools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import anyio
import anyio.to_thread
import msgspec
from anyio.lowlevel import RunVar

from tui_eval.throttle import Throttle

T = TypeVar("T")

HEAVY_BYTES = 16_000
"""Below this size, a thread would cost about as much as the work."""
_SWITCH_SECONDS = 0.0002
_TURNS = RunVar[Throttle]("heavy work")
_tickets = itertools.count(1)
_ticket = ContextVar("place in the queue for heavy work", default=0)


def is_heavy(data: object) -> bool:
    return len(msgspec.json.encode(data)) > HEAVY_BYTES


def favour_the_loop() -> None:
    """After each system call the loop waits for a busy thread to hand over, by default for 5 ms."""
    sys.setswitchinterval(_SWITCH_SECONDS)


def join_the_queue() -> None:
    """Gives the current task's heavy work a place behind that of the cases that began before it."""
    _ticket.set(next(_tickets))


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    """Heavy work takes turns in one thread. More would be no faster, and would crowd the loop out.

    The oldest case goes first. In order of arrival, every case would hold its parsed data at once.
    """
    if not heavy:
        return work()
    turns = _TURNS.get(None)
    if turns is None:
        turns = Throttle()
        turns.limit = 1
        _TURNS.set(turns)
    await turns.enter(_ticket.get())
    try:
        return await wait_for(work)
    finally:
        turns.leave()


async def wait_for(work: Callable[[], T]) -> T:
    """Work that may block gets a thread of its own."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
