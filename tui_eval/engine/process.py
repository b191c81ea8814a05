"""Runs a runner as the work of this process, stopping it when the process is told to go."""

import asyncio
import signal
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import anyio

from tui_eval.engine.runner import INTERRUPTED, Runner
from tui_eval.model.errors import StoreError, innermost

TERMINATE_GRACE = 5.0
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
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_FILES) if hard > 0 else _MOST_FILES), hard)
        )


async def _supervise(
    make_runner: Callable[[], Runner], on_interrupt: Callable[[], None], follow_stdin: bool
) -> bool:
    runner = make_runner()
    loop = asyncio.get_running_loop()
    interrupted = False

    def interrupt(number: int) -> None:
        nonlocal interrupted
        # A second Ctrl-C, or the SIGKILL that follows a SIGTERM, will not wait for a slow agent.
        again = interrupted and number == signal.SIGINT
        runner.stop(INTERRUPTED, grace=0 if again else TERMINATE_GRACE if number == signal.SIGTERM else None)
        if not interrupted:
            on_interrupt()
        interrupted = True

    def await_parent() -> None:
        with suppress(OSError, RuntimeError):
            sys.stdin.buffer.raw.read(1)  # type: ignore[union-attr]
            loop.call_soon_threadsafe(interrupt, 0)

    if follow_stdin:
        threading.Thread(target=await_parent, daemon=True).start()
    handled = [
        number for number in _SIGNALS if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN
    ]
    previous = {
        number: signal.signal(number, lambda number, _: loop.call_soon_threadsafe(interrupt, number))
        for number in (handled if threading.current_thread() is threading.main_thread() else ())
    }
    try:
        await runner.work()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return interrupted
