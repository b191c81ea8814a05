"""Ends this process on time and with the right code, whatever workspace code has done in it."""

import os
import threading
from contextlib import suppress
from typing import NoReturn

_exit_now = os._exit
_SHUTDOWN_SECONDS = 3.0


def exit_if_stuck(code: int, grace: float = 0) -> threading.Timer:
    """Python waits for threads and blocked calls without limit. Cancelling the timer takes this back."""
    timer = threading.Timer(grace + _SHUTDOWN_SECONDS, _exit_now, [code])
    timer.daemon = True
    timer.start()
    return timer


def replace_abrupt_exit_code(code: int) -> None:
    """Makes `os._exit` end this process with `code`, so that workspace code cannot choose a verdict."""
    ours = os.getpid()

    def exit_abruptly(status: int) -> NoReturn:
        if os.getpid() != ours:  # This is how a forked worker ordinarily ends.
            _exit_now(status)
        with suppress(OSError):
            os.write(2, b"Workspace code called os._exit. Remove the call, then run `tui-eval resume`.\n")
        _exit_now(code)

    os._exit = exit_abruptly
