"""The engine's one way into the store: many changes, one commit."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import anyio.to_thread

from tui_eval.store.database import Store

T = TypeVar("T")

GATHER_SECONDS = 0.025


class _Batch:
    """Changes that are committed in one transaction."""

    def __init__(self) -> None:
        self.changes = deque[Callable[[Store], Any]]()
        self.latest: dict[object, Callable[[Store], Any]] = {}
        self.afterwards: list[tuple[int, Callable[[Any], None]]] = []
        self.results: list[Any] = []
        self.waiting = 0
        self.committed = asyncio.Event()


class Writer:
    """Commits in a thread, so that a slow disk or a held lock cannot time out a request."""

    def __init__(self, store: Store, at_work: Callable[[], int]) -> None:
        """`at_work` counts the tasks that may yet add to a commit."""
        self._store = store
        self._at_work = at_work
        self._due = asyncio.Event()
        self._batch = _Batch()
        self._wanted = asyncio.Event()
        self._thread = anyio.CapacityLimiter(1)

    def submit(self, change: Callable[[Store], T], then: Callable[[T], None] | None = None) -> None:
        """`then` gets the change's result once that is on disk."""
        if then:
            self._batch.afterwards.append((len(self._batch.changes), then))
        self._batch.changes.append(change)
        self._wanted.set()
        self.reconsider()

    def reconsider(self) -> None:
        """Gathering more is not worth it once most of the work waits for this commit."""
        if self._batch.waiting and self._batch.waiting * 4 >= self._at_work() * 3:
            self._due.set()

    async def commit(self, change: Callable[[Store], T]) -> T:
        batch = self._batch
        index = len(self._batch.changes)
        batch.waiting += 1
        self.submit(change)
        await batch.committed.wait()
        result: T = batch.results[index]
        return result

    def supersede(self, key: object, change: Callable[[Store], object]) -> None:
        """Goes along with the next commit, unless a later change under the same key replaces it."""
        self._batch.latest[key] = change

    async def serve(self) -> None:
        """Runs until cancelled. If the store fails, it raises, and so ends all who wait."""
        while True:
            await self._wanted.wait()
            await self.flush()
            timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._due.set)
            await self._due.wait()
            timer.cancel()

    async def flush(self) -> None:
        batch = self._batch
        self._batch = _Batch()
        self._wanted.clear()
        self._due.clear()
        with anyio.CancelScope(shield=True):
            batch.results = await anyio.to_thread.run_sync(self._apply, batch, limiter=self._thread)
        batch.committed.set()
        for index, then in batch.afterwards:
            then(batch.results[index])

    def _apply(self, batch: _Batch) -> list[Any]:
        with self._store.writing():
            for change in batch.latest.values():
                change(self._store)
            # Each is let go once it is written, since it may hold a large result.
            return [batch.changes.popleft()(self._store) for _ in range(len(batch.changes))]
