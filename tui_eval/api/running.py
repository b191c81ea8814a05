"""`tui_eval.run` and `tui_eval.arun`."""

import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Unpack

import anyio

from tui_eval.api.messages import (
    REPLY_FILE,
    REQUEST_FILE,
    AnyPath,
    ListedCase,
    Reply,
    Request,
    RunError,
    RunOptions,
    RunWarning,
)
from tui_eval.model.text import printable
from tui_eval.offloading import wait_for
from tui_eval.reports.model import RunReport

_STOP_SECONDS = 10.0
"""Longer than the child gives its requests in flight."""
_CHILD_MODULE = "tui_eval.api.child"
_OUTPUT_FILE = "output"
_LAST_LINES = 20
_REPEATABLE = ("paths", "case", "tag", "layer", "affects")


def run(workspace: AnyPath = ".", **options: Unpack[RunOptions]) -> RunReport:
    """Run a workspace's scenarios as `tui-eval run` does, and return the report.

    `workspace` is a folder or its config file. Raises `RunError` if there is no report to return.
    """
    return _report_of(_ask("run", workspace, options))


async def arun(workspace: AnyPath = ".", **options: Unpack[RunOptions]) -> RunReport:
    """The same as `run`, without blocking the event loop. Cancelling it leaves a run that can be resumed."""
    with _started("run", workspace, options) as child:
        try:
            await wait_for(child.process.wait)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await wait_for(child.stop)
            raise
        return _report_of(await wait_for(child.reply))


def list_cases(workspace: AnyPath, **options: Unpack[RunOptions]) -> Sequence[ListedCase]:
    """The cases that these options select. Nothing is sent or stored."""
    return _ask("list", workspace, options).listed


def _ask(action: Literal["run", "list"], workspace: AnyPath, options: RunOptions) -> Reply:
    with _started(action, workspace, options) as child:
        try:
            child.process.wait()
        finally:
            child.stop()
        return child.reply()


def _report_of(reply: Reply) -> RunReport:
    for warning in reply.warnings:
        warnings.warn(warning, RunWarning, stacklevel=3)
    assert reply.report
    return reply.report


class _Child:
    """The process that carries out a request, and the folder through which it is spoken to."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self.process = process
        self._folder = folder

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)

    def reply(self) -> Reply:
        path = self._folder / REPLY_FILE
        if not path.exists():
            output = (self._folder / _OUTPUT_FILE).read_text("utf-8", errors="replace")
            ending = f"The run's process ended without a report, with code {self.process.returncode}."
            raise RunError(printable("\n".join([ending, *output.splitlines()[-_LAST_LINES:]])))
        reply: Reply = pickle.loads(path.read_bytes())
        if reply.error:
            raise reply.error
        return reply


@contextmanager
def _started(action: Literal["run", "list"], workspace: AnyPath, options: RunOptions) -> Iterator[_Child]:
    main = getattr(sys.modules["__main__"], "__spec__", None)
    if main and main.name == _CHILD_MODULE:
        # A script that is also the workspace's agent would start processes without end.
        raise RunError('A run cannot start another. Put the call under `if __name__ == "__main__":`.')
    request = Request(action, os.fspath(workspace), _plain(options), list(map(str, sys.path)))
    with tempfile.TemporaryDirectory(prefix="tui-eval-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / REQUEST_FILE).write_bytes(pickle.dumps(request))
        with (folder / _OUTPUT_FILE).open("wb") as output:
            process = subprocess.Popen(
                # -P keeps the current folder's files from standing in for modules.
                [sys.executable, "-P", "-m", _CHILD_MODULE, name],
                stdin=subprocess.PIPE,  # It ends when this process does, which stops the run.
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        with process:
            try:
                yield _Child(process, folder)
            finally:
                process.kill()


def _plain(options: RunOptions) -> dict[str, object]:
    """The options that were given, with paths as text and each repeatable one as a list."""
    plain: dict[str, object] = {}
    for name, value in options.items():
        if name not in RunOptions.__annotations__:
            raise TypeError(f"{name} is not an option. Use one of: {', '.join(RunOptions.__annotations__)}.")
        if isinstance(value, list | tuple | set | frozenset):
            plain[name] = [_as_text(each) for each in value]
        elif value is not None:
            plain[name] = [_as_text(value)] if name in _REPEATABLE else _as_text(value)
    return plain


def _as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
