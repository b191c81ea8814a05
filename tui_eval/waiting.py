"""Waits that are ours and not the agent's. They show in a case's progress, and a stop request ends them."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol

import anyio

_LOOK_EVERY = 0.25


class Onlooker(Protocol):
    """Whoever a request is made for."""

    def waiting(self, note: str) -> AbstractContextManager[None]:
        """Shows the note while the wait lasts."""

    def check_wait(self) -> None:
        """Raises if the wait should end."""


_onlooker: ContextVar[Onlooker | None] = ContextVar("onlooker", default=None)


@contextmanager
def watched_by(onlooker: Onlooker) -> Iterator[None]:
    token = _onlooker.set(onlooker)
    try:
        yield
    finally:
        _onlooker.reset(token)


async def wait_for(ready: Callable[[], Awaitable[None]], note: str) -> None:
    """`ready` may be cancelled and called again."""
    onlooker = _onlooker.get()
    if onlooker is None:
        await ready()
        return
    with onlooker.waiting(note):
        while True:
            onlooker.check_wait()
            with anyio.move_on_after(_LOOK_EVERY):
                await ready()
                return
