"""The standard streams, as commands use them."""

import os
import sys


def on_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def say(line: str = "", *, error: bool = False) -> None:
    """Print a line. A reader that has gone away must not end the run."""
    stream = sys.stderr if error else sys.stdout
    try:
        print(line, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
