"""Bounds the time of a function that cannot be interrupted."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_SLICES = 100


def finished_within(seconds: float, function: Callable[[], T]) -> Future[T] | None:
    """How the function ended, or None if it is still running. Its thread does not keep the process alive."""
    ending = Future[T]()

    def run() -> None:
        try:
            ending.set_result(function())
        except BaseException as error:
            ending.set_exception(error)

    thread = threading.Thread(target=run, name="workspace-check", daemon=True)
    thread.start()
    # A suspension of the whole process then uses up one slice, and not the whole limit.
    for _ in range(_SLICES):
        thread.join(seconds / _SLICES)
        if ending.done():
            return ending
    return None
