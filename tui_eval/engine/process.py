"""Runs a runner as the work of this process, stopping it when the process is told to go."""

import asyncio
import signal
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import anyio

from tui_eval.engine.runner import INTERRUPTED, Runner
from tui_eval.exiting import exit_if_stuck
from tui_eval.model.errors import StoreError, innermost

TERMINATE_GRACE = 5.0
_INTERRUPTED_CODE = 130
_MOST_FILES = 65_536
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_to_end(
    make_runner: Callable[[], Runner],
    on_interrupt: Callable[[], None] = lambda: None,
    *,
    follow_stdin: bool = False,
) -> bool:
    """Returns whether it was interrupted. With `follow_stdin`, the end of input is an interruption."""
    _allow_many_connections()
    try:
        return anyio.run(_supervise, make_runner, on_interrupt, follow_stdin)
    except* sqlite3.Error as failures:
        raise StoreError(f"results can no longer be stored ({innermost(failures)})") from None


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files would turn high concurrency into errors."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        unlimited = hard <= 0
        wanted = _MOST_FILES if unlimited else min(hard, _MOST_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


async def _supervise(
    make_runner: Callable[[], Runner], on_interrupt: Callable[[], None], follow_stdin: bool
) -> bool:
    runner = make_runner()
    # anyio cannot receive signals on Windows, and a signal handler cannot wait for its calls into the loop.
    loop = asyncio.get_running_loop()
    interrupted = False
    received: list[int] = []
    deadlines = ExitStack()

    def interrupt(number: int | None) -> None:
        nonlocal interrupted
        runner.stop(INTERRUPTED, grace=_grace(number, again=interrupted))
        if not interrupted:
            on_interrupt()
        interrupted = True

    def receive(number: int) -> None:
        """This runs even while the loop is blocked, so it is here that the process's end is made sure of."""
        grace = _grace(number, again=bool(received))
        received.append(number)
        if grace is not None:
            deadlines.callback(exit_if_stuck(_INTERRUPTED_CODE, grace).cancel)
        loop.call_soon_threadsafe(interrupt, number)

    def await_parent() -> None:
        with suppress(OSError, RuntimeError):
            sys.stdin.buffer.raw.read(1)  # type: ignore[union-attr]
            loop.call_soon_threadsafe(interrupt, None)

    if follow_stdin:
        threading.Thread(target=await_parent, daemon=True).start()
    with deadlines, handling_signals(receive):
        await runner.work()
    return interrupted


def _grace(number: int | None, *, again: bool) -> float | None:
    """The seconds that requests in flight are given after a signal. None lets them finish."""
    if number == signal.SIGINT and again:
        return 0
    if number == signal.SIGTERM:  # The SIGKILL that follows will not wait for a slow agent.
        return TERMINATE_GRACE
    return None


@contextmanager
def handling_signals(handle: Callable[[int], object]) -> Iterator[None]:
    """Apart from SIGINT, a signal that is ignored stays ignored, as SIGHUP is under nohup."""
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, lambda number, _: handle(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
