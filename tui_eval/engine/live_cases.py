"""Shows a runner's running cases to the views that ask. Until one asks, nothing is masked or sent."""

import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress

import msgspec

from tui_eval.engine.attempt import CaseAttempt
from tui_eval.store.database import encode
from tui_eval.store.jobs import Job
from tui_eval.store.live import LiveCase, LiveRequest


class LiveCases:
    """The attempts that one runner has under way."""

    def __init__(self) -> None:
        self._running: dict[int, tuple[Job, CaseAttempt]] = {}

    @contextmanager
    def showing(self, job: Job, attempt: CaseAttempt) -> Iterator[None]:
        self._running[job.key] = (job, attempt)
        try:
            yield
        finally:
            self._running.pop(job.key, None)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str | None]:
        """Gives the socket's address, in a folder that only this user can enter. A run goes on without one."""
        with ExitStack() as stack:
            address = None
            if sys.platform != "win32":
                with suppress(OSError):
                    folder = tempfile.TemporaryDirectory(prefix="tui-eval-", ignore_cleanup_errors=True)
                    path = f"{stack.enter_context(folder)}/live"
                    stack.enter_context(closing(await asyncio.start_unix_server(self._answer, path)))
                    address = path
            yield address

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Whatever goes wrong with a view's question, or cuts it short, must not reach the run or its output.
        with closing(writer), suppress(Exception, asyncio.CancelledError):
            request = msgspec.json.decode(await reader.readline(), type=LiveRequest)
            if news := await self._news(request):
                writer.write(encode(news).encode())
                await writer.drain()

    async def _news(self, request: LiveRequest) -> LiveCase | None:
        if request.job not in self._running:
            return None
        job, attempt = self._running[request.job]
        state = f"{job.attempt}.{attempt.state}"
        if state == request.seen:
            return None
        return LiveCase(attempt=job.attempt, state=state, trace=await attempt.so_far())
