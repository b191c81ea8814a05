"""The standard streams, as commands use them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from tui_eval.cli import github_actions


class _Forgiving:
    """An output stream that drops its text once nobody can read it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._dropping():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping():
            self._stream.flush()

    def close(self) -> None:
        """The verdict has yet to be printed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def _forgiving(stream: TextIO) -> TextIO:
    return cast(TextIO, _Forgiving(stream))


def prepare_streams() -> None:
    """A stream that was closed at the start is opened on nothing, so that no other file takes its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115 - it is never closed
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]


def flush_streams() -> None:
    """Python changes the exit code to 120 if its own last flush fails."""
    for stream in (sys.stdout, sys.stderr):
        _forgiving(stream).flush()


@contextmanager
def lending_streams() -> Iterator[None]:
    """While workspace code runs, printing cannot fail it, and streams that it replaces are put back after."""
    with (
        _without_workflow_commands(),
        redirect_stdout(_forgiving(sys.stdout)),
        redirect_stderr(_forgiving(sys.stderr)),
    ):
        yield


@contextmanager
def _without_workflow_commands() -> Iterator[None]:
    """A Python agent, or a program that it starts, may print whatever its model wrote."""
    if not github_actions.is_running():
        yield
        return
    token = os.urandom(16).hex()
    tell_github(f"::stop-commands::{token}")
    try:
        yield
    finally:
        flush_streams()
        # The agent may have left a line open.
        tell_github(f"\n::{token}::")


def on_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def say(line: str = "", *, error: bool = False) -> None:
    """Print a line. A reader that has gone away must not end the run."""
    print(github_actions.defused(line), file=_forgiving(sys.stderr if error else sys.stdout), flush=True)


def tell_github(command: str) -> None:
    """Print a workflow command, which `say` would defuse."""
    print(command, file=_forgiving(sys.stdout), flush=True)
